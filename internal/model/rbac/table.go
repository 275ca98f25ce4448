package rbac

// LeaseName is the Lease that the leader holds. It is KubeRay's too, so that
// the two operators never act at once when they share a namespace.
const LeaseName = "ray-operator-leader"

// The features that need permissions.
const (
	Clusters       Feature = "RayCluster"
	Jobs           Feature = "RayJob"
	Services       Feature = "RayService"
	Gateways       Feature = "IncrementalUpgrade"
	CronJobs       Feature = "RayCronJob"
	Autoscaling    Feature = "Autoscaling"
	RoleRepair     Feature = "RoleRepair"
	Ingress        Feature = "Ingress"
	Events         Feature = "Events"
	PodEvents      Feature = "PodEvents"
	Nodes          Feature = "Nodes"
	Revisions      Feature = "Revisions"
	Protection     Feature = "Protection"
	IdleDeletion   Feature = "IdleDeletion"
	LeaderElection Feature = "LeaderElection"

	RedisCleanup     Feature = "RedisCleanup"
	RedisPassword    Feature = "RedisPassword"
	EmbeddedStorage  Feature = "EmbeddedStorage"
	TokenAuth        Feature = "TokenAuth"
	MutualTLS        Feature = "MutualTLS"
	NetworkPolicy    Feature = "NetworkPolicy"
	Routes           Feature = "Route"
	Volcano          Feature = "Volcano"
	SchedulerPlugins Feature = "SchedulerPlugins"
	Workloads        Feature = "KubernetesWAS"
	Proxy            Feature = "KubernetesProxy"
	LastCopyProxy    Feature = "LastCopyProxy"
	HoldBack         Feature = "HoldBack"
)

// OptIn lists the features whose permissions are granted, and needed, only when a setting turns them on.
var OptIn = []Feature{Volcano, SchedulerPlugins, Workloads, Proxy, LastCopyProxy, Nodes}

// manage holds the verbs for a kind of child that the operator watches and keeps up to date.
const manage = "get list watch create update delete"

// table lists every permission. Run `make generate` after changing it.
var table = []Permission{
	// RayClusters, RayJobs, RayServices and RayCronJobs.
	Clusters.needs("get list watch", "rayclusters.ray.io", "see which clusters are wanted"),
	Clusters.needs("patch", "rayclusters.ray.io", "record drains and idle suspensions, and mark a cluster that KubeRay ran"),
	Clusters.needs("patch", "rayclusters.ray.io/status", "report the state of a cluster"),
	Clusters.needs("update", "rayclusters.ray.io/finalizers",
		"set blockOwnerDeletion on a cluster's children, where the API server checks owner references"),
	Clusters.needs("get list watch create delete patch", "pods", "run a cluster's head and workers"),
	Clusters.needs(manage, "services", "keep a cluster's head, serve and headless Services"),
	Clusters.needs("get", "serviceaccounts", "check a ServiceAccount that a template names"),
	Autoscaling.needs("list watch create update delete", "serviceaccounts",
		"keep a ServiceAccount for the autoscaler sidecar"),
	Autoscaling.needs(manage, "roles.rbac.authorization.k8s.io", "keep the sidecar's Role"),
	Autoscaling.needs(manage, "rolebindings.rbac.authorization.k8s.io", "bind that Role to the head's ServiceAccount"),
	Autoscaling.needs("patch", "rayclusters.ray.io",
		"record the native autoscaler's decisions, and grant the same right to a sidecar"),
	RoleRepair.needs("patch", "pods/resize",
		"grant this right to the sidecar of a cluster with ray.io/ippr, and bind a Role that KubeRay made, which has it"),
	Autoscaling.needs("get", "pods/log", "say why a sidecar has stopped working"),
	Ingress.needs(manage, "ingresses.networking.k8s.io", "expose the dashboard of a cluster that sets enableIngress"),
	Events.needs("create patch", "events.events.k8s.io", "record what it did and what went wrong"),
	PodEvents.needs("list", "events", "say why a Pod does not start, as when a volume's ConfigMap is missing"),
	Nodes.needs("get", "nodes", "say that a Pod which was still starting has lost its node"),
	Nodes.needs("list watch", "nodes", "move the workers of a protected cluster off a cordoned node"),
	Revisions.needs(manage, "controllerrevisions.apps", "remember the specs that Pods were made from, to tell which are outdated"),
	Protection.needs(manage, "poddisruptionbudgets.policy", "keep the busy Pods of a protected cluster from being evicted"),
	IdleDeletion.needs("delete", "rayclusters.ray.io", "delete an idle cluster that asks for that"),
	Jobs.needs("get list watch patch delete", "rayjobs.ray.io",
		"see which jobs are wanted, record each attempt's head, and delete jobs whose time is up"),
	Jobs.needs("update", "rayjobs.ray.io/finalizers", "set blockOwnerDeletion on a job's children"),
	Jobs.needs("create delete", "rayclusters.ray.io", "give a job a cluster of its own"),
	Jobs.needs("get list watch create delete", "jobs.batch", "run the submitter of a job in K8sJobMode"),
	Jobs.needs("patch", "jobs.batch",
		"adopt a submitter after a restore, and label one that has ended, so that it leaves the operator's memory"),
	Jobs.needs("patch", "rayjobs.ray.io/status", "report the state of a job"),
	Services.needs("get list watch patch", "rayservices.ray.io",
		"see which services are wanted, mark one that KubeRay ran, and remove its finalizer"),
	Services.needs("create patch delete", "rayclusters.ray.io",
		"give a service its clusters, and update them in place"),
	Services.needs("update", "rayservices.ray.io/finalizers", "set blockOwnerDeletion on a service's children"),
	Gateways.needs(manage, "gateways.gateway.networking.k8s.io",
		"keep the Gateway of a service that upgrades incrementally"),
	Gateways.needs(manage, "httproutes.gateway.networking.k8s.io", "split that service's traffic between two clusters"),
	Services.needs("patch", "rayservices.ray.io/status", "report the state of a service"),
	CronJobs.needs("get list watch patch", "raycronjobs.ray.io",
		"see which schedules are wanted, and mark one that KubeRay ran"),
	CronJobs.needs("update", "raycronjobs.ray.io/finalizers", "set blockOwnerDeletion on scheduled jobs"),
	CronJobs.needs("create", "rayjobs.ray.io", "start a job at each tick"),
	CronJobs.needs("patch", "raycronjobs.ray.io/status", "report the state of a schedule"),

	// Fault tolerance.
	RedisCleanup.needs("patch", "rayclusters.ray.io",
		"hold a deleted cluster with a finalizer until its keys have left Redis"),
	RedisCleanup.needs("get create", "jobs.batch", "run the Job that removes those keys"),
	RedisCleanup.needs("list", "pods", "say why that Job does not finish"),
	RedisPassword.needs("get create", "secrets", "keep a password that is given as a plain value out of Pod specs"),
	EmbeddedStorage.needs("get list watch create update", "persistentvolumeclaims",
		"keep the claim that holds the GCS's data"),
	EmbeddedStorage.needs("delete", "persistentvolumeclaims",
		"change that claim's owner with its deletionPolicy, "+
			"which OwnerReferencesPermissionEnforcement allows only to those who may delete it"),

	// Calls to Ray.
	TokenAuth.needs("get create", "secrets", "make a cluster's token, and read it by name to call Ray"),
	Proxy.needs("get create update", "pods/proxy", "call Ray through the API server"),
	LastCopyProxy.needs("create", "services/proxy",
		"ask raykeeper-server for a last copy of a Pod's logs through the API server").in(OwnNamespace),

	// Isolation.
	MutualTLS.needs(manage, "issuers.cert-manager.io", "give a cluster a certificate authority of its own"),
	MutualTLS.needs(manage, "certificates.cert-manager.io", "keep certificates that name the cluster's Pods"),
	MutualTLS.needs("get create", "secrets",
		"have a certificate's Secret go with its cluster, and read the head's by name to call its GCS"),
	MutualTLS.needs("patch", "pods", "have the kubelet hand a waiting Pod its new certificate at once"),
	NetworkPolicy.needs(manage, "networkpolicies.networking.k8s.io", "isolate a cluster that sets networkPolicy"),

	// Routes and gang scheduling.
	Routes.needs(manage, "routes.route.openshift.io", "expose the dashboard on OpenShift"),
	Volcano.needs(manage, "podgroups.scheduling.volcano.sh", "have Volcano start a cluster's Pods together"),
	SchedulerPlugins.needs(manage, "podgroups.scheduling.x-k8s.io",
		"have the coscheduling plugin start a cluster's Pods together"),
	Workloads.needs(manage, "workloads.scheduling.k8s.io", "describe a cluster's gang to Kubernetes' own scheduler"),
	Workloads.needs(manage, "podgroups.scheduling.k8s.io", "have that scheduler start a cluster's Pods together"),

	// Leadership.
	LeaderElection.needs("create", "leases.coordination.k8s.io",
		"create the leader's Lease").in(OwnNamespace),
	LeaderElection.needs("get update", "leases.coordination.k8s.io",
		"take and renew the leader's Lease").named(LeaseName).in(OwnNamespace),
	LeaderElection.needs("create", "events",
		"record a change of leader, and why it holds back").in(OwnNamespace),
	HoldBack.needs("list watch", "leases.coordination.k8s.io",
		"see whether another operator leads from there").named(LeaseName),
	HoldBack.needs("get", "pods", "read from another operator's arguments which namespaces it manages"),
}

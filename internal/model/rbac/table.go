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
	HoldBack         Feature = "HoldBack"
)

// OptIn lists the features whose permissions are granted, and needed, only when a setting turns them on.
var OptIn = []Feature{Volcano, SchedulerPlugins, Workloads, Proxy, Nodes}

// manage holds the verbs for a kind of child that the operator watches and keeps up to date.
var manage = []string{"get", "list", "watch", "create", "update", "delete"}

// table lists every permission. Run `make generate` after changing it.
var table = []Permission{
	// RayClusters, RayJobs, RayServices and RayCronJobs.
	{
		Feature: Clusters, Group: "ray.io", Resource: "rayclusters",
		Verbs:  []string{"get", "list", "watch"},
		Reason: "see which clusters are wanted",
	},
	{
		Feature: Clusters, Group: "ray.io", Resource: "rayclusters",
		Verbs:  []string{"patch"},
		Reason: "mark a cluster that KubeRay ran",
	},
	{
		Feature: Clusters, Group: "ray.io", Resource: "rayclusters/status",
		Verbs:  []string{"patch"},
		Reason: "report the state of a cluster",
	},
	{
		Feature: Clusters, Group: "ray.io", Resource: "rayclusters/finalizers",
		Verbs:  []string{"update"},
		Reason: "set blockOwnerDeletion on a cluster's children, where the API server checks owner references",
	},
	{
		Feature: Clusters, Resource: "pods",
		Verbs:  []string{"get", "list", "watch", "create", "delete", "patch"},
		Reason: "run a cluster's head and workers",
	},
	{
		Feature: Clusters, Resource: "services",
		Verbs:  manage,
		Reason: "keep a cluster's head, serve and headless Services",
	},
	{
		Feature: Clusters, Resource: "serviceaccounts",
		Verbs:  []string{"get"},
		Reason: "check a ServiceAccount that a template names",
	},
	{
		Feature: Autoscaling, Resource: "serviceaccounts",
		Verbs:  []string{"list", "watch", "create", "update", "delete"},
		Reason: "keep a ServiceAccount for the autoscaler sidecar",
	},
	{
		Feature: Autoscaling, Group: "rbac.authorization.k8s.io", Resource: "roles",
		Verbs:  manage,
		Reason: "keep the sidecar's Role",
	},
	{
		Feature: Autoscaling, Group: "rbac.authorization.k8s.io", Resource: "rolebindings",
		Verbs:  manage,
		Reason: "bind that Role to the head's ServiceAccount",
	},
	{
		Feature: Autoscaling, Group: "ray.io", Resource: "rayclusters",
		Verbs:  []string{"patch"},
		Reason: "record the native autoscaler's decisions, and grant the same right to a sidecar",
	},
	{
		Feature: RoleRepair, Resource: "pods/resize",
		Verbs:  []string{"patch"},
		Reason: "grant this right to the sidecar of a cluster with ray.io/ippr, and bind a Role that KubeRay made, which has it",
	},
	{
		Feature: Autoscaling, Resource: "pods/log",
		Verbs:  []string{"get"},
		Reason: "say why a sidecar has stopped working",
	},
	{
		Feature: Ingress, Group: "networking.k8s.io", Resource: "ingresses",
		Verbs:  manage,
		Reason: "expose the dashboard of a cluster that sets enableIngress",
	},
	{
		Feature: Events, Group: "events.k8s.io", Resource: "events",
		Verbs:  []string{"create", "patch"},
		Reason: "record what it did and what went wrong",
	},
	{
		Feature: PodEvents, Resource: "events",
		Verbs:  []string{"list"},
		Reason: "say why a Pod does not start, as when a volume's ConfigMap is missing",
	},
	{
		Feature: Nodes, Resource: "nodes",
		Verbs:  []string{"get"},
		Reason: "say that a Pod which was still starting has lost its node",
	},
	{
		Feature: Jobs, Group: "ray.io", Resource: "rayjobs",
		Verbs:  []string{"get", "list", "watch", "patch", "delete"},
		Reason: "see which jobs are wanted, record each attempt's head, and delete jobs whose time is up",
	},
	{
		Feature: Jobs, Group: "ray.io", Resource: "rayjobs/finalizers",
		Verbs:  []string{"update"},
		Reason: "set blockOwnerDeletion on a job's children",
	},
	{
		Feature: Jobs, Group: "ray.io", Resource: "rayclusters",
		Verbs:  []string{"create", "delete"},
		Reason: "give a job a cluster of its own",
	},
	{
		Feature: Jobs, Group: "batch", Resource: "jobs",
		Verbs:  []string{"get", "list", "watch", "create", "delete"},
		Reason: "run the submitter of a job in K8sJobMode",
	},
	{
		Feature: Jobs, Group: "batch", Resource: "jobs",
		Verbs:  []string{"patch"},
		Reason: "adopt a submitter after a restore, and label one that has ended, so that it leaves the operator's memory",
	},
	{
		Feature: Jobs, Group: "ray.io", Resource: "rayjobs/status",
		Verbs:  []string{"patch"},
		Reason: "report the state of a job",
	},
	{
		Feature: Services, Group: "ray.io", Resource: "rayservices",
		Verbs:  []string{"get", "list", "watch", "patch"},
		Reason: "see which services are wanted, mark one that KubeRay ran, and remove its finalizer",
	},
	{
		Feature: Services, Group: "ray.io", Resource: "rayclusters",
		Verbs:  []string{"create", "patch", "delete"},
		Reason: "give a service its clusters, and update them in place",
	},
	{
		Feature: Services, Group: "ray.io", Resource: "rayservices/finalizers",
		Verbs:  []string{"update"},
		Reason: "set blockOwnerDeletion on a service's children",
	},
	{
		Feature: Gateways, Group: "gateway.networking.k8s.io", Resource: "gateways",
		Verbs:  manage,
		Reason: "keep the Gateway of a service that upgrades incrementally",
	},
	{
		Feature: Gateways, Group: "gateway.networking.k8s.io", Resource: "httproutes",
		Verbs:  manage,
		Reason: "split that service's traffic between two clusters",
	},
	{
		Feature: Services, Group: "ray.io", Resource: "rayservices/status",
		Verbs:  []string{"patch"},
		Reason: "report the state of a service",
	},
	{
		Feature: CronJobs, Group: "ray.io", Resource: "raycronjobs",
		Verbs:  []string{"get", "list", "watch", "patch"},
		Reason: "see which schedules are wanted, and mark one that KubeRay ran",
	},
	{
		Feature: CronJobs, Group: "ray.io", Resource: "raycronjobs/finalizers",
		Verbs:  []string{"update"},
		Reason: "set blockOwnerDeletion on scheduled jobs",
	},
	{
		Feature: CronJobs, Group: "ray.io", Resource: "rayjobs",
		Verbs:  []string{"create"},
		Reason: "start a job at each tick",
	},
	{
		Feature: CronJobs, Group: "ray.io", Resource: "raycronjobs/status",
		Verbs:  []string{"patch"},
		Reason: "report the state of a schedule",
	},

	// Fault tolerance.
	{
		Feature: RedisCleanup, Group: "ray.io", Resource: "rayclusters",
		Verbs:  []string{"patch"},
		Reason: "hold a deleted cluster with a finalizer until its keys have left Redis",
	},
	{
		Feature: RedisCleanup, Group: "batch", Resource: "jobs",
		Verbs:  []string{"get", "create"},
		Reason: "run the Job that removes those keys",
	},
	{
		Feature: RedisCleanup, Resource: "pods",
		Verbs:  []string{"list"},
		Reason: "say why that Job does not finish",
	},
	{
		Feature: RedisPassword, Resource: "secrets",
		Verbs:  []string{"get", "create"},
		Reason: "keep a password that is given as a plain value out of Pod specs",
	},
	{
		Feature: EmbeddedStorage, Resource: "persistentvolumeclaims",
		Verbs:  []string{"get", "list", "watch", "create", "update"},
		Reason: "keep the claim that holds the GCS's data",
	},
	{
		Feature: EmbeddedStorage, Resource: "persistentvolumeclaims",
		Verbs: []string{"delete"},
		Reason: "change that claim's owner with its deletionPolicy, " +
			"which OwnerReferencesPermissionEnforcement allows only to those who may delete it",
	},

	// Calls to Ray.
	{
		Feature: TokenAuth, Resource: "secrets",
		Verbs:  []string{"get", "create"},
		Reason: "make a cluster's token, and read it by name to call Ray",
	},
	{
		Feature: Proxy, Resource: "pods/proxy",
		Verbs:  []string{"get", "create", "update"},
		Reason: "call Ray through the API server",
	},

	// Isolation.
	{
		Feature: MutualTLS, Group: "cert-manager.io", Resource: "issuers",
		Verbs:  manage,
		Reason: "give a cluster a certificate authority of its own",
	},
	{
		Feature: MutualTLS, Group: "cert-manager.io", Resource: "certificates",
		Verbs:  manage,
		Reason: "keep certificates that name the cluster's Pods",
	},
	{
		Feature: MutualTLS, Resource: "secrets",
		Verbs:  []string{"get", "create"},
		Reason: "have a certificate's Secret go with its cluster, and read the head's by name to call its GCS",
	},
	{
		Feature: MutualTLS, Resource: "pods",
		Verbs:  []string{"patch"},
		Reason: "have the kubelet hand a waiting Pod its new certificate at once",
	},
	{
		Feature: NetworkPolicy, Group: "networking.k8s.io", Resource: "networkpolicies",
		Verbs:  manage,
		Reason: "isolate a cluster that sets networkPolicy",
	},

	// Routes and gang scheduling.
	{
		Feature: Routes, Group: "route.openshift.io", Resource: "routes",
		Verbs:  manage,
		Reason: "expose the dashboard on OpenShift",
	},
	{
		Feature: Volcano, Group: "scheduling.volcano.sh", Resource: "podgroups",
		Verbs:  manage,
		Reason: "have Volcano start a cluster's Pods together",
	},
	{
		Feature: SchedulerPlugins, Group: "scheduling.x-k8s.io", Resource: "podgroups",
		Verbs:  manage,
		Reason: "have the coscheduling plugin start a cluster's Pods together",
	},
	{
		Feature: Workloads, Group: "scheduling.k8s.io", Resource: "workloads",
		Verbs:  manage,
		Reason: "describe a cluster's gang to Kubernetes' own scheduler",
	},
	{
		Feature: Workloads, Group: "scheduling.k8s.io", Resource: "podgroups",
		Verbs:  manage,
		Reason: "have that scheduler start a cluster's Pods together",
	},

	// Leadership.
	{
		Feature: LeaderElection, Scope: OwnNamespace, Group: "coordination.k8s.io", Resource: "leases",
		Verbs:  []string{"create"},
		Reason: "create the leader's Lease",
	},
	{
		Feature: LeaderElection, Scope: OwnNamespace, Group: "coordination.k8s.io", Resource: "leases",
		Names:  []string{LeaseName},
		Verbs:  []string{"get", "update"},
		Reason: "take and renew the leader's Lease",
	},
	{
		Feature: LeaderElection, Scope: OwnNamespace, Group: "coordination.k8s.io", Resource: "leases",
		Names:  []string{LeaseName},
		Verbs:  []string{"list", "watch"},
		Reason: "take over as soon as the leader lets go",
	},
	{
		Feature: LeaderElection, Scope: OwnNamespace, Resource: "events",
		Verbs:  []string{"create"},
		Reason: "record a change of leader, and why it holds back",
	},
	{
		Feature: HoldBack, Names: []string{LeaseName}, Group: "coordination.k8s.io", Resource: "leases",
		Verbs:  []string{"list", "watch"},
		Reason: "see whether another operator leads from there",
	},
	{
		Feature: HoldBack, Resource: "pods",
		Verbs:  []string{"get"},
		Reason: "read from another operator's arguments which namespaces it manages",
	},
}

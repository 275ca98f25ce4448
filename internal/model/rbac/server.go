package rbac

// ClientCAConfigMap is where, in kube-system, Kubernetes publishes the authority of its client certificates.
const ClientCAConfigMap = "extension-apiserver-authentication"

// The features of raykeeper-server.
const (
	History Feature = "History"
	SignIn  Feature = "SignIn"
	Console Feature = "Console"
)

// Server lists what raykeeper-server needs in each namespace that it records. It writes nothing there.
var Server = []Permission{
	History.needs("list watch", "rayclusters.ray.io", "see which clusters to record"),
	History.needs("list watch", "rayjobs.ray.io", "record each job's result"),
	History.needs("list watch", "rayservices.ray.io", "keep a service's manifest with its clusters"),
	History.needs("list watch", "pods", "find Ray's nodes, and record how they end"),
	History.needs("get", "pods/log", "copy the output of their containers"),
	History.needs("list watch", "events", "record the events of all those"),
	History.needs("get", "namespaces", "tell a namespace from an earlier one of its name"),
	Console.needs("list watch", "raycronjobs.ray.io", "keep the list of schedules, as of the other three kinds"),
	TokenAuth.needs("get", "secrets", "read a cluster's token by name, to call Ray"),
}

// ServerProxy is needed beside Server under --use-kubernetes-proxy.
var ServerProxy = []Permission{Proxy.needs("get", "pods/proxy", "call Ray through the API server")}

// ServerClusterWide is what raykeeper-server gets beside Server, unless it is installed without a ClusterRole.
var ServerClusterWide = []Permission{
	History.needs("list", "namespaces", "list the history of all namespaces"),
	Console.needs("watch", "namespaces", "find the namespaces in which a person has rights"),
	SignIn.needs("get", "configmaps", "check a caller's client certificate").named(ClientCAConfigMap),
	SignIn.needs("create", "subjectaccessreviews.authorization.k8s.io", "ask whether the holder of one may read Pods' logs"),
}

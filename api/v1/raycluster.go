package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RayCluster is a Ray cluster: one head Pod and any number of worker groups.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=all
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="desired workers",type=integer,JSONPath=".status.desiredWorkerReplicas"
// +kubebuilder:printcolumn:name="available workers",type=integer,JSONPath=".status.availableWorkerReplicas"
// +kubebuilder:printcolumn:name="cpus",type=string,JSONPath=".status.desiredCPU"
// +kubebuilder:printcolumn:name="memory",type=string,JSONPath=".status.desiredMemory"
// +kubebuilder:printcolumn:name="gpus",type=string,JSONPath=".status.desiredGPU"
// +kubebuilder:printcolumn:name="tpus",type=string,JSONPath=".status.desiredTPU",priority=1
// +kubebuilder:printcolumn:name="status",type=string,JSONPath=".status.state"
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="head pod IP",type=string,JSONPath=".status.head.podIP",priority=1
// +kubebuilder:printcolumn:name="head service IP",type=string,JSONPath=".status.head.serviceIP",priority=1
// +kubebuilder:printcolumn:name="ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="autoscaler",type=string,JSONPath=`.status.conditions[?(@.type=="AutoscalerReady")].reason`
// +kubebuilder:printcolumn:name="outdated",type=string,JSONPath=`.status.conditions[?(@.type=="UpToDate")].message`
// +kubebuilder:printcolumn:name="last activity",type=date,JSONPath=`.status.conditions[?(@.reason=="NoActivity")].lastTransitionTime`
// +kubebuilder:printcolumn:name="message",type=string,JSONPath=".status.reason"
type RayCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The cluster that is wanted.
	Spec RayClusterSpec `json:"spec,omitempty"`
	// The cluster as the operator last saw it.
	// +kubebuilder:default={"observedGeneration":-1}
	Status RayClusterStatus `json:"status,omitempty"`
}

// RayClusterList is a list of RayClusters.
//
// +kubebuilder:object:root=true
type RayClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RayCluster `json:"items"`
}

// RayClusterSpec describes a Ray cluster.
type RayClusterSpec struct {
	// The head Pod, and the Service and Ingress in front of it.
	HeadGroupSpec HeadGroupSpec `json:"headGroupSpec"`
	// Groups of identical worker Pods.
	// ---
	// Without the default, a server-side apply that drops the last group leaves null here, and is refused.
	// +listType=map
	// +listMapKey=groupName
	// +kubebuilder:default={}
	WorkerGroupSpecs []WorkerGroupSpec `json:"workerGroupSpecs,omitzero"`
	// The version of Ray in the images, such as 2.54.0. It selects features that depend on the version, not the image.
	RayVersion string `json:"rayVersion,omitempty"`
	// Deletes every Pod of the cluster while true. Its other objects stay.
	Suspend *bool `json:"suspend,omitempty"`
	// The controller in charge. With kueue.x-k8s.io/multikueue the operator leaves the cluster alone. Cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="managedBy cannot be changed once set: create a new object instead"
	// +kubebuilder:validation:XValidation:rule="self in ['ray.io/kuberay-operator', 'kueue.x-k8s.io/multikueue']",message="managedBy must be ray.io/kuberay-operator or kueue.x-k8s.io/multikueue"
	ManagedBy *string `json:"managedBy,omitempty"`
	// What happens to running Pods when the spec changes.
	UpgradeStrategy *UpgradeStrategy `json:"upgradeStrategy,omitempty"`
	// Annotations for the head Service.
	HeadServiceAnnotations map[string]string `json:"headServiceAnnotations,omitempty"`
	// Lets Ray's demand for resources set each group's replicas.
	EnableInTreeAutoscaling *bool `json:"enableInTreeAutoscaling,omitempty"`
	// Settings of the autoscaler and of its container.
	AutoscalerOptions *AutoscalerOptions `json:"autoscalerOptions,omitempty"`
	// Keeps the state of Ray's control store (GCS) outside the head Pod, so that the cluster survives the loss of its head.
	GCSFaultToleranceOptions *GCSFaultToleranceOptions `json:"gcsFaultToleranceOptions,omitempty"`
	// How clients and nodes prove to Ray who they are.
	AuthOptions *AuthOptions `json:"authOptions,omitempty"`
	// Mutual TLS between Ray's processes.
	TLSOptions *TLSOptions `json:"tlsOptions,omitempty"`
	// NetworkPolicies that isolate the cluster's Pods.
	NetworkPolicy *NetworkPolicy `json:"networkPolicy,omitempty"`
	// Export of logs and events for Ray's history server.
	HistoryServerOptions *HistoryServerOptions `json:"historyServerOptions,omitempty"`
}

// HeadGroupSpec describes the head Pod.
type HeadGroupSpec struct {
	// The head Pod. Its first container runs Ray.
	Template corev1.PodTemplateSpec `json:"template"`
	// Options for `ray start`, named without the leading dashes.
	RayStartParams map[string]string `json:"rayStartParams,omitzero"`
	// Resources that the head offers to Ray, as quantities. They outrank those read from the container.
	Resources map[string]string `json:"resources,omitempty"`
	// Labels for both the Ray node and its Pod.
	Labels map[string]string `json:"labels,omitempty"`
	// The type of the head Service. Empty or ClusterIP gives a headless Service.
	ServiceType corev1.ServiceType `json:"serviceType,omitempty"`
	// A Service to build the head Service on. The operator sets its selector and namespace, and adds Ray's ports.
	HeadService *corev1.Service `json:"headService,omitempty"`
	// Creates an Ingress to Ray's dashboard.
	EnableIngress *bool `json:"enableIngress,omitempty"`
	// The host, path and TLS settings of that Ingress.
	IngressOptions *IngressOptions `json:"ingressOptions,omitempty"`
}

// WorkerGroupSpec describes a group of identical workers.
// ---
// The template and the maps are atomic, so that a server-side apply replaces each whole. An object that was
// stored under KubeRay's CRDs has no field manager for their parts, and a merge would keep what a manifest dropped.
type WorkerGroupSpec struct {
	// The group's name, unique in the cluster.
	GroupName string `json:"groupName"`
	// The worker Pod. Its first container runs Ray.
	// +structType=atomic
	Template corev1.PodTemplateSpec `json:"template"`
	// The number of replicas wanted. It is held between minReplicas and maxReplicas.
	// +kubebuilder:default=0
	Replicas *int32 `json:"replicas,omitempty"`
	// The fewest replicas that the group may have.
	// +required
	// +kubebuilder:default=0
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// The most replicas that the group may have.
	// +required
	// +kubebuilder:default=2147483647
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
	// Pods in each replica. They are created and deleted together, as a TPU slice needs.
	// +kubebuilder:default=1
	NumOfHosts int32 `json:"numOfHosts,omitempty"`
	// Options for `ray start`, named without the leading dashes.
	// +mapType=atomic
	RayStartParams map[string]string `json:"rayStartParams,omitzero"`
	// Resources that each worker offers to Ray, as quantities. They outrank those read from the container.
	// +mapType=atomic
	Resources map[string]string `json:"resources,omitempty"`
	// Labels for both the Ray nodes and their Pods.
	// +mapType=atomic
	Labels map[string]string `json:"labels,omitempty"`
	// Which Pods go when the group shrinks.
	ScaleStrategy ScaleStrategy `json:"scaleStrategy,omitempty"`
	// Deletes the group's Pods while true.
	Suspend *bool `json:"suspend,omitempty"`
	// Seconds that a worker may idle before autoscaler v2 removes it. Outranks the value in autoscalerOptions.
	IdleTimeoutSeconds *int32 `json:"idleTimeoutSeconds,omitempty"`
	// Among groups that fit a demand equally well, autoscaler v2 grows the one with the highest priority.
	// +kubebuilder:default=0
	Priority *int32 `json:"priority,omitempty"`
}

// ScaleStrategy picks the workers to remove.
type ScaleStrategy struct {
	// Names of Pods to delete. Each is replaced unless replicas is lowered too.
	WorkersToDelete []string `json:"workersToDelete,omitempty"`
}

// ClusterState is the coarse state that other tools read. Once ready, it stays
// so when Pods fail: the Ready condition gives the present state.
type ClusterState string

// The states of a cluster. A new cluster has none.
const (
	ClusterReady     ClusterState = "ready"
	ClusterSuspended ClusterState = "suspended"
)

// RayClusterStatus is what the operator last saw of a cluster.
type RayClusterStatus struct {
	// The generation of the spec that this status describes, or -1 before the operator has seen any.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The present state in detail. Ready says whether the cluster can be used, and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Empty at first, then ready or suspended. It stays ready when Pods fail later: see the Ready condition.
	State ClusterState `json:"state,omitempty"`
	// Why the cluster is not ready.
	Reason string `json:"reason,omitempty"`
	// When the cluster last entered each state.
	StateTransitionTimes map[ClusterState]*metav1.Time `json:"stateTransitionTimes,omitempty"`
	// When this status last changed.
	// +nullable
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`
	// The names and addresses of the head Pod and its Service.
	Head HeadInfo `json:"head,omitempty"`
	// The head Service's ports by name: the node port if there is one, else the target port.
	Endpoints map[string]string `json:"endpoints,omitempty"`

	// Worker Pods that the spec asks for.
	// +optional
	DesiredWorkerReplicas int32 `json:"desiredWorkerReplicas"`
	// Worker Pods that are running.
	// +optional
	AvailableWorkerReplicas int32 `json:"availableWorkerReplicas"`
	// Worker Pods that are running and ready.
	// +optional
	ReadyWorkerReplicas int32 `json:"readyWorkerReplicas"`
	// The fewest worker Pods that the groups allow.
	// +optional
	MinWorkerReplicas int32 `json:"minWorkerReplicas"`
	// The most worker Pods that the groups allow.
	// +optional
	MaxWorkerReplicas int32 `json:"maxWorkerReplicas"`

	// CPUs that the head and the desired workers ask for.
	DesiredCPU resource.Quantity `json:"desiredCPU,omitempty"`
	// Memory that the head and the desired workers ask for.
	DesiredMemory resource.Quantity `json:"desiredMemory,omitempty"`
	// GPUs that the head and the desired workers ask for.
	DesiredGPU resource.Quantity `json:"desiredGPU,omitempty"`
	// TPUs that the head and the desired workers ask for.
	DesiredTPU resource.Quantity `json:"desiredTPU,omitempty"`
}

// HeadInfo says where the head is.
type HeadInfo struct {
	// The head Pod's name.
	PodName string `json:"podName,omitempty"`
	// The head Pod's address.
	PodIP string `json:"podIP,omitempty"`
	// The head Service's name.
	ServiceName string `json:"serviceName,omitempty"`
	// The head Service's address, or the Pod's when the Service is headless.
	ServiceIP string `json:"serviceIP,omitempty"`
}

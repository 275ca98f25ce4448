package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RayService runs Ray Serve applications on a cluster that it replaces without downtime.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=all
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="service status",type=string,JSONPath=".status.serviceStatus"
// +kubebuilder:printcolumn:name="num serve endpoints",type=string,JSONPath=".status.numServeEndpoints"
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RayService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The service that is wanted.
	Spec RayServiceSpec `json:"spec,omitempty"`
	// The service as the operator last saw it.
	// +kubebuilder:default={"observedGeneration":-1}
	Status RayServiceStatus `json:"status,omitempty"`
}

// RayServiceList is a list of RayServices.
//
// +kubebuilder:object:root=true
type RayServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RayService `json:"items"`
}

// RayServiceSpec describes Serve applications and the cluster under them.
type RayServiceSpec struct {
	// The applications, as the YAML of a Ray Serve config file.
	ServeConfigV2 string `json:"serveConfigV2,omitempty"`
	// The cluster that the applications run on.
	RayClusterConfig RayClusterSpec `json:"rayClusterConfig"`
	// A Service to build the serve Service on. The operator sets its selector.
	ServeService *corev1.Service `json:"serveService,omitempty"`
	// Keeps requests away from the head Pod.
	ExcludeHeadPodFromServeSvc bool `json:"excludeHeadPodFromServeSvc,omitempty"`
	// How a change to rayClusterConfig is rolled out.
	UpgradeStrategy *ServiceUpgradeStrategy `json:"upgradeStrategy,omitempty"`
	// Seconds that a replaced cluster is kept, to finish its requests. By default, 60.
	// +kubebuilder:validation:Minimum=0
	RayClusterDeletionDelaySeconds *int32 `json:"rayClusterDeletionDelaySeconds,omitempty"`
	// Has no effect. It is accepted so that older manifests apply.
	ServiceUnhealthySecondThreshold *int32 `json:"serviceUnhealthySecondThreshold,omitempty"`
	// Has no effect. It is accepted so that older manifests apply.
	DeploymentUnhealthySecondThreshold *int32 `json:"deploymentUnhealthySecondThreshold,omitempty"`
	// Deletes the service's clusters and Services while true.
	Suspend bool `json:"suspend,omitempty"`
	// The controller in charge. With kueue.x-k8s.io/multikueue the operator leaves the service alone. Cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="managedBy cannot be changed once set: create a new object instead"
	// +kubebuilder:validation:XValidation:rule="self in ['ray.io/kuberay-operator', 'kueue.x-k8s.io/multikueue']",message="managedBy must be ray.io/kuberay-operator or kueue.x-k8s.io/multikueue"
	ManagedBy *string `json:"managedBy,omitempty"`
}

// ServiceUpgradeType says how a service moves to a changed cluster.
type ServiceUpgradeType string

// The upgrade types of a service.
const (
	ServiceUpgradeNewCluster  ServiceUpgradeType = "NewCluster"
	ServiceUpgradeIncremental ServiceUpgradeType = "NewClusterWithIncrementalUpgrade"
	ServiceUpgradeNone        ServiceUpgradeType = "None"
)

// ServiceUpgradeStrategy says how a service follows changes to its cluster.
type ServiceUpgradeStrategy struct {
	// NewCluster, the default, moves all traffic to a new cluster once it serves.
	// NewClusterWithIncrementalUpgrade moves it in steps. None keeps the old cluster.
	Type ServiceUpgradeType `json:"type,omitempty"`
	// The steps of an incremental upgrade.
	ClusterUpgradeOptions *ClusterUpgradeOptions `json:"clusterUpgradeOptions,omitempty"`
}

// ClusterUpgradeOptions sets the pace of an incremental upgrade.
type ClusterUpgradeOptions struct {
	// The class of the Gateway that splits the traffic.
	GatewayClassName string `json:"gatewayClassName"`
	// The percentage of traffic that each step moves.
	StepSizePercent int32 `json:"stepSizePercent"`
	// Seconds between steps.
	IntervalSeconds int32 `json:"intervalSeconds"`
	// The percentage by which the two clusters together may exceed full capacity.
	// +kubebuilder:default=100
	MaxSurgePercent *int32 `json:"maxSurgePercent,omitempty"`
}

// ServiceState is the coarse state of a service.
type ServiceState string

// ServiceRunning is the state of a service that can take requests. Any other has none.
const ServiceRunning ServiceState = "Running"

// RayServiceStatus is what the operator last saw of a service.
type RayServiceStatus struct {
	// The generation of the spec that this status describes, or -1 before the operator has seen any.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The present state in detail. Ready gives the reason when something is wrong.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Running while the service can take requests, otherwise empty.
	ServiceStatus ServiceState `json:"serviceStatus,omitempty"`
	// Ready Pods behind the serve Service.
	NumServeEndpoints int32 `json:"numServeEndpoints,omitempty"`
	// The cluster that takes the traffic.
	ActiveServiceStatus ServeClusterStatus `json:"activeServiceStatus,omitempty"`
	// The cluster that is being prepared to take over.
	PendingServiceStatus ServeClusterStatus `json:"pendingServiceStatus,omitempty"`
	// The requests by which an upgrade is being judged, or was rolled back: first the new cluster's, then the old one's.
	// +listType=atomic
	RecentRequests []ClusterRequests `json:"recentRequests,omitempty"`
	// When this status last changed.
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`
}

// ClusterRequests counts the recent requests of one cluster of a service.
type ClusterRequests struct {
	// The cluster's name.
	RayClusterName string `json:"rayClusterName"`
	// How many requests its applications have answered.
	Requests int64 `json:"requests"`
	// How many of those failed.
	Failed int64 `json:"failed"`
}

// ServeClusterStatus is the state of one cluster of a service.
type ServeClusterStatus struct {
	// The cluster's name.
	RayClusterName string `json:"rayClusterName,omitempty"`
	// The cluster's own status.
	// +optional
	RayClusterStatus RayClusterStatus `json:"rayClusterStatus,omitzero"`
	// The Serve applications on the cluster, by name.
	ApplicationStatuses map[string]ApplicationStatus `json:"applicationStatuses,omitempty"`
	// The percentage of full capacity that the cluster runs during an incremental upgrade.
	TargetCapacity *int32 `json:"targetCapacity,omitempty"`
	// The percentage of traffic that the cluster takes during an incremental upgrade.
	TrafficRoutedPercent *int32 `json:"trafficRoutedPercent,omitempty"`
	// When traffic was last moved.
	LastTrafficMigratedTime *metav1.Time `json:"lastTrafficMigratedTime,omitempty"`
}

// ApplicationStatus is a Serve application's state as Ray reports it.
type ApplicationStatus struct {
	// The application's status, such as DEPLOYING or RUNNING.
	Status string `json:"status,omitempty"`
	// Ray's explanation of that status.
	Message string `json:"message,omitempty"`
	// The application's deployments, by name.
	ServeDeploymentStatuses map[string]ServeDeploymentStatus `json:"serveDeploymentStatuses,omitempty"`
}

// ServeDeploymentStatus is a Serve deployment's state as Ray reports it.
type ServeDeploymentStatus struct {
	// The deployment's status, such as UPDATING or HEALTHY.
	Status string `json:"status,omitempty"`
	// Ray's explanation of that status.
	Message string `json:"message,omitempty"`
}

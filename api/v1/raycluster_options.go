package v1

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// UpgradeType says what a change of spec does to a cluster's running Pods.
// +kubebuilder:validation:Enum=Recreate;None
type UpgradeType string

// The upgrade types of a cluster.
const (
	UpgradeRecreate UpgradeType = "Recreate"
	UpgradeNone     UpgradeType = "None"
)

// UpgradeStrategy says how a cluster follows changes to its spec.
type UpgradeStrategy struct {
	// Recreate replaces all Pods at once on any change other than scaling. None, the default, affects only new Pods.
	Type UpgradeType `json:"type,omitempty"`
}

// IngressOptions shapes the Ingress to Ray's dashboard.
type IngressOptions struct {
	// The host name to match. By default, any.
	Host string `json:"host,omitempty"`
	// The path to match. By default, /.
	Path string `json:"path,omitempty"`
	// How the path is matched. By default, Prefix.
	// +kubebuilder:validation:Enum=Exact;Prefix;ImplementationSpecific
	PathType networkingv1.PathType `json:"pathType,omitempty"`
	// The Ingress's TLS hosts and Secrets.
	TLS []networkingv1.IngressTLS `json:"tls,omitempty"`
}

// UpscalingMode says how fast the autoscaler adds workers.
// +kubebuilder:validation:Enum=Default;Aggressive;Conservative
type UpscalingMode string

// The upscaling modes.
const (
	UpscalingDefault      UpscalingMode = "Default"
	UpscalingAggressive   UpscalingMode = "Aggressive"
	UpscalingConservative UpscalingMode = "Conservative"
)

// AutoscalerVersion names a generation of Ray's autoscaler.
// +kubebuilder:validation:Enum=v1;v2
type AutoscalerVersion string

// The autoscaler versions.
const (
	AutoscalerV1 AutoscalerVersion = "v1"
	AutoscalerV2 AutoscalerVersion = "v2"
)

// AutoscalerOptions configures the autoscaler and its container.
type AutoscalerOptions struct {
	// The generation of Ray's autoscaler. By default, Ray chooses.
	Version AutoscalerVersion `json:"version,omitempty"`
	// Seconds that a worker may idle before it is removed. By default, 60.
	IdleTimeoutSeconds *int32 `json:"idleTimeoutSeconds,omitempty"`
	// Conservative limits pending workers to the size of the cluster. Default and Aggressive set no limit.
	UpscalingMode UpscalingMode `json:"upscalingMode,omitempty"`
	// The container's image. By default, the head's.
	Image string `json:"image,omitempty"`
	// When the image is pulled. By default, IfNotPresent.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// Replaces the container's command.
	Command []string `json:"command,omitempty"`
	// Replaces the container's arguments.
	Args []string `json:"args,omitempty"`
	// Replaces the container's requests and limits.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// The container's security context.
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`
	// More environment variables for the container.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// More sources of environment variables for the container.
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// More volume mounts for the container.
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
}

// GCSBackend names a store for the state of Ray's GCS.
// +kubebuilder:validation:Enum=redis;rocksdb
type GCSBackend string

// The GCS backends.
const (
	GCSBackendRedis   GCSBackend = "redis"
	GCSBackendRocksDB GCSBackend = "rocksdb"
)

// GCSFaultToleranceOptions says where Ray's GCS keeps its state.
type GCSFaultToleranceOptions struct {
	// The store: redis, the default, or rocksdb on a volume. Cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="backend cannot be changed once set: create a new cluster instead"
	Backend GCSBackend `json:"backend,omitempty"`
	// Redis's address, as host:port, or with the scheme rediss:// for TLS.
	RedisAddress string `json:"redisAddress,omitempty"`
	// The user name for Redis.
	RedisUsername *RedisCredential `json:"redisUsername,omitempty"`
	// The password for Redis.
	RedisPassword *RedisCredential `json:"redisPassword,omitempty"`
	// Keeps this cluster's keys apart from others in the same Redis. By default, the cluster's UID.
	ExternalStorageNamespace string `json:"externalStorageNamespace,omitempty"`
	// The volume for the rocksdb backend.
	Storage *GCSStorage `json:"storage,omitempty"`
}

// RedisCredential is a value given in place or by reference.
type RedisCredential struct {
	// The value in plain text.
	Value string `json:"value,omitempty"`
	// Where to read the value, such as a key of a Secret.
	ValueFrom *corev1.EnvVarSource `json:"valueFrom,omitempty"`
}

// StorageDeletionPolicy says whether a volume claim outlives its cluster.
// +kubebuilder:validation:Enum=DeleteWithCluster;Retain
type StorageDeletionPolicy string

// The storage deletion policies.
const (
	StorageDeleteWithCluster StorageDeletionPolicy = "DeleteWithCluster"
	StorageRetain            StorageDeletionPolicy = "Retain"
)

// GCSStorage describes the volume that holds the state of Ray's GCS.
type GCSStorage struct {
	// An existing PersistentVolumeClaim to use in place of a new one.
	ClaimName string `json:"claimName,omitempty"`
	// The size of the new claim. By default, 1Gi.
	Size *resource.Quantity `json:"size,omitempty"`
	// The storage class of the new claim.
	StorageClassName *string `json:"storageClassName,omitempty"`
	// The access modes of the new claim. By default, ReadWriteOnce.
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	// The folder of the volume to use. By default, its root.
	SubPath string `json:"subPath,omitempty"`
	// Whether the new claim is deleted with the cluster, as by default, or kept.
	DeletionPolicy StorageDeletionPolicy `json:"deletionPolicy,omitempty"`
}

// AuthMode says how Ray authenticates requests.
// +kubebuilder:validation:Enum=disabled;token
type AuthMode string

// The authentication modes.
const (
	AuthDisabled AuthMode = "disabled"
	AuthToken    AuthMode = "token"
)

// AuthOptions configures Ray's authentication.
type AuthOptions struct {
	// With token, Ray demands a token with every request. That needs Ray 2.52 or later.
	Mode AuthMode `json:"mode,omitempty"`
	// An existing Secret whose key auth_token holds the token, in place of a generated one.
	SecretName string `json:"secretName,omitempty"`
	// Has Ray accept Kubernetes ServiceAccount tokens in place of a shared one. Needs Ray 2.55 or later.
	EnableK8sTokenAuth *bool `json:"enableK8sTokenAuth,omitempty"`
}

// TLSOptions configures mutual TLS between Ray's processes.
type TLSOptions struct {
	// Encrypts and authenticates traffic between Ray's processes.
	Enabled *bool `json:"enabled,omitempty"`
}

// NetworkPolicyMode names the directions in which traffic is restricted.
// +kubebuilder:validation:Enum=DenyAll;DenyAllIngress;DenyAllEgress
type NetworkPolicyMode string

// The network policy modes.
const (
	NetworkDenyAll        NetworkPolicyMode = "DenyAll"
	NetworkDenyAllIngress NetworkPolicyMode = "DenyAllIngress"
	NetworkDenyAllEgress  NetworkPolicyMode = "DenyAllEgress"
)

// NetworkPolicy isolates a cluster's Pods from everything but each other.
type NetworkPolicy struct {
	// The directions to restrict. Traffic within the cluster is always allowed.
	// +kubebuilder:default=DenyAll
	Mode NetworkPolicyMode `json:"mode,omitempty"`
	// More traffic to allow for the head.
	Head *NetworkRules `json:"head,omitempty"`
	// More traffic to allow for workers.
	Worker *NetworkRules `json:"worker,omitempty"`
	// Rules for single groups, each used in place of those in worker.
	// +listType=map
	// +listMapKey=groupName
	WorkerGroups []WorkerGroupNetworkRules `json:"workerGroups,omitempty"`
}

// NetworkRules lists traffic to allow.
type NetworkRules struct {
	// Incoming traffic to allow.
	IngressRules []networkingv1.NetworkPolicyIngressRule `json:"ingressRules,omitempty"`
	// Outgoing traffic to allow.
	EgressRules []networkingv1.NetworkPolicyEgressRule `json:"egressRules,omitempty"`
}

// WorkerGroupNetworkRules lists traffic to allow for one worker group.
type WorkerGroupNetworkRules struct {
	// The worker group that the rules are for.
	GroupName string `json:"groupName"`

	NetworkRules `json:",inline"`
}

// HistoryServerOptions configures the export of a cluster's history.
type HistoryServerOptions struct {
	// The sidecar that copies each Pod's logs and events to object storage.
	CollectorOptions *CollectorOptions `json:"collectorOptions,omitempty"`
}

// CollectorOptions describes the history collector's container.
type CollectorOptions struct {
	// The collector's image.
	Image string `json:"image,omitempty"`
	// When the image is pulled. By default, IfNotPresent.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// Replaces the container's requests and limits.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// Environment variables, which also select the storage backend and its bucket.
	Env []corev1.EnvVar `json:"env,omitempty"`
}

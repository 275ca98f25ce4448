package v1

// Annotations that users set. The table in internal/model/annotation gives the kinds, values and meaning of each.
const (
	AnnotationAutoscaler   = "raykeeper.io/autoscaler"
	AnnotationLogTail      = "raykeeper.io/log-tail"
	AnnotationHistoryLimit = "raykeeper.io/history-limit"
	AnnotationMatchSize    = "raykeeper.io/match-size"

	AnnotationOverwriteCommand    = "ray.io/overwrite-container-cmd"
	AnnotationServeService        = "ray.io/enable-serve-service"
	AnnotationKeepHeadLost        = "ray.io/disable-provisioned-head-restart"
	AnnotationFaultTolerance      = "ray.io/ft-enabled"
	AnnotationStorageNamespace    = "ray.io/external-storage-namespace"
	AnnotationDeletionTimeout     = "ray.io/gcs-ft-deletion-timeout"
	AnnotationResize              = "ray.io/ippr"
	AnnotationInitializingTimeout = "ray.io/initializing-timeout"
)

// Values of AnnotationAutoscaler.
const (
	// AutoscalerSidecar is Ray's own autoscaler, in a container of the head Pod.
	AutoscalerSidecar = "sidecar"
	// AutoscalerNative is the operator itself.
	AutoscalerNative = "native"
)

// Annotations that the operator writes. The same table describes them.
const (
	AnnotationInherited      = "raykeeper.io/inherited"
	AnnotationManagedKeys    = "raykeeper.io/managed-keys"
	AnnotationManages        = "raykeeper.io/manages"
	AnnotationKubeRayVersion = "ray.io/kuberay-version"

	AnnotationSpecHash     = "raykeeper.io/spec-hash"
	AnnotationRayContainer = "raykeeper.io/ray-container"
	AnnotationFailedStarts = "raykeeper.io/failed-starts"
	AnnotationCertified    = "raykeeper.io/certified-address"
	AnnotationPodGroup     = "raykeeper.io/pod-group"
	AnnotationTarget       = "raykeeper.io/target"
	AnnotationFoundAccount = "raykeeper.io/found-account"

	AnnotationAttempt     = "raykeeper.io/attempt"
	AnnotationRecord      = "raykeeper.io/record"
	AnnotationDismissed   = "raykeeper.io/dismissed"
	AnnotationSubmit      = "raykeeper.io/submit"
	AnnotationScheduledAt = "ray.io/cronjob-scheduled-timestamp"

	AnnotationSource     = "raykeeper.io/source"
	AnnotationServe      = "raykeeper.io/serve"
	AnnotationServeProxy = "raykeeper.io/serve-proxy"
	AnnotationRetireAt   = "raykeeper.io/retire-at"
)

// Finalizers. The same table describes them.
const (
	FinalizerRedisCleanup = "ray.io/gcs-ft-redis-cleanup-finalizer"
	FinalizerJob          = "ray.io/rayjob-finalizer"
	FinalizerService      = "ray.io/rayservice-finalizer"
	FinalizerTick         = "raykeeper.io/unrecorded-tick"
)

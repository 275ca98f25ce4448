package v1

// Annotations that users set. The table in internal/model/annotation gives the kinds, values and meaning of each.
const (
	AnnotationAutoscaler   = "raykeeper.io/autoscaler"
	AnnotationLogTail      = "raykeeper.io/log-tail"
	AnnotationHistory      = "raykeeper.io/history"
	AnnotationHistoryLimit = "raykeeper.io/history-limit"
	AnnotationMatchSize    = "raykeeper.io/match-size"

	AnnotationGracefulExit   = "raykeeper.io/graceful-exit"
	AnnotationUpdate         = "raykeeper.io/update"
	AnnotationMaxSurge       = "raykeeper.io/max-surge"
	AnnotationMaxUnavailable = "raykeeper.io/max-unavailable"
	AnnotationDrainTimeout   = "raykeeper.io/drain-timeout"
	AnnotationProtect        = "raykeeper.io/protect"
	AnnotationIdleTimeout    = "raykeeper.io/idle-timeout"
	AnnotationIdleAction     = "raykeeper.io/idle-action"

	AnnotationMaxErrorRate     = "raykeeper.io/max-error-rate"
	AnnotationHoldAt           = "raykeeper.io/hold-at"
	AnnotationMaxJobs          = "raykeeper.io/max-jobs"
	AnnotationPriority         = "raykeeper.io/priority"
	AnnotationConcurrency      = "raykeeper.io/concurrency"
	AnnotationStartingDeadline = "raykeeper.io/starting-deadline"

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

// Values of the annotations that say how a live cluster changes.
const (
	// UpdateManual leaves outdated Pods running, and UpdateRolling replaces them.
	UpdateManual  = "manual"
	UpdateRolling = "rolling"
	// ProtectNone lets any Pod be evicted, and ProtectBusy only one that holds no work.
	ProtectNone = "none"
	ProtectBusy = "busy"
	// IdleNever is the idle timeout of a cluster that has none.
	IdleNever = "never"
	// IdleSuspend takes an idle cluster's Pods, and IdleDelete the cluster itself.
	IdleSuspend = "suspend"
	IdleDelete  = "delete"
	// SuspendedIdle and SuspendedByRequest are the values of AnnotationSuspended.
	SuspendedIdle      = "idle"
	SuspendedByRequest = "requested"
	// RestartNow ends a value of AnnotationRestart that does not wait for jobs.
	RestartNow = " now"
)

// Values of AnnotationConcurrency, which say what a tick does while an earlier job has not ended.
const (
	ConcurrencyAllow   = "allow"
	ConcurrencyForbid  = "forbid"
	ConcurrencyReplace = "replace"
)

// Annotations that the operator or the command line writes. The same table describes them.
const (
	AnnotationStop       = "raykeeper.io/stop"
	AnnotationEntrypoint = "raykeeper.io/entrypoint"

	AnnotationSuspended = "raykeeper.io/suspended"
	AnnotationRestart   = "raykeeper.io/restart"
	AnnotationDrains    = "raykeeper.io/drains"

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
	AnnotationRollout    = "raykeeper.io/rollout"
	AnnotationRolledBack = "raykeeper.io/rolled-back"
)

// Finalizers. The same table describes them.
const (
	FinalizerRedisCleanup = "ray.io/gcs-ft-redis-cleanup-finalizer"
	FinalizerJob          = "ray.io/rayjob-finalizer"
	FinalizerService      = "ray.io/rayservice-finalizer"
	FinalizerTick         = "raykeeper.io/unrecorded-tick"
)

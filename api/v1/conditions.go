package v1

// docs/reference/reasons.md is generated from the comments in this file and in reasons.go.
// The first sentence of a block's comment is a heading, and each constant's comment starts with "NAME means that".

// Conditions of every kind. kstatus reads the first three, so `kubectl wait`, Helm and Flux can wait on them.
const (
	// ConditionReady means that a cluster's head and wanted workers are ready, a job is complete, a service has
	// a ready endpoint, or a cron job is scheduled. While it is False, it gives the first cause.
	ConditionReady = "Ready"
	// ConditionReconciling means that the spec is not met yet, and waiting may help. Present only when True.
	ConditionReconciling = "Reconciling"
	// ConditionStalled means that the spec is not met, and only an edit can help. Present only when True.
	ConditionStalled = "Stalled"
	// ConditionFieldsSupported means that every field has an effect under the chosen autoscaler.
	// Present only when False, and then it names the fields.
	ConditionFieldsSupported = "FieldsSupported"
	// ConditionPermissionsGranted means that the operator has the permissions that the object needs.
	// Present only when False, and then it gives the rule to add.
	ConditionPermissionsGranted = "PermissionsGranted"
	// ConditionSpecWarning means that the manifest is accepted, but holds a known trap. Present only when True.
	ConditionSpecWarning = "SpecWarning"
	// ConditionDeferred means that KubeRay ran the object, and the changes or refusals that the message lists
	// wait for the next edit of its spec. Present only when True, with no bearing on `Ready`.
	ConditionDeferred = "Deferred"
)

// Conditions of a RayCluster. KubeRay writes those from `HeadPodReady` on as well.
const (
	// ConditionUpToDate means that every Pod was made from the present spec, or from one that gives the same Pod.
	// While it is False, it counts the outdated Pods and names the fields that differ.
	ConditionUpToDate = "UpToDate"
	// ConditionDraining means that workers which are being replaced take no new work. It names the work that they
	// still hold. Present only when True.
	ConditionDraining = "Draining"
	// ConditionProtected means that all of `raykeeper.io/protect: busy` works. While it is False, it says which part
	// does not. Present only with that annotation.
	ConditionProtected = "Protected"
	// ConditionIdle means that the cluster has no work, and is then dated by its last activity. It is Unknown while
	// the head does not answer. Present only with `raykeeper.io/idle-timeout`.
	ConditionIdle = "Idle"
	// ConditionAutoscalerReady means that the autoscaler works. It also says why work waits, and has no bearing
	// on `Ready`. A job's cluster with no autoscaler has it only while work there cannot start.
	ConditionAutoscalerReady = "AutoscalerReady"
	// ConditionLastPodLoss means that a Pod was evicted, preempted, lost with its node or killed for want of
	// memory. It is dated by the latest such loss, and stays until the next.
	ConditionLastPodLoss = "LastPodLoss"
	// ConditionHeadPodReady means that the head Pod runs and is ready.
	ConditionHeadPodReady = "HeadPodReady"
	// ConditionProvisioned means that every Pod has been ready at once. It stays True when Pods fail later.
	ConditionProvisioned = "RayClusterProvisioned"
	// ConditionSuspending means that the cluster's Pods are being deleted for `suspend`.
	ConditionSuspending = "RayClusterSuspending"
	// ConditionSuspended means that the cluster is suspended, and its Pods are gone.
	ConditionSuspended = "RayClusterSuspended"
	// ConditionReplicaFailure means that a Pod could not be created or deleted. Present only when True.
	ConditionReplicaFailure = "ReplicaFailure"
)

// Conditions of a RayJob. Each is present only when True.
const (
	// ConditionComplete means that the job has succeeded or was stopped, and its submitter has ended.
	ConditionComplete = "Complete"
	// ConditionFailed means that the job has failed for good, and its submitter has ended.
	ConditionFailed = "Failed"
	// ConditionFailureTarget means that the attempt has failed, and its job or submitter is still ending.
	ConditionFailureTarget = "FailureTarget"
	// ConditionRestored means that the job was not run, and has its result from `raykeeper.io/record`,
	// as after a restore from a backup.
	ConditionRestored = "Restored"
)

// Conditions of a RayService. KubeRay writes all but the first as well.
const (
	// ConditionErrorRateAcceptable means that an upgrade's new cluster meets `raykeeper.io/max-error-rate`. It is
	// Unknown while that cannot be told. Present only while the cluster is judged, and after it has failed.
	ConditionErrorRateAcceptable = "ErrorRateAcceptable"
	// ConditionUpgradeInProgress means that a new cluster is being prepared beside the active one.
	ConditionUpgradeInProgress = "UpgradeInProgress"
	// ConditionRollbackInProgress means that an incremental upgrade is being undone. Present only when True.
	ConditionRollbackInProgress = "RollbackInProgress"
	// ConditionServiceSuspending means that the service's clusters and Services are being deleted for `suspend`.
	ConditionServiceSuspending = "Suspending"
	// ConditionServiceSuspended means that the service is suspended, and its clusters and Services are gone.
	ConditionServiceSuspended = "Suspended"
)

// Conditions of a RayCronJob.
const (
	// ConditionScheduleActive means that the schedule is in force. It is dated by the latest resumption,
	// correction or edit of the schedule, and earlier ticks never run.
	ConditionScheduleActive = "ScheduleActive"
)

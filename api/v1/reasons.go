package v1

// docs/reference/reasons.md is generated from the comments here, in the form that conditions.go describes.
// A reason also needs a line that starts with "Fix:", in its own comment or in its block's.

// Reasons on any kind. A RayJob or RayService also passes on the reason of its cluster.
const (
	// ReasonInvalidSpec means that the operator refuses the manifest. What runs is left as it is.
	// Fix: Edit the field that the message names.
	ReasonInvalidSpec = "InvalidSpec"
	// ReasonNotImplemented means that a field has no effect under the chosen autoscaler. In `FieldsSupported`.
	// Fix: Remove the field, or use the sidecar.
	ReasonNotImplemented = "NotImplemented"
	// ReasonNameClash means that somebody else's object has a needed name, or the head's labels.
	// Fix: Delete it, or choose another name.
	ReasonNameClash = "NameClash"
	// ReasonQuotaExceeded means that a ResourceQuota refused an object.
	// Fix: Raise the quota, or ask for less.
	ReasonQuotaExceeded = "QuotaExceeded"
	// ReasonAdmissionRefused means that validation, Pod Security or a webhook refused an object, or changed a Pod's labels.
	// Fix: Correct the template or the policy.
	ReasonAdmissionRefused = "AdmissionRefused"
	// ReasonPermissionDenied means that the operator's roles lack a permission.
	// Fix: Add the rule that `PermissionsGranted` gives.
	ReasonPermissionDenied = "PermissionDenied"
	// ReasonAPIMissing means that a needed CRD is not installed, such as cert-manager's or the gang scheduler's.
	// Fix: Install it. The operator needs no restart.
	ReasonAPIMissing = "APIMissing"
	// ReasonAPIError means that a request to the API server failed for any other cause.
	// Fix: None: it is retried.
	ReasonAPIError = "APIError"
	// ReasonInherited means that KubeRay ran the object. In `Deferred`.
	// Fix: Read the message before the first edit of the spec, which applies everything that it lists.
	ReasonInherited = "InheritedFromKubeRay"
	// ReasonNoStatus means that no operator has seen the object. It shows only in metrics and on the command line.
	// Fix: Run `raykeeper doctor`.
	ReasonNoStatus = "NoStatus"
)

// Faults of Pods.
const (
	// ReasonUnschedulable means that no node fits a Pod, or its gang. The scheduler's words follow.
	// Fix: Add nodes, or change the template.
	ReasonUnschedulable = "Unschedulable"
	// ReasonImagePullFailed means that an image cannot be pulled.
	// Fix: Correct it, then delete the Pod.
	ReasonImagePullFailed = "ImagePullFailed"
	// ReasonServiceAccountMissing means that a template names a ServiceAccount that does not exist.
	// Fix: Create it.
	ReasonServiceAccountMissing = "ServiceAccountMissing"
	// ReasonContainerConfig means that the node cannot set up a container, as when a Secret or ConfigMap is
	// missing. A volume that cannot be mounted shows once the Pod is 10 s old.
	// Fix: Create what is missing.
	ReasonContainerConfig = "ContainerConfigError"
	// ReasonCrashLoop means that a container, or a whole Pod, keeps exiting. The exit code and reason follow.
	// Fix: Read its log with the command given.
	ReasonCrashLoop = "CrashLoop"
	// ReasonOutOfMemory means that a container was killed for want of memory.
	// Fix: Raise its memory limit. For a container that the operator adds, the message names the field.
	ReasonOutOfMemory = "OutOfMemory"
	// ReasonNodeUnreachable means that a Pod's node has stopped reporting to the control plane.
	// Fix: None, unless the message says that a head cannot be replaced.
	ReasonNodeUnreachable = "NodeUnreachable"
	// ReasonEvicted means that a drain, a taint or the kubelet has ended a Pod.
	// Fix: None, unless the message says that a head cannot be replaced.
	ReasonEvicted = "Evicted"
	// ReasonPreempted means that a Pod had to make room for one of higher priority.
	// Fix: If that recurs, raise its `priorityClassName`, or add nodes.
	ReasonPreempted = "Preempted"
	// ReasonVersionMismatch means that a worker cannot join, since its Ray is not the running head's. The doctor
	// also warns of it when the group has no Pod yet, or when only `rayVersion` differs.
	// Fix: Give all groups one version, and delete the older Pods.
	ReasonVersionMismatch = "RayVersionMismatch"
	// ReasonMultipleHeads means that the cluster owns more than one head Pod.
	// Fix: Delete all but one.
	ReasonMultipleHeads = "MultipleHeads"
	// ReasonHeadLost means that the head is gone, and `ray.io/disable-provisioned-head-restart` forbids another.
	// Fix: Remove that annotation.
	ReasonHeadLost = "HeadLost"
)

// A cluster with no fault.
// Fix: None.
const (
	// ReasonReady means that every wanted Pod exists and is ready.
	ReasonReady = "AllPodsReady"
	// ReasonStarting means that Pods are missing or not yet ready.
	ReasonStarting = "PodsStarting"
	// ReasonTerminating means that Pods have to go before the cluster is as specified.
	ReasonTerminating = "PodsTerminating"
	// ReasonSchedulingGated means that a Pod waits for a controller such as Kueue to lift its scheduling gates.
	ReasonSchedulingGated = "SchedulingGated"
	// ReasonRecreating means that the upgrade strategy `Recreate` is replacing the Pods.
	ReasonRecreating = "Recreating"
	// ReasonSuspending means that the Pods of a suspended object are being removed.
	ReasonSuspending = "Suspending"
	// ReasonSuspended means that the object is suspended, with nothing left to remove.
	ReasonSuspended = "Suspended"
	// ReasonSubmitterEnded means that a `SidecarMode` job has ended, which leaves its head unready.
	// The RayJob has the result.
	ReasonSubmitterEnded = "SubmitterEnded"
)

// Changes to a live cluster. A rollout that a fault stops has the reason of that fault, such as `ImagePullFailed`.
// Fix: None.
const (
	// ReasonUpToDate means that no Pod is outdated. In `UpToDate`.
	ReasonUpToDate = "PodsUpToDate"
	// ReasonOutdated means that Pods predate an edit, and nothing replaces them. In `UpToDate`.
	// Fix: Set `raykeeper.io/update: rolling`, or run `raykeeper rollout restart`.
	ReasonOutdated = "PodsOutdated"
	// ReasonRollingOut means that outdated workers are being replaced. In `Ready` and `UpToDate`.
	ReasonRollingOut = "RollingOut"
	// ReasonHeadUpdatePending means that the head is replaced once no job or driver runs. New RayJobs wait
	// meanwhile, with the same reason. In `Ready` and `UpToDate`.
	// Fix: Wait, or run `raykeeper rollout restart --now`.
	ReasonHeadUpdatePending = "HeadUpdatePending"
	// ReasonNoRoomToSurge means that a group is at `maxReplicas`, beyond which Ray's sidecar removes workers.
	// Fix: Raise `maxReplicas`, or set `raykeeper.io/max-unavailable`.
	ReasonNoRoomToSurge = "NoRoomToSurge"
	// ReasonWaitingForWork means that draining workers still hold tasks, actors or objects. In `Draining`.
	ReasonWaitingForWork = "WaitingForWork"
	// ReasonBusyPodsCovered means that the PodDisruptionBudget follows the work. In `Protected`.
	ReasonBusyPodsCovered = "BusyPodsCovered"
	// ReasonNodesUnreadable means that the operator cannot see cordons, so no worker leaves a node by itself. In `Protected`.
	// Fix: Give the operator a ClusterRole with `get`, `list` and `watch` on `nodes`.
	ReasonNodesUnreadable = "NodesUnreadable"
	// ReasonActive means that the cluster has work. In `Idle`.
	ReasonActive = "Active"
	// ReasonNoActivity means that the idle timeout is running, or has passed. In `Idle`.
	ReasonNoActivity = "NoActivity"
	// ReasonActivityUnknown means that the head does not run, or has yet to answer. In `Idle`.
	ReasonActivityUnknown = "ActivityUnknown"
)

// Autoscaling. These are in `AutoscalerReady`, which `kubectl get raycluster` shows under `AUTOSCALER`.
// A sidecar that does not run gives the reason of its container, such as `CrashLoop`, and makes the head unready.
// `PermissionDenied` and `NameClash` here mean that the operator cannot keep the sidecar's Role, binding or
// account, or may not let it resize Pods.
const (
	// ReasonAutoscaling means that the autoscaler works.
	// Fix: None.
	ReasonAutoscaling = "Autoscaling"
	// ReasonAutoscalerStarting means that the head, or its autoscaler, has yet to come up.
	// Fix: None.
	ReasonAutoscalerStarting = "AutoscalerStarting"
	// ReasonAutoscalerPaused means that the cluster is suspended, invalid or being recreated.
	// Fix: See `Ready`.
	ReasonAutoscalerPaused = "AutoscalerPaused"
	// ReasonGCSUnreachable means that the operator gets no answer from Ray's GCS. With the sidecar the condition
	// is `Unknown`, and scaling may go on.
	// Fix: Let the operator reach the head's GCS port.
	ReasonGCSUnreachable = "GCSUnreachable"
	// ReasonUnauthorized means that the API server answers the sidecar with 401.
	// Fix: Remove any command of your own from the autoscaler. If it lasts, delete the head Pod.
	ReasonUnauthorized = "Unauthorized"
	// ReasonAccountRecreated means that the head's ServiceAccount was deleted, which voids the sidecar's token.
	// Fix: Delete the head Pod, which restarts Ray.
	ReasonAccountRecreated = "ServiceAccountRecreated"
	// ReasonForbidden means that the API server answers the sidecar with 403.
	// Fix: Check the cluster's RoleBinding, and admission policies.
	ReasonForbidden = "Forbidden"
	// ReasonCertificateError means that the sidecar does not trust the API server's certificate.
	// Fix: Check the ConfigMap `kube-root-ca.crt`, and any proxy.
	ReasonCertificateError = "CertificateError"
	// ReasonAPIServerUnreachable means that the sidecar cannot connect to the API server.
	// Fix: Check NetworkPolicies and proxy variables.
	ReasonAPIServerUnreachable = "APIServerUnreachable"
	// ReasonAutoscalerFailing means that the sidecar fails for another cause. Its last error follows.
	// Fix: Read its log with the command given.
	ReasonAutoscalerFailing = "AutoscalerFailing"
	// ReasonNativeUnsupported means that the native autoscaler cannot serve this Ray version or option.
	// Fix: Change what the message names, or use the sidecar.
	ReasonNativeUnsupported = "NativeUnsupported"
)

// Work that waits. These are in `AutoscalerReady`, and a running RayJob passes on the first three.
// The message says what the work asks for.
const (
	// ReasonDemandInfeasible means that work waits which no group could hold. Other work is served.
	// Fix: Add a group that fits, or ask for less.
	ReasonDemandInfeasible = "DemandInfeasible"
	// ReasonGroupBackedOff means that work waits for a group whose Pods do not start.
	// Fix: Mend what holds up those Pods.
	ReasonGroupBackedOff = "GroupBackedOff"
	// ReasonDemandStuck means that work does not start although there is room, as with split GPU fractions.
	// Or the worker that was started for it does not join.
	// Fix: Follow the message.
	ReasonDemandStuck = "DemandStuck"
	// ReasonAtMaxReplicas means that work waits for a group that may not grow. The condition is True.
	// Fix: Wait, or raise `maxReplicas`.
	ReasonAtMaxReplicas = "AtMaxReplicas"
	// ReasonDemandQueued means that work waits for its turn, or for a starting worker. The condition is True.
	// Fix: None.
	ReasonDemandQueued = "DemandQueued"
)

// Tokens, TLS and outdated heads. To restart Ray, delete the cluster's Pods:
// `kubectl delete pods -l ray.io/cluster=NAME`.
const (
	// ReasonSecretMissing means that a Secret with a token or a certificate does not exist. A generated token is
	// not made again while a head uses it.
	// Fix: Create or restore it, or restart Ray.
	ReasonSecretMissing = "SecretMissing"
	// ReasonSecretInvalid means that such a Secret's key is missing or unusable. A token is one line of ASCII.
	// Fix: Correct it.
	ReasonSecretInvalid = "SecretInvalid"
	// ReasonTokenRefused means that Ray refuses the operator's token, or wants one that it lacks. On a RayJob,
	// a RayService or `AutoscalerReady`. A running RayJob fails after 300 s of this.
	// Fix: Put the old token back, or restart Ray.
	ReasonTokenRefused = "TokenRefused"
	// ReasonTokenChanged means that a worker is not ready, and the token's Secret has changed since this operator
	// process first saw the head run.
	// Fix: Put the old token back, or restart Ray.
	ReasonTokenChanged = "TokenChanged"
	// ReasonHeadOutdated means that autoscaling was turned on or off under a running head. Or the head
	// predates the present `authOptions` and may admit anybody.
	// Fix: For autoscaling, delete the head Pod. For `authOptions`, restart Ray.
	ReasonHeadOutdated = "HeadOutdated"
	// ReasonCertificatePending means that the named Issuer or Certificate is not ready.
	// Fix: Wait. If it lasts, check that cert-manager runs.
	ReasonCertificatePending = "CertificatePending"
	// ReasonCertificateFailed means that an issuance that Pods need has failed, or a certificate has expired.
	// Fix: Mend the cause, which the message quotes from cert-manager.
	ReasonCertificateFailed = "CertificateFailed"
	// ReasonTLSMismatch means that `tlsOptions` changed under running Pods.
	// Fix: Restart Ray, or revert the edit. `upgradeStrategy: {type: Recreate}` restarts it by itself.
	ReasonTLSMismatch = "TLSMismatch"
)

// The course of a job.
// Fix: None.
const (
	// ReasonClusterNotFound means that `clusterSelector` names no cluster.
	// Fix: Create the cluster, or correct the name.
	ReasonClusterNotFound = "RayClusterNotFound"
	// ReasonDashboardUnreachable means that the head does not answer the operator. On a RayService too.
	// Fix: Let the operator reach the head's dashboard port.
	ReasonDashboardUnreachable = "DashboardUnreachable"
	// ReasonQueued means that all the slots of the cluster's `raykeeper.io/max-jobs` are taken, or are for jobs
	// that come before this one.
	ReasonQueued = "Queued"
	// ReasonAwaitingSubmission means that Ray does not know the job yet.
	// Fix: None. In `InteractiveMode`, submit it and set `spec.jobId`.
	ReasonAwaitingSubmission = "AwaitingSubmission"
	// ReasonJobPending means that Ray is setting up the runtime environment, or lacks resources.
	ReasonJobPending = "JobPending"
	// ReasonJobRunning means that the job's driver runs.
	ReasonJobRunning = "JobRunning"
	// ReasonRetrying means that a failed attempt is being cleared away for the next.
	ReasonRetrying = "Retrying"
	// ReasonEnding means that the attempt has its result, and waits for its submitter to end.
	ReasonEnding = "Ending"
	// ReasonStopping means that the job is being stopped in Ray, for a deadline or a deletion.
	ReasonStopping = "Stopping"
	// ReasonJobSucceeded means that the job is complete, with the status `SUCCEEDED`.
	ReasonJobSucceeded = "JobSucceeded"
	// ReasonJobStopped means that the job is complete, since somebody stopped it in Ray.
	ReasonJobStopped = "JobStopped"
	// ReasonScheduled means that a RayCronJob is ready. The message gives the next run.
	ReasonScheduled = "Scheduled"
)

// Failures of a job. These are the values of `status.reason`. A failed job has the same reason in `Failed` and `Ready`.
const (
	// ReasonValidationFailed means that the operator refuses the job's spec.
	// Fix: Correct it, and the job starts.
	ReasonValidationFailed = "ValidationFailed"
	// ReasonAppFailed means that Ray reports `FAILED`, as for a runtime environment that cannot be set up. Or the
	// attempt's cluster was deleted, its head died, restarted or lost its node, Ray forgot the job, or its own head
	// failed to start four times. Retried up to `backoffLimit`.
	// Fix: Read `status.lastFailure`.
	ReasonAppFailed = "AppFailed"
	// ReasonSubmissionFailed means that Ray rejected the job, already had `spec.jobId`, or never got the job from
	// a submitter that failed. Retried up to `backoffLimit`.
	// Fix: Read `status.lastFailure`, and the submitter's log.
	ReasonSubmissionFailed = "SubmissionFailed"
	// ReasonPreRunningDeadline means that `preRunningDeadlineSeconds` passed before the job was `Running`.
	// Retried up to `backoffLimit`.
	// Fix: Mend what held it up, or raise the deadline.
	ReasonPreRunningDeadline = "PreRunningDeadlineExceeded"
	// ReasonDeadline means that `activeDeadlineSeconds` passed before the job ended. The job is stopped in Ray;
	// if the head is silent, as soon as it answers again. Not retried.
	// Fix: Raise the deadline in a new RayJob.
	ReasonDeadline = "DeadlineExceeded"
	// ReasonStatusTimeout means that the operator saw the dashboard fail for 5 minutes on end. Not retried.
	// Fix: Check the head, and that the operator can reach it.
	ReasonStatusTimeout = "JobStatusCheckTimeoutExceeded"
	// ReasonSubmitterOverdue means that the submitter still ran 5 minutes after the job had ended in Ray.
	// The job is `Complete` all the same.
	// Fix: Make a submitter of your own exit when the job ends.
	ReasonSubmitterOverdue = "JobDeploymentStatusTransitionGracePeriodExceeded"
)

// The readiness of a service. These are in `Ready`.
// Fix: None.
const (
	// ReasonServing means that at least one ready Pod takes requests.
	ReasonServing = "NonZeroServeEndpoints"
	// ReasonNoProxy means that the applications run with no Serve proxy, and so with no endpoints. `Ready` is True.
	ReasonNoProxy = "RunningWithoutProxy"
	// ReasonInitializing means that the service has not served yet.
	ReasonInitializing = "Initializing"
	// ReasonNoEndpoints means that a service that has served has no ready Pod.
	// Fix: Follow the message.
	ReasonNoEndpoints = "ZeroServeEndpoints"
	// ReasonInitializingTimeout means that the service did not serve within `ray.io/initializing-timeout`.
	// Its clusters are deleted.
	// Fix: Create the service again.
	ReasonInitializingTimeout = "InitializingTimeout"
	// ReasonSuspendInProgress means that the service's clusters and Services are being deleted.
	ReasonSuspendInProgress = "SuspendInProgress"
	// ReasonSuspendComplete means that the service is suspended.
	ReasonSuspendComplete = "SuspendComplete"
)

// The progress of a service. These are in `Reconciling` or `Stalled`.
// Fix: None.
const (
	// ReasonServeRejected means that Ray refuses `serveConfigV2`. What runs is left as it is.
	// Fix: Correct the config.
	ReasonServeRejected = "ServeConfigRejected"
	// ReasonServeDeploying means that applications are starting or being updated.
	ReasonServeDeploying = "ServeDeploying"
	// ReasonServeFailed means that an application failed to deploy, or is unhealthy. Serve's exception follows.
	// Fix: Read the traceback in `applicationStatuses`.
	ReasonServeFailed = "ServeFailed"
	// ReasonProxiesStarting means that the applications run, but their Pods are not ready endpoints yet.
	ReasonProxiesStarting = "ProxiesStarting"
	// ReasonGatewayNotReady means that the Gateway API is missing, or has not accepted the Gateway or the route.
	// Fix: Install it, and check `gatewayClassName`.
	ReasonGatewayNotReady = "GatewayNotReady"
	// ReasonShiftingTraffic means that an incremental upgrade, or its rollback, is moving traffic.
	ReasonShiftingTraffic = "ShiftingTraffic"
)

// Canaries. These are in `Reconciling`, `Stalled` or `ErrorRateAcceptable`.
// Fix: None.
const (
	// ReasonUpgradeHeld means that the new cluster has the share of the traffic that `raykeeper.io/hold-at` gives.
	// Fix: Run `raykeeper rollout promote`, or `abort`.
	ReasonUpgradeHeld = "UpgradeHeld"
	// ReasonUpgradePaused means that somebody has run `raykeeper rollout pause`.
	// Fix: Run `raykeeper rollout promote`, or `abort`.
	ReasonUpgradePaused = "UpgradePaused"
	// ReasonWatchingErrors means that the new cluster has all the traffic, and is judged until the deletion delay ends.
	ReasonWatchingErrors = "WatchingErrorRate"
	// ReasonWithinLimit means that the new cluster's error rate is within `raykeeper.io/max-error-rate`.
	ReasonWithinLimit = "WithinLimit"
	// ReasonNoWorse means that the rate is past the limit, but that the old cluster's is as high. The upgrade goes on.
	ReasonNoWorse = "NoWorseThanBefore"
	// ReasonTooFewRequests means that the new cluster cannot be judged yet. The upgrade waits, and the old cluster stays.
	// Fix: Send requests, or run `raykeeper rollout promote`.
	ReasonTooFewRequests = "TooFewRequests"
	// ReasonMetricsMissing means that a Pod's request metrics cannot be read. The upgrade waits, and the old cluster stays.
	// Fix: Let the operator reach the Pods' metrics port, or run `raykeeper rollout promote`.
	ReasonMetricsMissing = "MetricsMissing"
	// ReasonErrorRateExceeded means that the upgrade was rolled back. The message gives the counts.
	// Fix: Edit the spec, or run `raykeeper rollout retry`.
	ReasonErrorRateExceeded = "ErrorRateExceeded"
	// ReasonUpgradeAborted means that somebody has run `raykeeper rollout abort`. It is in `RollbackInProgress` too.
	// Fix: Edit the spec, or run `raykeeper rollout retry`.
	ReasonUpgradeAborted = "UpgradeAborted"
)

// The history. The first is an event, and the others are in records. A session also ends with `HeadLost`, or with the
// reason of its head's loss.
// Fix: None.
const (
	// ReasonLastCopyMissed means that Pods went although raykeeper-server had not finished its last copy of them.
	// Fix: Read the log of raykeeper-server. The event gives the cause.
	ReasonLastCopyMissed = "LastCopyMissed"
	// ReasonDeleted means that the cluster was deleted, or the RayJob before its end.
	ReasonDeleted = "Deleted"
	// ReasonHeadReplaced means that the operator gave the cluster a new head, which began the next session.
	ReasonHeadReplaced = "HeadReplaced"
	// ReasonNeverReady means that Ray never became ready in the cluster's head.
	// Fix: Run `raykeeper doctor` on the record.
	ReasonNeverReady = "NeverReady"
	// ReasonHistoryOff means that `raykeeper.io/history` was set to `false`.
	ReasonHistoryOff = "HistoryOff"
	// ReasonEndNotSeen means that the object went while raykeeper-server was not running.
	ReasonEndNotSeen = "EndNotSeen"
)

// Reasons of KubeRay's conditions. Other tools read these.
// Fix: See `Ready`.
const (
	// ReasonHeadPodReady means that the head is ready. In `HeadPodReady`.
	ReasonHeadPodReady = "HeadPodRunningAndReady"
	// ReasonHeadPodNotFound means that there is no head Pod. In `HeadPodReady`.
	ReasonHeadPodNotFound = "HeadPodNotFound"
	// ReasonProvisioning means that the Pods have not all been ready yet. In `RayClusterProvisioned`.
	ReasonProvisioning = "RayClusterPodsProvisioning"
	// ReasonProvisioned means that every Pod has been ready at once. In `RayClusterProvisioned`.
	ReasonProvisioned = "AllPodRunningAndReadyFirstTime"
	// ReasonFailedCreateHeadPod means that the head could not be created. In `ReplicaFailure`.
	ReasonFailedCreateHeadPod = "FailedCreateHeadPod"
	// ReasonFailedCreateWorkerPod means that a worker could not be created. In `ReplicaFailure`.
	ReasonFailedCreateWorkerPod = "FailedCreateWorkerPod"
	// ReasonFailedDeleteHeadPod means that the head could not be deleted. In `ReplicaFailure`.
	ReasonFailedDeleteHeadPod = "FailedDeleteHeadPod"
	// ReasonFailedDeleteWorkerPod means that a worker could not be deleted. In `ReplicaFailure`.
	ReasonFailedDeleteWorkerPod = "FailedDeleteWorkerPod"
	// ReasonFailedDeleteAllPods means that a deletion failed while all Pods had to go. In `ReplicaFailure`.
	ReasonFailedDeleteAllPods = "FailedDeleteAllPods"
	// ReasonBothClusters means that a service has an active and a pending cluster. In `UpgradeInProgress`.
	ReasonBothClusters = "BothActivePendingClustersExist"
	// ReasonNoPendingCluster means that a service has only its active cluster. In `UpgradeInProgress`.
	ReasonNoPendingCluster = "NoPendingCluster"
	// ReasonNoActiveCluster means that a service's active cluster is gone. In `UpgradeInProgress`.
	ReasonNoActiveCluster = "NoActiveCluster"
	// ReasonSpecChanged means that the spec no longer asks for the pending cluster. In `RollbackInProgress`.
	ReasonSpecChanged = "DesiredClusterSpecChanged"
	// ReasonSuspendRequested means that a service's `suspend` was set. In `Suspending`.
	ReasonSuspendRequested = "SuspendRequested"
	// ReasonResumed means that a service's `suspend` was cleared. In `Suspended`.
	ReasonResumed = "RayServiceResumed"
)

package annotation

import rayv1 "github.com/raykeeper/raykeeper/api/v1"

// owners gives, for a kind, those that create it and hand their annotations down.
var owners = map[Kind][]Kind{RayCluster: {RayJob, RayService, RayCronJob}, RayJob: {RayCronJob}}

// setting declares a key that users set, with what applies without it. The owners of the first kind hand it down.
func setting(key string, values Type, byDefault string, on ...Kind) Entry {
	return Entry{Key: key, On: on, Via: owners[on[0]], Type: values, Default: byDefault}
}

// written declares a key that the operator or its chart writes.
func written(key string, on ...Kind) Entry { return Entry{Key: key, Written: true, On: on} }

func (e Entry) means(meaning string) Entry {
	e.Meaning = meaning
	return e
}

// Table declares the annotations, in the order of the reference page.
var Table = []Entry{
	setting(rayv1.AnnotationAutoscaler, oneOf(rayv1.AutoscalerNative, rayv1.AutoscalerSidecar), "`sidecar`", RayCluster).means(
		"Who scales a cluster that has `enableInTreeAutoscaling`: the operator, or Ray's sidecar. Under " +
			"`--default-autoscaler=native` the operator writes it on each new cluster that has none and needs no " +
			"sidecar. On a Pod it records the mode that the Pod was made for. See docs/autoscaling.md."),
	setting(rayv1.AnnotationGracefulExit, boolean, "`true`", RayCluster).means(
		"With `false`, new workers get no `preStop` hook of the operator's, so a deleted one stops at once."),
	setting(rayv1.AnnotationUpdate, oneOf(rayv1.UpdateRolling, rayv1.UpdateManual), "`manual`", RayCluster).means(
		"With `rolling`, outdated Pods are replaced without ending their work. See docs/changes.md."),
	setting(rayv1.AnnotationMaxUnavailable, share, "0", RayCluster).means(
		"How many of a group's replicas may be missing while they are replaced. A percentage is rounded down."),
	setting(rayv1.AnnotationMaxSurge, share, "`25%`, or 0 under Kueue", RayCluster).means(
		"How many replicas a group may have beyond `replicas` while they are replaced. A percentage is rounded up."),
	setting(rayv1.AnnotationDrainTimeout, duration, "`1h`", RayCluster).means(
		"How long a worker that is being replaced, or any Pod on a cordoned node, may take to finish its work."),
	setting(rayv1.AnnotationProtect, oneOf(rayv1.ProtectBusy, rayv1.ProtectNone), "`none`", RayCluster).means(
		"With `busy`, a PodDisruptionBudget covers the Pods that hold work, and workers leave a cordoned node."),
	setting(rayv1.AnnotationIdleTimeout, durationOrNever, "`never`", RayCluster).means(
		"How long a cluster may have no work before `raykeeper.io/idle-action` is taken. A RayService's cluster is never idle."),
	setting(rayv1.AnnotationIdleAction, oneOf(rayv1.IdleSuspend, rayv1.IdleDelete), "`suspend`", RayCluster).means(
		"Whether an idle cluster loses its Pods, or is deleted."),
	setting(rayv1.AnnotationMaxJobs, slotCount, "No limit", RayCluster).means(
		"How many of the RayJobs that select the cluster may run at a time. The others wait in a queue. See docs/queues.md."),
	setting(rayv1.AnnotationPriority, priority, "0", RayJob).means(
		"Of the jobs in a cluster's queue, the one with the highest number starts first. No running job is stopped for it."),
	{
		Key: rayv1.AnnotationHistory, On: []Kind{RayCluster, RayJob}, Via: []Kind{RayService, RayCronJob}, Type: boolean, Default: "`true`",
		Meaning: "With `false`, raykeeper-server keeps no history of the object. See docs/history.md.",
	},
	setting(rayv1.AnnotationLogTail, boolean, "`true`", RayJob).means(
		"With `false`, the end of a failed job's log is left out of `status.lastFailure`."),
	setting(rayv1.AnnotationHistoryLimit, jobCount, "All stay", RayCronJob).means(
		"How many finished jobs stay. `Complete`, `Failed` and `ValidationFailed` jobs count together. Deleting " +
			"a job also deletes a cluster that it kept."),
	setting(rayv1.AnnotationConcurrency, concurrency, "`allow`", RayCronJob).means(
		"While an earlier job has not ended, `forbid` makes a tick wait for it, and `replace` deletes it."),
	setting(rayv1.AnnotationStartingDeadline, duration, "No limit", RayCronJob).means(
		"How late a tick may start. One that is later than this is skipped."),
	setting(rayv1.AnnotationMaxErrorRate, rate, "No limit", RayService).means(
		"An upgrade is rolled back if more than this share of the new cluster's requests fail, and the old cluster " +
			"does better. See docs/canaries.md."),
	setting(rayv1.AnnotationHoldAt, trafficShare, "No hold", RayService).means(
		"An upgrade waits for `raykeeper rollout promote` once the new cluster has this percentage of the traffic. " +
			"Any value but 0 needs an incremental upgrade."),
	setting(rayv1.AnnotationInitializingTimeout, duration, "No limit", RayService).means(
		"Gives up on a service that has not served within this time, and deletes its clusters."),
	setting(rayv1.AnnotationMatchSize, boolean, "`true`", RayService).means(
		"With `false`, traffic may move to a new cluster that is smaller than the old one, as when quota cannot " +
			"hold two of full size."),
	setting(rayv1.AnnotationServeService, unchecked("`true`"), "Off", RayCluster).means(
		"Gives the cluster the Service `<cluster>-serve-svc`, which needs a port named `serve`."),
	setting(rayv1.AnnotationOverwriteCommand, unchecked("`true`"), "Off", RayCluster, PodTemplate).means(
		"Leaves the Ray container's `command` and `args` alone. They can run the generated line as " +
			"`$KUBERAY_GEN_RAY_START_CMD`."),
	setting(rayv1.AnnotationKeepHeadLost, unchecked("`true`"), "Off", RayCluster).means(
		"The head of a provisioned cluster is not replaced. The operator sets it on a `SidecarMode` job's " +
			"cluster."),
	setting(rayv1.AnnotationResize, unchecked("Ray's JSON"), "Off", RayCluster).means(
		"Has the sidecar of Ray 2.56 or later resize Pods in place. Its Role then allows `patch` on `pods` and " +
			"`pods/resize`, for every Pod of the namespace."),
	setting(rayv1.AnnotationDeletionTimeout, unchecked("Seconds"), "300", RayCluster).means(
		"How long a deleted cluster waits for its keys to leave Redis."),
	setting(rayv1.AnnotationFaultTolerance, unchecked("`true`"), "Off", RayCluster).means(
		"The older way to turn on GCS fault tolerance. Cannot be combined with `gcsFaultToleranceOptions`."),
	setting(rayv1.AnnotationStorageNamespace, unchecked("Text"), "The cluster's UID", RayCluster).means(
		"The older way to choose the GCS's namespace in Redis. Cannot be combined with " +
			"`gcsFaultToleranceOptions`."),

	written(rayv1.AnnotationInherited, RayCluster, RayJob, RayService, RayCronJob).means(
		"KubeRay ran this object, with this spec. It is removed when the spec is edited."),
	written(rayv1.AnnotationKubeRayVersion, RayCluster, "Pod").means(
		"Tells KubeRay, should it take over, to keep the object and write its own hashes."),
	written(rayv1.AnnotationSuspended, RayCluster).means(
		"The cluster has no Pods, whatever `spec.suspend` says: `idle` after its idle timeout, or `requested` by " +
			"`raykeeper suspend`. Removing it wakes the cluster."),
	written(rayv1.AnnotationRestart, RayCluster, "Pod").means(
		"When `raykeeper rollout restart` was run, followed by ` now` if it does not wait. Pods that lack the " +
			"cluster's value are replaced."),
	written(rayv1.AnnotationDrains, RayCluster).means(
		"Since when each replica has been draining and each node of the cluster cordoned, and which groups may surge. " +
			"It is stored before Ray is asked to drain."),
	written(rayv1.AnnotationStop, RayJob).means(
		"Written by `raykeeper job stop`. With `true`, the job is stopped in Ray, or never started, and ends as `STOPPED`."),
	written(rayv1.AnnotationEntrypoint, RayJob).means(
		"The command that `raykeeper job submit` gave to Ray, with secrets redacted."),
	written(rayv1.AnnotationAttempt, RayJob).means(
		"The head's Pod, restart count and Ray session that the present attempt belongs to. It is stored before " +
			"anything is submitted."),
	written(rayv1.AnnotationRecord, RayJob).means(
		"The job's cluster, id and result, so that a restored job does not run again. To run an exported job " +
			"again, remove this and `raykeeper.io/attempt`."),
	written(rayv1.AnnotationScheduledAt, RayJob).means(
		"The tick that a RayCronJob made the job for, in RFC 3339 and UTC."),
	written(rayv1.AnnotationRollout, RayService).means(
		"That the upgrade has been paused, promoted or given up, by `raykeeper rollout` or for its error rate. Removing " +
			"it from a service that was rolled back is a retry."),
	written(rayv1.AnnotationRolledBack, RayCluster).means(
		"The upgrade to this cluster was given up, so its service never uses it again."),
	written(rayv1.AnnotationSource, RayCluster).means(
		"Which spec of its RayService the cluster follows, and which cluster it replaces."),
	written(rayv1.AnnotationServe, RayCluster).means(
		"The Serve config that Ray has taken, so that a restarted operator does not send it again."),
	written(rayv1.AnnotationServeProxy, RayCluster).means(
		"Serve's ports and proxy location, where they are not Ray's defaults. Probes and Services follow it."),
	written(rayv1.AnnotationRetireAt, RayCluster).means(
		"When a service's cluster that takes no new traffic will be deleted, in RFC 3339. A time in 1970 means at once."),
	written(rayv1.AnnotationSpecHash, "Pod", "ControllerRevision").means(
		"The versioned hash of the spec that the Pod was made from, or that the revision holds."),
	written(rayv1.AnnotationRayContainer, "Pod").means(
		"The container that runs Ray, since admission may reorder containers."),
	written(rayv1.AnnotationFailedStarts, "Pod").means(
		"On a job's head, how many heads before it never became ready."),
	written(rayv1.AnnotationCertified, "Pod").means(
		"The Pod's address, once a certificate names it. The change makes the kubelet refresh the Pod's " +
			"volumes, which it otherwise does about once a minute."),
	written(rayv1.AnnotationPodGroup, "Pod").means(
		"The Pod's PodGroup, of Kubernetes' own kind."),
	written(rayv1.AnnotationSubmit, "Pod").means(
		"On a head, the Ray session that its submitter sidecar may submit to."),
	written(rayv1.AnnotationDismissed, "Pod").means(
		"Tells a submitter that its attempt has been given up."),
	written(rayv1.AnnotationManagedKeys, "Any child").means(
		"The labels and annotations that the operator put on the object, so that it can remove them without " +
			"touching anybody else's."),
	written(rayv1.AnnotationFoundAccount, "RoleBinding").means(
		"The ServiceAccount with the cluster's name is the user's, and not the operator's."),
	written(rayv1.AnnotationTarget, "Route").means(
		"The Service and port that the Route was last pointed at."),
	written(rayv1.AnnotationManages, "Lease").means(
		"The holder, and the namespaces that it manages. None means all."),
	written(Prefix+"config-checksum", "Pod").means(
		"On the operator's own Pods, from the chart, so that they restart when the config file changes."),
}

// Labels declares the labels under Prefix.
var Labels = []Entry{
	written(rayv1.LabelBusy, "Pod").means(
		"Under `raykeeper.io/protect: busy`, `true` while the cluster's PodDisruptionBudget covers the Pod."),
	written(rayv1.LabelPreview, "Service").means(
		"The Service leads to a RayService's pending cluster, and takes none of its traffic."),
	written(rayv1.LabelRetired, "Job").means(
		"The submitter has ended. Its Job stays for its log, and leaves the operator's cache."),
	written(rayv1.LabelSubmitsTo, "Pod").means(
		"On the submitter of a job with a `clusterSelector`, that cluster's name. Its NetworkPolicy admits the " +
			"Pod to the dashboard."),
}

// Finalizers declares the finalizers that the operator adds or removes.
var Finalizers = []Entry{
	written(rayv1.FinalizerRedisCleanup, RayCluster).means(
		"Holds a deleted cluster until its keys have left Redis, or `ray.io/gcs-ft-deletion-timeout` has passed."),
	written(rayv1.FinalizerJob, RayJob).means(
		"Holds a deleted job until it has been stopped in Ray."),
	written(rayv1.FinalizerTick, RayJob).means(
		"Holds a scheduled job until its tick is in the RayCronJob's status. KubeRay does not know it: remove " +
			"it by hand if you go back."),
	written(rayv1.FinalizerService, RayService).means(
		"Left behind by KubeRay. The operator removes it, and never adds it."),
}

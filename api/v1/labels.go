package v1

// Labels on Ray Pods and on the other children of a RayCluster. Tools select by them, so their
// names and values are KubeRay's.
const (
	// LabelCluster holds the name of the RayCluster.
	LabelCluster = "ray.io/cluster"
	// LabelNodeType is NodeTypeHead or NodeTypeWorker.
	LabelNodeType = "ray.io/node-type"
	// LabelGroup holds the name of the worker group, or HeadGroupName.
	LabelGroup = "ray.io/group"
	// LabelIsRayNode is "yes" on every Ray Pod.
	LabelIsRayNode = "ray.io/is-ray-node"
	// LabelIdentifier joins the cluster's name and the node type.
	LabelIdentifier = "ray.io/identifier"
	// LabelReplicaIndex numbers the replicas of a worker group from 0.
	LabelReplicaIndex = "ray.io/worker-group-replica-index"
	// LabelReplicaName is shared by the Pods of one multi-host replica.
	LabelReplicaName = "ray.io/worker-group-replica-name"
	// LabelHostIndex numbers the Pods of one multi-host replica from 0.
	LabelHostIndex = "ray.io/replica-host-index"
	// LabelServe says, on a Pod, whether it takes Serve traffic. On a Service it marks the serve Service.
	LabelServe = "ray.io/serve"
	// LabelPreview is "true" on the Service through which a RayService's held cluster can be tried.
	LabelPreview = "raykeeper.io/preview"
	// LabelBusy is "true" on the Pods that a cluster's PodDisruptionBudget covers.
	LabelBusy = "raykeeper.io/busy"
	// LabelHeadlessService holds the cluster's name on its workers' headless Service.
	LabelHeadlessService = "ray.io/headless-worker-svc"
	// LabelOriginName holds the name of the object that this one was made for.
	LabelOriginName = "ray.io/originated-from-cr-name"
	// LabelOriginKind holds the kind of the object that this one was made for.
	LabelOriginKind = "ray.io/originated-from-crd"
	// LabelAppName is AppName, unless a Pod template says otherwise.
	LabelAppName = "app.kubernetes.io/name"
	// LabelCreatedBy is CreatedBy, unless a Pod template says otherwise.
	LabelCreatedBy = "app.kubernetes.io/created-by"
)

// Values of the labels above.
const (
	NodeTypeHead   = "head"
	NodeTypeWorker = "worker"
	HeadGroupName  = "headgroup"
	AppName        = "kuberay"
	CreatedBy      = "kuberay-operator"

	// NodeTypeRedisCleanup marks the Job that removes a deleted cluster's keys from Redis, and its Pod.
	NodeTypeRedisCleanup = "redis-cleanup"
)

// Labels on what RayJobs and RayCronJobs create.
const (
	// LabelSubmissionMode holds, on a RayJob's cluster, the job's submission mode.
	LabelSubmissionMode = "ray.io/job-submission-mode"
	// LabelCronJob holds, on a scheduled RayJob, the name of its RayCronJob.
	LabelCronJob = "ray.io/cronjob-name"
	// LabelRetired marks the Job of a submitter that has ended.
	LabelRetired = "raykeeper.io/retired"
	// LabelSubmitsTo holds, on a submitter, the name of the shared cluster that it submits to.
	LabelSubmitsTo = "raykeeper.io/submits-to"
)

// Labels that users set on a RayCluster, RayJob or RayService for a batch scheduler.
const (
	// LabelGangScheduling asks for a gang from the schedulers that do not make one of every cluster.
	LabelGangScheduling = "ray.io/gang-scheduling-enabled"
	// LabelPriorityClass names the PriorityClass of a gang, for Volcano and KAI.
	LabelPriorityClass = "ray.io/priority-class-name"
	// LabelSchedulerName chose the scheduler under older releases of KubeRay. It has no effect.
	LabelSchedulerName = "ray.io/scheduler-name"
)

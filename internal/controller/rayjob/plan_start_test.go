package rayjob

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestNewJob(t *testing.T) {
	blank := func(o *observation) { o.job.Status = rayv1.RayJobStatus{} }
	refused := inState(rayv1.JobDeploymentValidationFailed)
	checkPlans(t, all(blank, unbound, noCluster, noSubmitter), map[string]planCase{
		"its names come first": {all(), "Initializing", "waiting for RayCluster work-bbbbb"},
		"suspended":            {suspended, "Suspended", "spec.suspend"},
		"resumed":              {inState(rayv1.JobDeploymentSuspended), "Initializing", ""},
		"invalid":              {invalid, "ValidationFailed ValidationFailed", "InvalidSpec: a bad field"},
		"corrected":            {refused, "Initializing", ""},
		"KubeRay refused it":   {all(refused, settled), "ValidationFailed +deferred", "KubeRay refused"},
	})
}

func TestInitializingJob(t *testing.T) {
	clusterSays := func(reason string) edit {
		return func(o *observation) {
			o.cluster.Status.State = ""
			o.cluster.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionReady, Reason: reason, Message: "no such image"}}
		}
	}
	overdue := func(o *observation) {
		o.job.Spec.PreRunningDeadlineSeconds = new(int32(1))
		o.job.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionReady, Message: "no such image"}}
	}
	crashLoops := func(o *observation) {
		o.head.Status.Conditions = nil
		o.head.Status.ContainerStatuses[0] = corev1.ContainerStatus{
			Name: "ray", RestartCount: 3,
			State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 7}},
		}
	}
	headUpdatePending := func(o *observation) {
		o.cluster.Status.Conditions = []metav1.Condition{
			{Type: rayv1.ConditionReady, Reason: rayv1.ReasonHeadUpdatePending},
			{Type: rayv1.ConditionUpToDate, Reason: rayv1.ReasonHeadUpdatePending},
		}
	}
	asleep := func(o *observation) {
		o.cluster.Annotations = map[string]string{rayv1.AnnotationSuspended: rayv1.SuspendedIdle}
	}
	reselected := func(o *observation) { o.job.Spec.ClusterSelector = map[string]string{rayv1.LabelCluster: "other"} }
	unready := clusterSays(rayv1.ReasonImagePullFailed)
	checkPlans(t, all(inState(rayv1.JobDeploymentInitializing), unbound, noSubmitter, unknown, addressed), map[string]planCase{
		"no cluster":           {noCluster, "Initializing +create", "Starting"},
		"no shared cluster":    {all(shared, noCluster), "Initializing", "ClusterNotFound"},
		"another selector":     {reselected, "Initializing", "waiting for RayCluster other"},
		"workers missing":      {unready, "Initializing", "ImagePullFailed: RayCluster work-aaaaa: no such image"},
		"a sidecar needs none": {all(unready, inMode(rayv1.SidecarMode)), "Initializing +bind", ""},
		"head lost for good":   {clusterSays(rayv1.ReasonHeadLost), "Failed AppFailed", ""},
		"head keeps failing":   {crashLoops, "Failed AppFailed", "failed to start 4 times"},
		"with its exit code":   {crashLoops, "Failed AppFailed", "code 7"},
		"its head is to go":    {headUpdatePending, "Initializing", "HeadUpdatePending"},
		"its cluster sleeps":   {asleep, "Initializing", "waiting for RayCluster"},
		"Ray not asked":        {unasked, "Initializing", ""},
		"dashboard fails":      {silent(0), "Initializing", "DashboardUnreachable"},
		"ready":                {all(), "Initializing +bind", ""},
		"ready for the user":   {inMode(rayv1.InteractiveMode), "Waiting", "spec.jobId"},
		"its id is in use":     {all(named, says("SUCCEEDED", 0)), "Failed SubmissionFailed", "choose another spec.jobId"},
		"invalid":              {all(invalid, noCluster), "Initializing", "InvalidSpec"},
		"suspended":            {suspended, "Suspending", ""},
		"past its deadline":    {all(late, retries), "Failed DeadlineExceeded", "before the job started"},
		"too slow to start":    {overdue, "Failed " + rayv1.ReasonPreRunningDeadline, "no such image"},
		"KubeRay launched it":  {all(overdue, func(o *observation) { o.submitter.launched = true }), "Running", ""},
	})
}

func TestJobThatIsBoundToItsHead(t *testing.T) {
	checkPlans(t, all(inState(rayv1.JobDeploymentInitializing), unasked), map[string]planCase{
		"no submitter yet":        {noSubmitter, "Initializing +launch", ""},
		"a submitter":             {all(), "Running", "waiting for the submitter"},
		"HTTPMode needs none":     {all(noSubmitter, inMode(rayv1.HTTPMode)), "Running", ""},
		"Ray has restarted since": {all(noSubmitter, restarted), "Failed AppFailed", "Ray restarted"},
	})
}

func TestJobThatWaitsForItsUser(t *testing.T) {
	waiting := all(inState(rayv1.JobDeploymentWaiting), unbound, unasked, noSubmitter, inMode(rayv1.InteractiveMode))
	checkPlans(t, waiting, map[string]planCase{
		"no id":               {all(), "Waiting", "spec.jobId"},
		"an id":               {named, "Running", ""},
		"suspended":           {suspended, "Suspending", ""},
		"cluster deleted":     {noCluster, "Failed AppFailed", "was deleted"},
		"KubeRay let it wait": {all(settled, suspended, late), "Waiting +deferred", ""},
	})
}

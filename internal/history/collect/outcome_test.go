package collect

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func deleted(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: noon} }

func evicted(pod *corev1.Pod) {
	pod.Status.Phase, pod.Status.Reason, pod.Status.Message = corev1.PodFailed, "Evicted", "low on memory"
}

func inState(state corev1.ContainerState) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions, pod.Status.ContainerStatuses[0] = nil, corev1.ContainerStatus{Name: "ray", State: state}
	}
}

func exited(reason string) func(*corev1.Pod) {
	return inState(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		Reason: reason, ExitCode: 1, FinishedAt: metav1.NewTime(noon),
	}})
}

func TestHowASessionEnds(t *testing.T) {
	type states = []func(*corev1.Pod)
	noImage := inState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
	for name, tc := range map[string]struct {
		head                             states
		neverRan, lastCopy, clusterEnded bool
		want                             string
	}{
		"the operator tears it down": {
			head: states{deleted, exited("Error")}, lastCopy: true, want: "Ended Deleted, the head Deleted",
		},
		"its cluster is deleted by hand": {head: states{deleted}, clusterEnded: true, want: "Ended Deleted, the head Deleted"},
		"its head is deleted":            {head: states{deleted}, want: "Failed HeadLost, the head Deleted"},
		"its head crashes":               {head: states{exited("Error"), deleted}, want: "Failed HeadLost, the head CrashLoop"},
		"its head runs out of memory": {
			head: states{exited("OOMKilled"), deleted}, want: "Failed OutOfMemory, the head OutOfMemory",
		},
		"its head is evicted, and torn down": {
			head: states{evicted, deleted}, clusterEnded: true, want: "Failed Evicted, the head Evicted",
		},
		"its image is missing": {
			head: states{noImage, deleted}, neverRan: true, want: "Failed NeverReady, the head ImagePullFailed",
		},
		"it is deleted as it starts": {head: states{deleted}, neverRan: true, want: "Ended NeverReady, the head Deleted"},
	} {
		head, pod := &record.Pod{Name: "head", Head: true, End: noon}, runningPod()
		r := &record.Record{Pods: []*record.Pod{head}}
		if !tc.neverRan {
			r.Head, head.Runs = "run", []*record.Run{{Key: "run", Start: noon.Add(-time.Hour), Whole: tc.lastCopy}}
		}
		for _, change := range tc.head {
			change(pod)
			noteFaults(head, pod, noon, nil)
			noteHeadLoss(r, tc.clusterEnded)
		}
		conclude(r, &rayv1.RayCluster{}, rayv1.ReasonDeleted, noon)
		if got := fmt.Sprintf("%s %s, the head %s", r.Result, r.Reason, head.State()); got != tc.want || len(head.Losses) > 1 {
			t.Errorf("%s: got %q and %d losses", name, got, len(head.Losses))
		}
	}
}

func TestHowAJobEnds(t *testing.T) {
	type status = rayv1.RayJobStatus
	on := func(cluster string, stage rayv1.JobDeploymentStatus, inRay rayv1.JobStatus, failed string) status {
		s := status{RayClusterName: cluster, JobID: "id-" + cluster, JobDeploymentStatus: stage, JobStatus: inRay}
		if failed != "" {
			s.LastFailure = &rayv1.JobFailure{JobID: "id-" + failed, Message: "token=abcd1234efgh broke\nthe log", ExitCode: new(int32(7))}
		}
		return s
	}
	running := on("a", rayv1.JobDeploymentRunning, rayv1.JobRunning, "")
	for want, tc := range map[string]struct {
		seen []status
		gone bool
	}{
		"Running, exit -, [{id-a a }]": {seen: []status{running, running}},
		"Succeeded, exit 0, [{id-a a }]": {
			seen: []status{running, on("a", rayv1.JobDeploymentComplete, rayv1.JobSucceeded, "")}, gone: true,
		},
		"Stopped, exit -, [{id-a a }]":                     {seen: []status{on("a", rayv1.JobDeploymentComplete, rayv1.JobStopped, "")}},
		"Stopped, exit -, []":                              {seen: []status{{JobDeploymentStatus: rayv1.JobDeploymentQueued}}, gone: true},
		"Failed, exit -, []":                               {seen: []status{{JobDeploymentStatus: rayv1.JobDeploymentValidationFailed}}},
		"Failed, exit 7, [{id-a a token=[removed] broke}]": {seen: []status{on("a", rayv1.JobDeploymentFailed, rayv1.JobFailed, "a")}},
		"Succeeded, exit 0, [{id-a a token=[removed] broke} {id-b b }]": {seen: []status{
			running, on("b", rayv1.JobDeploymentInitializing, "", "a"), on("b", rayv1.JobDeploymentComplete, rayv1.JobSucceeded, "a"),
		}},
	} {
		r := &record.Record{}
		for i, status := range tc.seen {
			noteJob(r, &rayv1.RayJob{Status: status}, tc.gone && i == len(tc.seen)-1, noon, nil)
		}
		code := "-"
		if r.ExitCode != nil {
			code = fmt.Sprint(*r.ExitCode)
		}
		if got := fmt.Sprintf("%s, exit %s, %v", r.Result, code, r.Attempts); got != want || r.Open() != (r.Result == record.Running) {
			t.Errorf("got %q with the end %v, want %q", got, r.End, want)
		}
	}
}

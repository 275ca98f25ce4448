package logs

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestRayIsAskedOnlyForTheJobsOwnLog(t *testing.T) {
	for name, c := range map[string]struct {
		status rayv1.RayJobStatus
		want   bool
	}{
		"queued":   {rayv1.RayJobStatus{JobID: "a", JobDeploymentStatus: rayv1.JobDeploymentQueued}, false},
		"starting": {rayv1.RayJobStatus{JobID: "a", JobDeploymentStatus: rayv1.JobDeploymentInitializing}, false},
		"running":  {rayv1.RayJobStatus{JobID: "a", JobDeploymentStatus: rayv1.JobDeploymentRunning}, true},
		"failed":   {rayv1.RayJobStatus{JobID: "a", JobDeploymentStatus: rayv1.JobDeploymentFailed, Reason: rayv1.ReasonAppFailed}, true},
		"id taken": {rayv1.RayJobStatus{
			JobID: "a", JobDeploymentStatus: rayv1.JobDeploymentFailed, Reason: rayv1.ReasonSubmissionFailed,
		}, false},
		"never ran": {rayv1.RayJobStatus{JobDeploymentStatus: rayv1.JobDeploymentComplete, JobStatus: rayv1.JobStopped}, false},
	} {
		if got := reachedRay(&c.status); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestTheLatestSubmitterThatRanIsChosen(t *testing.T) {
	pod := func(name string, created int64, state corev1.ContainerState) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Unix(created, 0))},
			Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "submitter", State: state}}},
		}
	}
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	job := &rayv1.RayJob{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(time.Unix(10, 0))}}
	for want, pods := range map[string][]corev1.Pod{
		"second": {pod("second", 12, ended), pod("first", 10, ended), pod("unstarted", 13, corev1.ContainerState{})},
		"":       {pod("of an older RayJob", 9, ended)},
	} {
		got := ""
		if latest := latestSubmitter(job, pods, "submitter"); latest != nil {
			got = latest.Name
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

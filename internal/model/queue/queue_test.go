package queue

import (
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func jobOn(cluster, name string, edits ...func(*rayv1.RayJob)) rayv1.RayJob {
	job := rayv1.RayJob{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Annotations: map[string]string{}}}
	job.Spec.ClusterSelector = map[string]string{rayv1.LabelCluster: cluster}
	job.Status.JobDeploymentStatus = rayv1.JobDeploymentQueued
	for _, edit := range edits {
		edit(&job)
	}
	return job
}

func in(state rayv1.JobDeploymentStatus, dashboardURL string) func(*rayv1.RayJob) {
	return func(job *rayv1.RayJob) { job.Status.JobDeploymentStatus, job.Status.DashboardURL = state, dashboardURL }
}

func annotated(key, value string) func(*rayv1.RayJob) {
	return func(job *rayv1.RayJob) { job.Annotations[key] = value }
}

func suspended(job *rayv1.RayJob) { job.Spec.Suspend = true }
func elsewhere(job *rayv1.RayJob) { job.Spec.ManagedBy = new("kueue.x-k8s.io/multikueue") }
func deleted(job *rayv1.RayJob)   { job.DeletionTimestamp = &metav1.Time{} }

func TestStage(t *testing.T) {
	running := in(rayv1.JobDeploymentRunning, "head")
	for name, c := range map[string]struct {
		job  rayv1.RayJob
		want Stage
	}{
		"new":                  {jobOn("pool", "a", in("", "")), Waiting},
		"queued":               {jobOn("pool", "a"), Waiting},
		"resumed":              {jobOn("pool", "a", in(rayv1.JobDeploymentSuspended, "")), Waiting},
		"its cluster starts":   {jobOn("pool", "a", in(rayv1.JobDeploymentInitializing, "")), Starting},
		"has the address":      {jobOn("pool", "a", in(rayv1.JobDeploymentInitializing, "head")), Holding},
		"being suspended":      {jobOn("pool", "a", in(rayv1.JobDeploymentSuspending, "head"), suspended), Holding},
		"being deleted":        {jobOn("pool", "a", running, deleted), Holding},
		"being stopped":        {jobOn("pool", "a", running, annotated(rayv1.AnnotationStop, "true")), Holding},
		"stopped in line":      {jobOn("pool", "a", annotated(rayv1.AnnotationStop, "true")), Outside},
		"suspended in line":    {jobOn("pool", "a", suspended), Outside},
		"deleted in line":      {jobOn("pool", "a", deleted), Outside},
		"complete":             {jobOn("pool", "a", in(rayv1.JobDeploymentComplete, "head")), Outside},
		"refused":              {jobOn("pool", "a", in(rayv1.JobDeploymentValidationFailed, "")), Outside},
		"a cluster of its own": {jobOn("", "a", running), Outside},
		"run by Kueue":         {jobOn("pool", "a", elsewhere), Outside},
	} {
		if got := EntryOf(&c.job).Stage; got != c.want {
			t.Errorf("%s: got stage %d, want %d", name, got, c.want)
		}
	}
}

func TestPlaces(t *testing.T) {
	came := func(second, arrival int64) func(*rayv1.RayJob) {
		return func(job *rayv1.RayJob) { job.CreationTimestamp, job.Status.Arrival = metav1.Unix(second, 0), arrival }
	}
	got := Places([]rayv1.RayJob{
		jobOn("pool", "a-later-in-that-second", came(2, 100)),
		jobOn("pool", "b-earlier-in-that-second", came(2, 99)),
		jobOn("pool", "oldest", came(1, 500)),
		jobOn("pool", "urgent", came(9, 0), annotated(rayv1.AnnotationPriority, "10")),
		jobOn("pool", "background", came(0, 0), annotated(rayv1.AnnotationPriority, "-1")),
		jobOn("pool", "running", in(rayv1.JobDeploymentRunning, "head")),
		jobOn("other", "elsewhere", came(5, 0)),
	})
	want := map[types.UID]int{
		"urgent": 1, "oldest": 2, "b-earlier-in-that-second": 3, "a-later-in-that-second": 4, "background": 5, "elsewhere": 1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALimitThatCannotBeReadAdmitsNoJob(t *testing.T) {
	for value, want := range map[string]int{"3": 3, "0": 0, "": 0, "two": 0, "-1": 0, "99999999999": 0} {
		if got, limited := Limit(map[string]string{rayv1.AnnotationMaxJobs: value}); got != want || !limited {
			t.Errorf("%q: got %d, %t", value, got, limited)
		}
	}
	if _, limited := Limit(nil); limited {
		t.Error("a cluster without the annotation has a limit")
	}
}

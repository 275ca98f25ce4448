package desired

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestWhatReachesTheJobsOfARayCronJob(t *testing.T) {
	cron := &rayv1.RayCronJob{ObjectMeta: metav1.ObjectMeta{Name: "nightly", Labels: map[string]string{}}}
	kept := []string{"app.kubernetes.io/name", "kueue.x-k8s.io/queue-name", "notfluxcd.io/a", rayv1.LabelCronJob, "team"}
	for _, key := range append([]string{
		"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "argocd.argoproj.io/instance", "applyset.kubernetes.io/part-of",
		"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace", "kapp.k14s.io/app",
	}, kept...) {
		cron.Labels[key] = "value"
	}
	cron.Annotations = map[string]string{
		rayv1.AnnotationPriority: "5", rayv1.AnnotationProtect: "busy",
		rayv1.AnnotationConcurrency: "forbid", "argocd.argoproj.io/tracking-id": "app", corev1.LastAppliedConfigAnnotation: "{}",
	}
	for _, job := range []*rayv1.RayJob{ScheduledJob(cron, time.Unix(0, 0)), UnscheduledJob(cron)} {
		delete(job.Annotations, rayv1.AnnotationScheduledAt)
		if got := slices.Sorted(maps.Keys(job.Labels)); !slices.Equal(got, kept) || job.Labels[rayv1.LabelCronJob] != "nightly" {
			t.Errorf("got the labels %v, want %q", job.Labels, kept)
		}
		if want := map[string]string{rayv1.AnnotationPriority: "5", rayv1.AnnotationProtect: "busy"}; !maps.Equal(job.Annotations, want) {
			t.Errorf("got the annotations %v, want %v", job.Annotations, want)
		}
	}
}

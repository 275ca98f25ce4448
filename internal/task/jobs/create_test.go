package jobs

import (
	"maps"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
)

func TestACopyHasAValidName(t *testing.T) {
	long := strings.Repeat("a", 34)
	for name, want := range map[string]string{
		"train":                "train-rerun-",
		"train-rerun-x7k2p":    "train-rerun-",
		"train-rerun-weekly":   "train-rerun-weekly-rerun-",
		long + "bcdefghijklmn": long + "b-rerun-",
		long + "-cdefghijklmn": long + "-rerun-",
		long + "b-rerun-x7k2p": long + "b-rerun-",
	} {
		job := Copy(&rayv1.RayJob{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       rayv1.RayJobSpec{Entrypoint: "true", ClusterSelector: map[string]string{rayv1.LabelCluster: "team"}},
		})
		if err := Check(job); job.GenerateName != want || err != nil {
			t.Errorf("%s: got %s and %v, want %s", name, job.GenerateName, err, want)
		}
	}
}

func TestACopyHasOnlyWhatTheUserWrote(t *testing.T) {
	users := map[string]string{"note": "a", "kueue.x-k8s.io/queue-name": "b", rayv1.AnnotationPriority: "1"}
	all := maps.Clone(users)
	for _, key := range []string{
		"kubectl.kubernetes.io/last-applied-configuration", "argocd.argoproj.io/tracking-id", "meta.helm.sh/release-name",
		"helm.sh/hook", "kustomize.toolkit.fluxcd.io/name", "app.kubernetes.io/managed-by", rayv1.LabelCronJob,
	} {
		all[key] = "x"
	}
	for _, entry := range annotation.Table {
		if entry.Written {
			all[entry.Key] = "x"
		}
	}
	job := Copy(&rayv1.RayJob{ObjectMeta: metav1.ObjectMeta{
		Name: "old", UID: "1", Labels: all, Annotations: all,
		Finalizers: []string{rayv1.FinalizerJob}, OwnerReferences: []metav1.OwnerReference{{Name: "cron"}},
	}})
	if !maps.Equal(job.Labels, users) || !maps.Equal(job.Annotations, users) ||
		job.UID != "" || job.Finalizers != nil || job.OwnerReferences != nil {
		t.Errorf("got %+v", job.ObjectMeta)
	}
}

func TestACopyKeepsAnIDOnlyWhereRayTakesIt(t *testing.T) {
	own := &rayv1.RayClusterSpec{}
	stored := &rayv1.RayClusterSpec{GCSFaultToleranceOptions: &rayv1.GCSFaultToleranceOptions{}}
	for name, c := range map[string]struct {
		spec rayv1.RayJobSpec
		want string
	}{
		"its own cluster":  {rayv1.RayJobSpec{RayClusterSpec: own}, "fixed"},
		"a shared cluster": {rayv1.RayJobSpec{RayClusterSpec: own, ClusterSelector: map[string]string{rayv1.LabelCluster: "team"}}, ""},
		"a stored GCS":     {rayv1.RayJobSpec{RayClusterSpec: stored}, ""},
		"InteractiveMode":  {rayv1.RayJobSpec{RayClusterSpec: own, SubmissionMode: rayv1.InteractiveMode}, ""},
	} {
		c.spec.JobID = "fixed"
		if got := Copy(&rayv1.RayJob{Spec: c.spec}).Spec.JobID; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

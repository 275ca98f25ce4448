package rayjob

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestAPackedJobKeepsTheMetadataThatIsRead(t *testing.T) {
	tick := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	cron := &rayv1.RayCronJob{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "nightly", UID: "cron-uid"}}
	for _, c := range []struct {
		name       string
		edit       func(*apiclient.RayJob)
		keepsLabel bool
	}{
		{"its tick is recorded", func(job *apiclient.RayJob) { job.Finalizers = []string{rayv1.FinalizerJob} }, false},
		{"its tick is not recorded yet", func(*apiclient.RayJob) {}, true},
		{"it has no owner", func(job *apiclient.RayJob) { job.Finalizers, job.OwnerReferences = nil, nil }, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			job := &apiclient.RayJob{RayJob: *desired.ScheduledJob(cron, tick)}
			job.UID, job.ResourceVersion, job.Generation, job.CreationTimestamp = "job-uid", "7", 2, metav1.NewTime(tick)
			job.Status.JobDeploymentStatus = rayv1.JobDeploymentComplete
			c.edit(job)
			want := job.ObjectMeta.DeepCopy()
			if !c.keepsLabel {
				want.Labels = nil
			}
			job.Labels["team"], job.Annotations["note"] = "vision", "Nothing reads this."

			packed := Pack(job, Settings{}).(cache.Packed)
			if diff := cmp.Diff(want, packed.GetObjectMeta()); diff != "" {
				t.Errorf("the metadata that lists select by (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(want, &packed.Unpack().(*apiclient.RayJob).ObjectMeta); diff != "" {
				t.Errorf("the metadata that readers get (-want +got):\n%s", diff)
			}
		})
	}
}

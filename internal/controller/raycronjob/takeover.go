package raycronjob

import (
	"context"
	"fmt"

	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// LeftByKubeRay implements takeover.Rules. Only a schedule that would else be refused needs a record.
// KubeRay's CRD prunes observedGeneration, but the pass has put back what this process stored.
func (*reconciler) LeftByKubeRay(_ context.Context, cronJob *apiclient.RayCronJob) (left, settled bool, err error) {
	ranElsewhere := cronJob.Status.LastScheduleTime != nil && cronJob.Status.ObservedGeneration <= 0
	return ranElsewhere && takeover.Tolerable(validate.CronJob(&cronJob.RayCronJob)), false, nil
}

// Revision implements takeover.Rules.
func (*reconciler) Revision(cronJob *apiclient.RayCronJob, _ bool) string {
	return fmt.Sprint(cronJob.Generation)
}

package raycronjob

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

const kindRayCronJob = "RayCronJob"

// takeOver records that KubeRay ran a schedule that we would refuse, and drops the record after an
// edit. If it writes, the next pass goes on.
func (r *reconciler) takeOver(ctx context.Context, cron *apiclient.RayCronJob) (wrote bool, err error) {
	record, edition := takeover.Of(cron, kindRayCronJob), fmt.Sprint(cron.Generation)
	// Under KubeRay's CRD, only memory tells a status of ours from one of KubeRay's.
	seen := r.memories.Has(client.ObjectKeyFromObject(cron))
	switch {
	case record != nil && record.Spec != edition:
		return true, takeover.Store(ctx, r.client, cron, nil)
	case record == nil && !seen && cron.Status.LastScheduleTime != nil && cron.Status.ObservedGeneration <= 0 && takeover.Tolerable(validate.CronJob(&cron.RayCronJob)):
		return true, takeover.Store(ctx, r.client, cron, &takeover.Record{Kind: kindRayCronJob, Spec: edition})
	}
	return false, nil
}

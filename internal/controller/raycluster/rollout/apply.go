package rollout

import (
	"context"
	"slices"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// Apply stores the plan's record, and announces the drains that begin and those that run out of time.
func Apply(ctx context.Context, pass *feature.Pass, seen Observed, plan Plan) {
	pass.WakeAt(plan.Due)
	for _, g := range plan.groups {
		for _, d := range g.draining {
			if d.timedOut {
				pass.Warn(ctx, "DrainTimedOut", "%s has passed, so this work ends: %s", rayv1.AnnotationDrainTimeout, d.holds(seen))
			}
		}
	}
	record := plan.Record.String()
	if record == seen.Annotations[rayv1.AnnotationDrains] {
		return
	}
	pass.Request(ctx, "cannot record which workers drain", "", func() error {
		err := pass.Client.SetAnnotation(ctx, pass.Object, rayv1.AnnotationDrains, record)
		if err == nil && len(plan.began) > 0 {
			pass.Note(ctx, "DrainingWorkerPod", "draining %s", pods.ListWorkers(slices.Concat(plan.began...)))
		}
		return apiclient.IgnoreOvertaken(err)
	})
}

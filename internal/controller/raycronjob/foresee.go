package raycronjob

import (
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

// Forecast is what the next pass would do for a RayCronJob.
type Forecast struct {
	Refusal *diagnose.Finding
	// Next is the next tick, or the zero time if none counts.
	Next time.Time
	// Deleted names the jobs beyond the history limit.
	Deleted []string
}

// Foresee plans a pass over edited, which is to take the place of live. It makes no request.
func Foresee(live, edited *apiclient.RayCronJob, jobs []*apiclient.RayJob, set featuregate.Set, now time.Time) Forecast {
	edited = reconcile.AsEdited(&reconciler{}, live, edited)
	migrateStatus(&edited.RayCronJob)
	p := makePlan(edited, observation{jobs: jobs}, set, now)
	f := Forecast{Next: p.next}
	if p.halt != nil && p.halt.Reason != rayv1.ReasonSuspended {
		f.Refusal = p.halt
	}
	for _, job := range p.remove {
		f.Deleted = append(f.Deleted, job.Name)
	}
	return f
}

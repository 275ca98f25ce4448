package autoscaler

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// fixedDelay comes before the first poll, so that a short job costs no connection.
	fixedDelay    = 15 * time.Second
	fixedInterval = 5 * time.Second
	// fixedRest is the interval while no work waits. With waitThreshold, it still has such work named within a minute.
	fixedRest  = 20 * time.Second
	fixedRetry = 30 * time.Second
	// fixedTries is how often a ready head is tried before the watch ends. A failed try may read a
	// Secret, and a settled cluster must cost the API server nothing.
	fixedTries = 4
)

// fixedWatch looks for work that will never start on a job's cluster with no autoscaler. Its answer
// is False for such work, True for none, and empty while it cannot tell.
type fixedWatch struct {
	connection
	clock   clock.PassiveClock
	demand  demandObserver
	delayed bool
	// failures counts the polls of a ready head that have failed in a row.
	failures int
}

func newFixedWatch(dialer *raywatch.Dialer, clock clock.PassiveClock) raywatch.Task[View, Health] {
	return &fixedWatch{connection: connection{dialer: dialer}, clock: clock, demand: newDemandObserver("")}
}

func (w *fixedWatch) Step(ctx context.Context, view View) (Health, time.Duration) {
	if !w.delayed {
		w.delayed = true
		return Health{}, fixedDelay
	}
	pause := fixedInterval
	switch err := w.demand.poll(ctx, &w.connection, view, w.clock.Now()); {
	case err == nil:
		w.failures = 0
		if len(w.demand.waits.waits) == 0 && w.demand.waits.verdict.Status == "" {
			pause = fixedRest
		}
	case diagnose.PodReady(view.Head):
		// Nothing depends on this watch, so its failure is no fault of the cluster.
		log.FromContext(ctx).V(1).Info("cannot see what work waits", "error", err)
		w.failures++
		pause = fixedRetry
	}
	if w.failures == fixedTries {
		return Health{Status: metav1.ConditionTrue}, -1
	}
	waits := &w.demand.waits
	if waits.verdict.Status == metav1.ConditionFalse || waits.keepsStoredCondition(view, w.clock.Now()) {
		return waits.verdict, pause
	}
	return Health{Status: metav1.ConditionTrue}, pause
}

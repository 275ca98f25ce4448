package autoscaler

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// fixedDelay comes before the first poll, so that a short job costs no connection.
	fixedDelay    = 15 * time.Second
	fixedInterval = 5 * time.Second
	fixedRetry    = 30 * time.Second
	// fixedTries is how often a ready head is tried before the watch ends. A failed try may read a
	// Secret, and a settled cluster must cost the API server nothing.
	fixedTries = 4
)

// fixedWatch looks for work that will never start on a job's cluster with no autoscaler. Its answer
// is False for such work, True for none, and empty while it cannot tell.
type fixedWatch struct {
	clock   clock.PassiveClock
	heads   *raywatch.Dialer
	gcs     *ray.GCS
	demand  demandObserver
	delayed bool
	// failures counts the polls of a ready head that have failed in a row.
	failures int
}

func newFixedWatch(dialer *raywatch.Dialer, clock clock.PassiveClock) raywatch.Task[View, Health] {
	return &fixedWatch{clock: clock, heads: dialer, demand: newDemandObserver("")}
}

// Watches reports whether Sync needs more of the cluster's view than its head. Of clusters without
// an autoscaler it does for those of jobs, unless the operator has no route to their GCS.
func (a *Autoscalers) Watches(c *rayv1.RayCluster) bool {
	ofJob := c.Labels[rayv1.LabelOriginKind] == "RayJob"
	return rayspec.Autoscaled(&c.Spec) || ofJob && !a.Heads.Proxy && c.Spec.NetworkPolicy == nil
}

// syncFixed gives a cluster with no autoscaler the condition only while work on it will never start.
func (a *Autoscalers) syncFixed(view View) *Health {
	key := client.ObjectKeyFromObject(view.Cluster)
	if !a.Watches(&view.Cluster.RayCluster) || !headRuns(view.Head) {
		a.Stop(key)
		return nil
	}
	health, _ := a.Watch(key, watcherID("", view), view, func() raywatch.Task[View, Health] {
		return newFixedWatch(a.Heads, a.Clock)
	})
	if health.Status == metav1.ConditionFalse || health.Status == "" && namesDemand(view) {
		return &health
	}
	return nil
}

func (w *fixedWatch) Close() {
	if w.gcs != nil {
		w.gcs.Close()
	}
}

func (w *fixedWatch) Step(ctx context.Context, view View) (Health, time.Duration) {
	if !w.delayed {
		w.delayed = true
		return Health{}, fixedDelay
	}
	pause := fixedInterval
	switch err := w.poll(ctx, view); {
	case err == nil:
		w.failures = 0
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
	if waits.verdict.Status == metav1.ConditionFalse || waits.undecided(view, w.clock.Now()) {
		return waits.verdict, pause
	}
	return Health{Status: metav1.ConditionTrue}, pause
}

func (w *fixedWatch) poll(ctx context.Context, view View) (err error) {
	if w.gcs == nil {
		w.gcs, err = w.heads.Head(&view.Cluster.RayCluster, view.Head).GCS(view.GCS)
		if err != nil {
			return err
		}
	}
	return w.demand.poll(ctx, w.gcs, view, w.clock.Now())
}

// Package raycronjob is the RayCronJob controller.
//
// A tick takes three writes: its job is created with a finalizer, the tick is stored in
// lastScheduleTime, and the finalizer is removed. At every moment from the first write on, the job
// or the status shows that the tick has run, so a crash neither repeats it nor loses it.
//
// Whether a tick gets a job is decided in makePlan alone.
package raycronjob

import (
	"context"
	"errors"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

const kindRayCronJob = "RayCronJob"

// longestSleep bounds how late a tick is when the wall clock jumps, which timers do not notice.
// A pass with nothing to do makes no request.
const longestSleep = time.Minute

type reconciler struct {
	client  *apiclient.Client
	watches *cache.Set
	gates   featuregate.Set
}

// Setup adds the controller. clock tells the time; the waits between passes are real.
func Setup(s reconcile.Shared, clock clock.PassiveClock) error {
	s.Clock = clock
	r := &reconciler{client: s.Client, watches: s.Watches, gates: s.Options.Gates}
	// A tick may be waiting for a job that is deleted before it has ended.
	deleted := handler.Funcs{DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue cache.Queue) {
		for _, request := range cache.Owners(e.Object, kindRayCronJob) {
			queue.Add(request)
		}
	}}
	return reconcile.Add(s, r,
		s.Watches.Kind(&apiclient.RayJob{}, handler.EnqueueRequestsFromMapFunc(cronJobsOf)),
		s.Watches.Kind(&apiclient.RayJob{}, deleted),
	)
}

// cronJobsOf finds the RayCronJob that a job matters to. The label serves for a job that has lost its owner.
func cronJobsOf(_ context.Context, object client.Object) []ctrl.Request {
	job := object.(*apiclient.RayJob)
	if !hasFinalizer(job) && !finished(job) && !children.Ownerless(job) {
		return nil
	}
	requests := cache.Owners(job, kindRayCronJob)
	if name := job.Labels[rayv1.LabelCronJob]; name != "" {
		requests = append(requests, ctrl.Request{NamespacedName: children.Key(job, name)})
	}
	return requests
}

// Manages implements reconcile.Controller.
func (*reconciler) Manages(cronJob *apiclient.RayCronJob) bool {
	return cronJob.DeletionTimestamp == nil
}

// Release implements reconcile.Controller. It frees the jobs of a RayCronJob that was deleted before
// it recorded their tick.
func (r *reconciler) Release(ctx context.Context, key client.ObjectKey, _ *apiclient.RayCronJob) error {
	var errs []error
	err := r.eachJob(ctx, key.Namespace, client.MatchingLabels{rayv1.LabelCronJob: key.Name}, func(job *apiclient.RayJob) {
		if hasFinalizer(job) {
			errs = append(errs, removeFinalizer(ctx, r.client, job))
		}
	})
	return errors.Join(append(errs, err)...)
}

// Reconcile implements reconcile.Controller.
func (r *reconciler) Reconcile(ctx context.Context, pass *reconcile.Pass, cronJob *apiclient.RayCronJob) error {
	migrateStatus(&cronJob.RayCronJob)
	seen, err := r.observe(ctx, &cronJob.RayCronJob)
	if err != nil {
		return err
	}
	plan := makePlan(cronJob, seen, r.gates, pass.Now)
	started, stale := apply(ctx, pass, cronJob, plan)
	if stale {
		pass.WakeAt(pass.Now.Add(longestSleep))
		return nil // A watch event follows.
	}
	if !plan.next.IsZero() {
		pass.WakeAt(reconcile.Earliest(plan.next, plan.lapses, pass.Now.Add(longestSleep)))
	}
	return report(ctx, pass, &cronJob.RayCronJob, plan, started)
}

// Package raycronjob is the RayCronJob controller.
//
// A tick takes three writes: its job is created with a finalizer, the tick is stored in
// lastScheduleTime, and the finalizer is removed. At every moment from the first write on, the job
// or the status shows that the tick has run, so a crash neither repeats it nor loses it.
package raycronjob

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// longestSleep bounds how late a tick is when the wall clock jumps, which timers do not notice.
// A pass with nothing to do makes no request.
const longestSleep = time.Minute

type reconciler struct {
	client   *apiclient.Client
	watches  *cache.Set
	events   events.EventRecorder
	clock    clock.PassiveClock
	gates    featuregate.Set
	memories children.Memories
}

// Setup adds the controller. clock tells the time; the waits between passes are real.
func Setup(s reconcile.Shared, clock clock.Clock) error {
	return s.Control(&apiclient.RayCronJob{}, &reconciler{client: s.Client, watches: s.Watches, events: s.Events, clock: clock, gates: s.Options.Gates},
		s.Watches.Kind(&apiclient.RayJob{}, handler.EnqueueRequestsFromMapFunc(scheduleOf)))
}

// scheduleOf finds the RayCronJob that a job matters to. The label serves for a job that has lost its owner.
func scheduleOf(_ context.Context, object client.Object) []ctrl.Request {
	job := object.(*apiclient.RayJob)
	if !held(job) && !finished(job) && !children.Ownerless(job) {
		return nil
	}
	requests := cache.Owners(job, "RayCronJob")
	if name := job.Labels[rayv1.LabelCronJob]; name != "" {
		requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: job.Namespace, Name: name}})
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var object apiclient.RayCronJob
	err := r.client.Get(ctx, request.NamespacedName, &object)
	if apierrors.IsNotFound(err) || (err == nil && object.DeletionTimestamp != nil) {
		r.memories.Forget(request.NamespacedName)
		return ctrl.Result{}, r.releaseOrphans(ctx, request.NamespacedName)
	}
	if err != nil || r.client.Behind(&object) {
		return ctrl.Result{}, err
	}
	if wrote, err := r.takeOver(ctx, &object); wrote {
		return ctrl.Result{}, err
	}
	jobs, strays, orphans, err := r.observe(ctx, &object)
	if err != nil {
		return ctrl.Result{}, err
	}
	p := r.begin(&object)
	plan := makePlan(&object, jobs, p.now)
	if errs := validate.CronJobGates(&object.RayCronJob, r.gates); len(errs) > 0 {
		plan = plan.refused(errs)
	}
	plan.release, plan.adopt = append(plan.release, strays...), orphans
	p.apply(ctx, plan)
	if p.overtaken {
		return ctrl.Result{}, nil
	}
	if err := p.report(ctx, plan); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: min(children.Until(children.Earliest(plan.next, p.memory.Retries.Next()), r.clock.Now()), longestSleep)}, nil
}

func (r *reconciler) begin(object *apiclient.RayCronJob) *pass {
	m := r.memories.Of(object)
	if written, known := m.Written.(*rayv1.RayCronJobStatus); known && len(object.Status.Conditions) == 0 {
		object.Status.ObservedGeneration, object.Status.Conditions = written.ObservedGeneration, written.Conditions
	}
	return &pass{reconciler: r, object: object, memory: m, now: r.clock.Now()}
}

// observe returns the jobs that the object controls, as far as they bear on its plan. Of the others
// with its label, it returns those that are held, and those that a restore left without an owner.
func (r *reconciler) observe(ctx context.Context, object *apiclient.RayCronJob) (jobs, strays []*apiclient.RayJob, orphans []client.Object, err error) {
	cron := &object.RayCronJob
	_, limited := validate.HistoryLimit(cron)
	err = r.eachJob(ctx, cron.Namespace, client.MatchingFields{children.ControllerIndex: string(cron.UID)}, func(job *apiclient.RayJob) {
		if limited || held(job) || !recorded(cron, job) {
			jobs = append(jobs, job)
		}
	})
	if err != nil {
		return nil, nil, nil, err
	}
	err = r.eachJob(ctx, cron.Namespace, client.MatchingLabels{rayv1.LabelCronJob: cron.Name}, func(job *apiclient.RayJob) {
		switch {
		case held(job) && !metav1.IsControlledBy(job, cron):
			strays = append(strays, job)
		case children.Ownerless(job) && fromBeforeRestore(cron, job) && len(orphans) < maxRemovals:
			orphans = append(orphans, job)
		}
	})
	return jobs, strays, orphans, err
}

// fromBeforeRestore reports whether an earlier object of this name made the job. A later one without
// an owner has been set free on purpose.
func fromBeforeRestore(cron *rayv1.RayCronJob, job *apiclient.RayJob) bool {
	return desired.ScheduledBy(cron.Name, &job.RayJob) && desired.TickOf(cron.Name, &job.RayJob).Before(cron.CreationTimestamp.Time)
}

// eachJob visits jobs that share memory with the cache: they must not be changed.
func (r *reconciler) eachJob(ctx context.Context, namespace string, filter client.ListOption, visit func(*apiclient.RayJob)) error {
	return r.watches.Each(ctx, &apiclient.List[apiclient.RayJob, *apiclient.RayJob]{}, func(job client.Object) { visit(job.(*apiclient.RayJob)) },
		client.InNamespace(namespace), filter, client.UnsafeDisableDeepCopy)
}

// releaseOrphans lets go of the jobs of a RayCronJob that was deleted before it recorded their tick.
func (r *reconciler) releaseOrphans(ctx context.Context, key types.NamespacedName) error {
	var errs []error
	err := r.eachJob(ctx, key.Namespace, client.MatchingLabels{rayv1.LabelCronJob: key.Name}, func(job *apiclient.RayJob) {
		if held(job) {
			errs = append(errs, r.release(ctx, job))
		}
	})
	return errors.Join(append(errs, err)...)
}

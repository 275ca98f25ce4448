// Package rayjob is the RayJob controller. It acts through the objects that it creates, and through
// Ray's Jobs API.
package rayjob

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

type reconciler struct {
	client    *apiclient.Client
	heads     *raywatch.Dialer
	events    events.EventRecorder
	clock     clock.PassiveClock
	inquirer  children.Inquirer
	options   desired.Options
	settings  Settings
	followers raywatch.Pool[[]byte, word]
	users     *users
	memories  children.Memories
}

// pass is one reconcile of one job.
type pass struct {
	*reconciler
	facts
	object        *apiclient.RayJob
	clusterObject *apiclient.RayCluster
	memory        *children.Memory
	blocked       []diagnose.Finding
	// recheck is when there is more to observe.
	recheck time.Time
}

// Setup adds the controller.
func Setup(s reconcile.Shared, settings Settings) error {
	r := &reconciler{
		client: s.Client, heads: s.Heads, events: s.Events, clock: clock.RealClock{},
		inquirer: s.Inquirer, options: s.Options, settings: settings, users: newUsers(),
	}
	users := handler.EnqueueRequestsFromMapFunc(r.users.wake)
	return s.Control(&apiclient.RayJob{}, r,
		s.Watches.Children("RayJob", &corev1.Pod{}), s.Watches.Kind(&apiclient.RayCluster{}, users), s.Watches.Kind(&corev1.Pod{}, users), &r.followers)
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var object apiclient.RayJob
	err := r.client.Get(ctx, request.NamespacedName, &object)
	if err == nil && object.Summary != nil && rayv1.ManagedHere(object.Spec.ManagedBy) {
		if now := r.clock.Now(); r.atRest(ctx, &object, now) {
			r.forget(request.NamespacedName)
			return ctrl.Result{RequeueAfter: children.Until(object.Summary.DeleteAt, now)}, nil
		}
		if r.client.Behind(&object) {
			return ctrl.Result{}, nil
		}
		object = apiclient.RayJob{}
		err = r.client.Live.Get(ctx, request.NamespacedName, &object)
	}
	if apierrors.IsNotFound(err) || (err == nil && !rayv1.ManagedHere(object.Spec.ManagedBy)) {
		r.forget(request.NamespacedName)
		return ctrl.Result{}, nil
	}
	if err != nil || r.client.Behind(&object) {
		return ctrl.Result{}, err
	}
	if wrote, err := r.takeOver(ctx, &object); wrote {
		return ctrl.Result{}, err
	}

	p := &pass{reconciler: r, object: &object, memory: r.memories.Of(&object)}
	p.recall()
	if err := p.observe(ctx); err != nil {
		return ctrl.Result{}, err
	}
	plan, err := p.advance(ctx)
	if state := plan.status.JobDeploymentStatus; err == nil && finished(state) && p.job.Status.JobDeploymentStatus != "" && state != p.job.Status.JobDeploymentStatus {
		// The result is stored, so the clean-up need not wait for the watch to show it.
		p.job.Status, p.blocked, p.word = *plan.status, nil, nil
		plan, err = p.advance(ctx)
	}
	if err != nil && !apiclient.Overtaken(err) {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: children.Until(children.Earliest(plan.due, p.recheck, p.memory.Retries.Next()), r.clock.Now())}, nil
}

// advance plans one step, and carries it out.
func (p *pass) advance(ctx context.Context) (plan, error) {
	plan := step(p.facts)
	p.apply(ctx, plan)
	err := p.writeMetadata(ctx, plan)
	if err == nil && !plan.letItGo && !plan.removeSelf {
		err = p.report(ctx, plan)
	}
	return plan, err
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.memories.Forget(key)
	r.users.set(key, "")
	r.followers.Stop(key)
}

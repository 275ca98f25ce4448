// Package raycluster is the RayCluster controller.
package raycluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

type reconciler struct {
	client            *apiclient.Client
	watches           *cache.Set
	events            events.EventRecorder
	clock             clock.PassiveClock
	options           desired.Options
	census            *census
	inquirer          children.Inquirer
	autoscalers       *autoscaler.Autoscalers
	defaultAutoscaler string
	// memories maps a cluster's key to its *memory, which only that cluster's pass touches.
	memories sync.Map
	// servesRoutes is nil until the API server has said whether it has OpenShift's Routes.
	servesRoutes atomic.Pointer[bool]
}

// Setup adds the controller. defaultAutoscaler is the mode of new clusters that choose none.
func Setup(s reconcile.Shared, defaultAutoscaler string) error {
	logs, err := corev1client.NewForConfigAndClient(s.Manager.GetConfig(), s.Manager.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &reconciler{
		client: s.Client, watches: s.Watches, events: s.Events, clock: clock.RealClock{}, options: s.Options, defaultAutoscaler: defaultAutoscaler,
		autoscalers: &autoscaler.Autoscalers{Client: s.Client, Heads: s.Heads, Logs: logs, Events: s.Events, Clock: clock.RealClock{}},
		inquirer:    s.Inquirer,
		census:      &census{clusters: map[types.NamespacedName]*roll{}},
	}
	return s.Control(&apiclient.RayCluster{}, r,
		s.Watches.Kind(&corev1.Pod{}, r.census.handler()), s.Watches.Children(kindRayCluster, &corev1.Pod{}), r.autoscalers)
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var object apiclient.RayCluster
	err := r.client.Get(ctx, request.NamespacedName, &object)
	if apierrors.IsNotFound(err) || (err == nil && (done(&object) || !rayv1.ManagedHere(object.Spec.ManagedBy))) {
		r.memories.Delete(request.NamespacedName)
		r.census.forget(request.NamespacedName)
		r.autoscalers.Stop(request.NamespacedName)
		return ctrl.Result{}, nil
	}
	if err != nil || r.client.Behind(&object) {
		return ctrl.Result{}, err
	}
	if err := r.watches.Await(ctx, &corev1.Pod{}, object.Namespace); err != nil {
		return ctrl.Result{}, fmt.Errorf("watching Pods: %w", err)
	}
	if object.DeletionTimestamp != nil {
		r.autoscalers.Stop(request.NamespacedName)
		p := r.begin(request.NamespacedName, &object)
		err := p.finalize(ctx, p.observe())
		return ctrl.Result{RequeueAfter: children.Until(children.Earliest(p.due, p.memory.retries.Next()), r.clock.Now())}, err
	}
	if wrote, err := r.takeOver(ctx, &object); wrote {
		return ctrl.Result{}, err
	}
	if wrote, err := r.takeDefaultAutoscaler(ctx, &object); wrote {
		return ctrl.Result{}, err
	}
	p := r.begin(request.NamespacedName, &object)
	seen := p.observe()
	plan := makePlan(p.cluster, seen, p.now)
	if plan.trustsAbsence {
		if missed, err := p.missesPods(ctx, seen); err != nil {
			return ctrl.Result{}, err
		} else if missed {
			return ctrl.Result{RequeueAfter: watchPatience}, nil // The watch's event comes sooner.
		}
	}
	p.apply(ctx, plan, seen)
	if err := p.auditUnseen(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if err := p.report(ctx, plan); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: children.Until(children.Earliest(p.due, plan.due, p.memory.retries.Next()), r.clock.Now())}, nil
}

func (r *reconciler) begin(key types.NamespacedName, object *apiclient.RayCluster) *pass {
	entry, known := r.memories.Load(key)
	if !known {
		entry = &memory{}
		r.memories.Store(key, entry)
	}
	p := &pass{reconciler: r, object: object, cluster: &object.RayCluster, memory: entry.(*memory), now: r.clock.Now()}
	if rayspec.Autoscaled(&object.Spec) {
		p.deferredMode = followRunningMode(p.cluster, r.census.head(key, object.UID))
	}
	p.memory.refresh(object, r.options, p.now)
	p.inherit()
	p.options = r.options
	p.options.SpecHash = p.memory.hash
	return p
}

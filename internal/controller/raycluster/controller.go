// Package raycluster is the RayCluster controller. Each of its features is a package below it.
package raycluster

import (
	"context"
	"fmt"
	"slices"

	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/autoscaling"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/disruption"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/expose"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/idle"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/netpolicy"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/podgroup"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/sidecarrbac"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/storage"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/tls"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/token"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// newFeatures lists what a cluster has besides its Pods. They run in this order, before any Pod is created.
func (c *controller) newFeatures() []feature.Feature {
	return []feature.Feature{
		expose.Services{},
		&c.dashboards,
		&sidecarrbac.Feature{},
		&storage.Feature{},
		&token.Feature{},
		&tls.Feature{},
		netpolicy.Feature{},
		&podgroup.Feature{},
	}
}

// controller is what all clusters share.
type controller struct {
	reconcile.Shared
	defaultAutoscaler string
	tracker           pods.Tracker
	dashboards        expose.Dashboard
	autoscalers       *autoscaler.Autoscalers
	activity          activity.Watchers
	nodes             disruption.Nodes
}

// Setup adds the controller. defaultAutoscaler is the mode of new clusters that choose none.
func Setup(s reconcile.Shared, defaultAutoscaler string) error {
	logs, err := corev1client.NewForConfigAndClient(s.Manager.GetConfig(), s.Manager.GetHTTPClient())
	if err != nil {
		return err
	}
	reviews, err := authorizationclient.NewForConfigAndClient(s.Manager.GetConfig(), s.Manager.GetHTTPClient())
	if err != nil {
		return err
	}
	c := &controller{Shared: s, defaultAutoscaler: defaultAutoscaler}
	c.autoscalers = &autoscaler.Autoscalers{
		Client: s.Client, Heads: s.Heads, LastCopies: s.LastCopies, Logs: logs, Events: s.Events, Clock: clock.RealClock{},
	}
	podEvents := s.Watches.Kind(&corev1.Pod{}, c.tracker.Handler())
	c.activity.Heads, c.activity.LastCopies = s.Heads, s.LastCopies
	c.nodes = disruption.Nodes{Watches: s.Watches, Rights: permissions.NewOptional(reviews, rbac.Nodes)}
	return reconcile.Add(s, c,
		podEvents, s.Watches.Children(kind, &corev1.Pod{}, &corev1.Node{}), c.autoscalers, &c.activity,
		c.nodes.Events(c.tracker.ClustersOn), s.Watches.OnceRead(&apiclient.RayJob{}, activity.RayJobEvents()),
	)
}

// Manages implements reconcile.Controller. A cluster that is being deleted needs passes only for its keys in Redis.
func (c *controller) Manages(object *apiclient.RayCluster) bool {
	return rayv1.ManagedHere(object.Spec.ManagedBy) &&
		(object.DeletionTimestamp == nil || slices.Contains(object.Finalizers, rayv1.FinalizerRedisCleanup))
}

// Release implements reconcile.Controller.
func (c *controller) Release(_ context.Context, key client.ObjectKey, _ *apiclient.RayCluster) error {
	c.tracker.Forget(key)
	c.autoscalers.Stop(key)
	c.activity.Stop(key)
	return nil
}

// Reconcile implements reconcile.Controller.
func (c *controller) Reconcile(ctx context.Context, skeleton *reconcile.Pass, object *apiclient.RayCluster) error {
	if err := c.awaitPods(ctx, object); err != nil {
		return err
	}
	if wrote, err := c.writeDefaultAutoscaler(ctx, object); wrote {
		return err
	}
	state := reconcile.State(skeleton, c.newState)
	pass := &feature.Pass{Pass: skeleton, Object: object}
	seen := state.observe(object, c.Options, pass.Now)
	if object.DeletionTimestamp != nil {
		c.autoscalers.Stop(client.ObjectKeyFromObject(object))
		c.activity.Stop(client.ObjectKeyFromObject(object))
		return state.finalize(ctx, pass, seen)
	}
	if err := c.observeChanges(ctx, pass, state, &seen); err != nil {
		return err
	}

	if wrote, err := idle.Wake(ctx, pass, seen.changes.RayJobs); wrote {
		return err
	}
	plan := pods.MakePlan(seen.Observed)
	if plan.TrustsAbsence {
		if confirmed, err := pods.ConfirmAbsence(ctx, pass, seen.Observed); !confirmed {
			pass.WakeAt(pass.Now.Add(pods.WatchPatience)) // The watch's event comes sooner.
			return err
		}
	}
	done := state.apply(ctx, pass, seen, plan)
	if err := state.pods.CheckUnseen(ctx, pass); err != nil {
		return err
	}

	// The status counts the Pods that this pass has just created and deleted.
	seen.Observed = state.pods.Observe(seen.Cluster, seen.Refusal)
	seen.Moves = seen.changes.plan.Moves
	done.cause = state.pods.Explain(ctx, pass, seen.Observed, plan.Phase)
	done.autoscaler = c.syncAutoscaler(object, seen, done)
	return state.report(ctx, pass, seen, done)
}

// awaitPods returns once the tracker has seen every Pod of the cluster's namespace.
func (c *controller) awaitPods(ctx context.Context, object *apiclient.RayCluster) error {
	if err := c.Watches.Await(ctx, &corev1.Pod{}, object.Namespace); err != nil {
		return fmt.Errorf("watching Pods: %w", err)
	}
	return nil
}

// writeDefaultAutoscaler ends the pass if it writes: a watch event starts the next.
func (c *controller) writeDefaultAutoscaler(ctx context.Context, object *apiclient.RayCluster) (wrote bool, err error) {
	if c.defaultAutoscaler != rayv1.AutoscalerNative || object.DeletionTimestamp != nil ||
		!autoscaling.TakesNativeDefault(&object.RayCluster) || c.tracker.Head(object) != nil {
		return false, nil
	}
	err = c.Client.PatchFields(ctx, object, apiclient.Annotation(object, rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative))
	if apiclient.IgnoreOvertaken(err) != nil {
		return true, fmt.Errorf("recording the default autoscaler: %w", err)
	}
	return true, nil
}

// syncAutoscaler returns the content of AutoscalerReady, or nil if the cluster is not to have that condition.
func (c *controller) syncAutoscaler(object *apiclient.RayCluster, seen observed, done outcome) *autoscaler.Health {
	if done.phase != pods.Running {
		c.autoscalers.Stop(client.ObjectKeyFromObject(object))
		return autoscaling.Paused(seen.RayCluster)
	}
	// The watcher gets a copy of its own, since storing the status changes this one's version.
	view := autoscaler.View{Cluster: new(*object), Head: seen.Pods.Head(), SpecHash: seen.Options.SpecHash, Refused: done.RefusedGroups}
	if view.Head != nil && c.autoscalers.Watches(seen.RayCluster) {
		autoscaling.AddWorkers(&view, seen.Cluster, seen.Moves)
	}
	return autoscaling.Combine(c.autoscalers.Sync(view), done.features, seen.nextAutoscaler)
}

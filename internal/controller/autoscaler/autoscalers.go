package autoscaler

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// Autoscalers runs a watcher for each autoscaled cluster. It is a source of events for the
// RayCluster controller.
type Autoscalers struct {
	raywatch.Pool[View, Health]
	Client     *apiclient.Client
	Heads      *raywatch.Dialer
	LastCopies *lastcopy.Gate
	Logs       corev1client.PodsGetter
	Events     events.EventRecorder
	Clock      clock.PassiveClock

	hugePlan sync.Mutex
}

// Sync hands a cluster's watcher the latest view, and returns the autoscaler's health at once. The result is
// nil if the cluster should have no condition, and has no Status while the watcher has no verdict yet.
func (a *Autoscalers) Sync(view View) *Health {
	key, mode := client.ObjectKeyFromObject(view.Cluster), rayspec.AutoscalerMode(&view.Cluster.RayCluster)
	if f := staticFault(view, mode); f != nil {
		a.Stop(key)
		return new(Failing(*f))
	}
	if mode == "" {
		return a.syncFixed(view)
	}
	health, _ := a.Watch(key, watcherID(mode, view), view, func() raywatch.Task[View, Health] {
		if mode == rayv1.AutoscalerNative {
			return a.newNative()
		}
		return newSidecarWatch(a.Client, a.Heads, a.Logs, a.Clock)
	})
	return &health
}

// watcherID changes whenever Ray restarts in the head, so that each run gets a new watcher.
func watcherID(mode string, view View) string {
	return fmt.Sprint(mode, view.Head.UID, diagnose.Restarts(view.Head), view.GCS)
}

// staticFault returns what the manifest and the head Pod alone show to be wrong, or nil.
func staticFault(view View, mode string) *diagnose.Finding {
	cluster, head := &view.Cluster.RayCluster, view.Head
	if mode == rayv1.AutoscalerNative {
		if note := validate.NativeObstacle(cluster); note != nil {
			message := note.Field + ": " + diagnose.Quote(note.Message)
			return &diagnose.Finding{Reason: rayv1.ReasonNativeUnsupported, Message: message}
		}
	}
	if head != nil && head.DeletionTimestamp == nil {
		if f := headFault(head, mode); f != nil {
			return f
		}
	}
	if mode != "" && !diagnose.Reachable(head) {
		return &diagnose.Finding{Reason: rayv1.ReasonAutoscalerStarting, Message: "waiting for Ray to run in the head Pod"}
	}
	return nil
}

// headFault returns a mismatch between the head and the wanted mode, or a fault of its sidecar's container, or nil.
func headFault(head *corev1.Pod, mode string) *diagnose.Finding {
	outdated := func(what string) *diagnose.Finding {
		return new(because(rayv1.ReasonHeadOutdated, what, "To apply the change, "+replaceHead(head)))
	}
	switch has := ModeOf(head); {
	case mode != "" && has == "":
		return outdated("the head was started before autoscaling was turned on, so nothing scales the cluster")
	case mode == "" && has == rayv1.AutoscalerSidecar:
		return outdated("autoscaling is turned off, but the head's sidecar still scales the cluster")
	case mode != rayv1.AutoscalerSidecar:
		return nil
	}
	status := diagnose.Container(head, rayv1.AutoscalerContainer)
	if status == nil {
		return nil
	}
	f := diagnose.ContainerFault(head, status)
	switch {
	case f == nil:
	case f.Reason == rayv1.ReasonOutOfMemory:
		f.Fix = "Raise the memory limit in autoscalerOptions.resources, then " + replaceHead(head)
	case f.Reason == rayv1.ReasonImagePullFailed:
		f.Fix = "Correct autoscalerOptions.image, then " + replaceHead(head)
	}
	return f
}

func replaceHead(head *corev1.Pod) string {
	return raywatch.ReplaceHead(client.ObjectKeyFromObject(head))
}

// Watches reports whether Sync needs a full view of the cluster, and not only its head. It does for an
// autoscaled cluster, and for a job's cluster whose GCS the operator can expect to reach.
func (a *Autoscalers) Watches(c *rayv1.RayCluster) bool {
	ofJob := c.Labels[rayv1.LabelOriginKind] == "RayJob"
	return rayspec.Autoscaled(&c.Spec) || ofJob && !a.Heads.Proxy && c.Spec.NetworkPolicy == nil
}

// syncFixed is Sync for a cluster with no autoscaler, which has the condition only while it has work that
// will never start.
func (a *Autoscalers) syncFixed(view View) *Health {
	key := client.ObjectKeyFromObject(view.Cluster)
	if !a.Watches(&view.Cluster.RayCluster) || !diagnose.Reachable(view.Head) {
		a.Stop(key)
		return nil
	}
	health, _ := a.Watch(key, watcherID("", view), view, func() raywatch.Task[View, Health] {
		return newFixedWatch(a.Heads, a.Clock)
	})
	if health.Status == metav1.ConditionFalse || health.Status == "" && conditionIsAboutDemand(view) {
		return &health
	}
	return nil
}

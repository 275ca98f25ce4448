package raycluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// takeDefaultAutoscaler writes the operator's default on a new cluster, so that a later change of
// the default leaves it alone. If it writes, the next pass goes on.
func (r *reconciler) takeDefaultAutoscaler(ctx context.Context, c *apiclient.RayCluster) (wrote bool, err error) {
	if r.defaultAutoscaler != rayv1.AutoscalerNative || c.Status.ObservedGeneration > 0 || len(c.Status.Conditions) > 0 ||
		r.census.head(client.ObjectKeyFromObject(c), c.UID) != nil || !autoscaler.SuitsNativeDefault(&c.RayCluster) {
		return false, nil
	}
	if err := r.client.PatchFields(ctx, c, apiclient.Annotation(c, rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative)); err != nil && !apiclient.Overtaken(err) {
		return true, fmt.Errorf("recording the default autoscaler: %w", err)
	}
	return true, nil
}

// followRunningMode makes this pass's copy of the cluster ask for the autoscaler that its head was
// started with. It returns the mode that has to wait for the next head, if any.
func followRunningMode(c *rayv1.RayCluster, head *corev1.Pod) (deferred string) {
	chosen, wanted := c.Annotations[rayv1.AnnotationAutoscaler], rayspec.AutoscalerMode(c)
	// A value that is neither stays, so that validation names it.
	if head == nil || wanted == "" || (chosen != "" && chosen != wanted) {
		return ""
	}
	if has := autoscaler.ModeOf(head); has != "" && has != wanted {
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, rayv1.AnnotationAutoscaler, has)
		return wanted
	}
	return ""
}

// syncAutoscaler returns the content of AutoscalerReady, or nil if the cluster is not to have that condition.
func (p *pass) syncAutoscaler(phase phase, seen observed) *autoscaler.Health {
	if phase != running {
		p.autoscalers.Stop(client.ObjectKeyFromObject(p.cluster))
		if !rayspec.Autoscaled(&p.cluster.Spec) {
			return nil
		}
		return &autoscaler.Health{Status: metav1.ConditionFalse, Finding: diagnose.Finding{
			Reason: rayv1.ReasonAutoscalerPaused, Message: "no worker is added or removed for demand now: the Ready condition says why",
		}}
	}
	health := p.autoscalers.Sync(p.view(seen))
	switch {
	case health == nil:
	case p.rbacFailure != nil:
		health = &autoscaler.Health{Status: metav1.ConditionFalse, Finding: *p.rbacFailure}
	case p.resizeRefusal != nil && health.Status != metav1.ConditionFalse:
		health = &autoscaler.Health{Status: metav1.ConditionFalse, Finding: *p.resizeRefusal}
	case p.deferredMode != "" && health.Status == metav1.ConditionTrue:
		health.Message += fmt.Sprintf("; the %s autoscaler takes over with the next head Pod", p.deferredMode)
	}
	return health
}

func (p *pass) view(seen observed) autoscaler.View {
	// The watcher gets a copy of its own, since storing the status changes this one's version.
	view := autoscaler.View{Cluster: new(*p.object), Head: seen.head(), SpecHash: seen.hash, Refused: p.refusedGroups}
	if view.Head == nil || !p.autoscalers.Watches(p.cluster) {
		return view
	}
	view.GCS = net.JoinHostPort(view.Head.Status.PodIP, strconv.Itoa(int(desired.GCSPort(seen.asStarted(p.cluster)))))
	view.Replicas, view.Named = map[string][][]*corev1.Pod{}, map[string]bool{}
	for i := range p.cluster.Spec.WorkerGroupSpecs {
		group := &p.cluster.Spec.WorkerGroupSpecs[i]
		named, hosts := sets.New(group.ScaleStrategy.WorkersToDelete...), int(rayspec.Hosts(group))
		for _, r := range replicasOf(seen.groups[group.GroupName], hosts) {
			for _, pod := range r {
				if named.Has(pod.Name) && !terminating(pod) {
					view.Named[pod.Name] = true
				}
			}
			if len(r) == hosts && !r.has(func(pod *corev1.Pod) bool { return named.Has(pod.Name) || terminating(pod) || owed(pod) }) {
				view.Replicas[group.GroupName] = append(view.Replicas[group.GroupName], slices.Clone(r))
			}
		}
	}
	return view
}

func setAutoscalerCondition(conditions diagnose.Conditions, health *autoscaler.Health) {
	const kind = rayv1.ConditionAutoscalerReady
	switch old := meta.FindStatusCondition(*conditions.List, kind); {
	case health == nil:
		conditions.Show(kind, false, nil)
	case health.Status != "":
		conditions.SetStatus(kind, health.Status, health.Reason, health.String())
	case old != nil && old.Reason != rayv1.ReasonAutoscalerStarting && old.Reason != rayv1.ReasonAutoscalerPaused:
		// A watcher that has just begun, as after a restart of the operator, knows no better.
		old.ObservedGeneration = conditions.Generation
	default:
		conditions.Set(kind, false, rayv1.ReasonAutoscalerStarting, "waiting for the autoscaler's first report.")
	}
}

// autoscalerNews returns a fault of the autoscaler that the stored status does not show.
func autoscalerNews(old *rayv1.RayClusterStatus, health *autoscaler.Health) *diagnose.Finding {
	quiet := []string{"", rayv1.ReasonAutoscalerStarting, rayv1.ReasonAutoscalerPaused, rayv1.ReasonGroupBackedOff}
	if health == nil || health.Status == metav1.ConditionTrue || slices.Contains(quiet, health.Reason) {
		return nil
	}
	if was := meta.FindStatusCondition(old.Conditions, rayv1.ConditionAutoscalerReady); was != nil && was.Reason == health.Reason {
		return nil
	}
	return &health.Finding
}

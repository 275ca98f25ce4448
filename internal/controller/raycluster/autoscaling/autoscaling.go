// Package autoscaling joins a RayCluster to its autoscaler: it chooses the mode, hands the watcher a
// view of the cluster, and turns the watcher's answer into the condition AutoscalerReady.
package autoscaling

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// TakesNativeDefault reports whether --default-autoscaler=native is to be written on a cluster. Only
// a new one gets it, so that a later change of the default leaves clusters alone.
func TakesNativeDefault(c *rayv1.RayCluster) bool {
	return c.Status.ObservedGeneration <= 0 && len(c.Status.Conditions) == 0 && autoscaler.SuitsNativeDefault(c)
}

// FollowHead makes a pass's copy of the cluster ask for the autoscaler that its head, which may be
// nil, was started with. It returns the mode that has to wait for the next head, if any.
func FollowHead(c *rayv1.RayCluster, head *corev1.Pod) (next string) {
	chosen, wanted := c.Annotations[rayv1.AnnotationAutoscaler], rayspec.AutoscalerMode(c)
	// A value that names neither autoscaler stays, so that validation refuses it.
	if head == nil || wanted == "" || (chosen != "" && chosen != wanted) {
		return ""
	}
	if has := autoscaler.ModeOf(head); has != "" && has != wanted {
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, rayv1.AnnotationAutoscaler, has)
		return wanted
	}
	return ""
}

// AddWorkers adds to a view what a watcher needs beyond the head. It leaves out the workers that are draining, and those
// that have come to replace others, so that a group seems to keep its size while its workers are replaced.
func AddWorkers(view *autoscaler.View, c feature.Cluster, moves pods.Moves) {
	view.GCS = net.JoinHostPort(view.Head.Status.PodIP, strconv.Itoa(int(desired.GCSPort(c.AsStarted()))))
	view.Replicas, view.Named = map[string][][]*corev1.Pod{}, map[string]bool{}
	for i := range c.Spec.WorkerGroupSpecs {
		group := &c.Spec.WorkerGroupSpecs[i]
		named, hosts := sets.New(group.ScaleStrategy.WorkersToDelete...), int(rayspec.Hosts(group))
		for _, pod := range c.Pods[group.GroupName] {
			if named.Has(pod.Name) && !raypod.Terminating(pod) {
				view.Named[pod.Name] = true
			}
		}
		unusable := func(pod *corev1.Pod) bool {
			return named.Has(pod.Name) || raypod.Terminating(pod) || raypod.Reserved(pod) || moves.Leaving[pod.Name] >= pods.Draining
		}
		for _, replica := range pods.Replicas(c.Pods[group.GroupName], hosts) {
			// A replica that is being rolled may have been made under another numOfHosts.
			whole := len(replica) == hosts || moves.Stage(replica) == pods.Outgoing
			if whole && !slices.ContainsFunc(replica, unusable) {
				view.Replicas[group.GroupName] = append(view.Replicas[group.GroupName], slices.Clone(replica))
			}
		}
		replicas := view.Replicas[group.GroupName]
		if surplus := min(len(replicas)-int(rayspec.Replicas(group)), moves.Surge[group.GroupName]); surplus > 0 {
			slices.SortStableFunc(replicas, func(a, b []*corev1.Pod) int {
				return a[0].CreationTimestamp.Compare(b[0].CreationTimestamp.Time)
			})
			view.Replicas[group.GroupName] = replicas[:len(replicas)-surplus]
		}
	}
}

// Paused is the health of a cluster whose Pods are not being kept, as during a suspension. It is nil
// without an autoscaler.
func Paused(c *rayv1.RayCluster) *autoscaler.Health {
	if !rayspec.Autoscaled(&c.Spec) {
		return nil
	}
	return new(autoscaler.Failing(diagnose.Finding{
		Reason:  rayv1.ReasonAutoscalerPaused,
		Message: "no worker is added or removed for demand now: the Ready condition says why",
	}))
}

// Combine adds to the watcher's health, which may be nil, what the features found, and the mode that waits.
func Combine(health *autoscaler.Health, results []feature.Result, next string) *autoscaler.Health {
	var fault, limit *diagnose.Finding
	for _, result := range results {
		fault, limit = cmp.Or(fault, result.AutoscalerFault), cmp.Or(limit, result.AutoscalerLimit)
	}
	switch {
	case health == nil:
	case fault != nil:
		return new(autoscaler.Failing(*fault))
	case limit != nil && health.Status != metav1.ConditionFalse:
		return new(autoscaler.Failing(*limit))
	case next != "" && health.Status == metav1.ConditionTrue:
		health.Message += fmt.Sprintf("; the %s autoscaler takes over with the next head Pod", next)
	}
	return health
}

// Show writes AutoscalerReady, or for nil removes it.
func Show(conditions diagnose.Conditions, health *autoscaler.Health) {
	const kind = rayv1.ConditionAutoscalerReady
	switch old := meta.FindStatusCondition(*conditions.List, kind); {
	case health == nil:
		conditions.Show(kind, false, nil)
	case health.Status != "":
		conditions.SetStatus(kind, health.Status, health.Reason, health.String())
	case old != nil && old.Reason != rayv1.ReasonAutoscalerStarting && old.Reason != rayv1.ReasonAutoscalerPaused:
		// The watcher has no verdict yet, as after a restart of the operator, so the stored one stands.
		old.ObservedGeneration = conditions.Generation
	default:
		conditions.Set(kind, false, rayv1.ReasonAutoscalerStarting, "waiting for the autoscaler's first report.")
	}
}

// NewFault returns a fault of the autoscaler that the old conditions do not show, or nil.
func NewFault(old []metav1.Condition, health *autoscaler.Health) *diagnose.Finding {
	harmless := []string{"", rayv1.ReasonAutoscalerStarting, rayv1.ReasonAutoscalerPaused, rayv1.ReasonGroupBackedOff}
	if health == nil || health.Status == metav1.ConditionTrue || slices.Contains(harmless, health.Reason) {
		return nil
	}
	if was := meta.FindStatusCondition(old, rayv1.ConditionAutoscalerReady); was != nil && was.Reason == health.Reason {
		return nil
	}
	return &health.Finding
}

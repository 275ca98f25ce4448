// Package disruption keeps a cluster's busy Pods from being evicted. A PodDisruptionBudget selects by a label, and the
// label follows the work. Package rollout moves the workers off a cordoned node.
package disruption

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rollout"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// interval is the pause between two looks at Ray, and so how long a worker that has just become busy may go uncovered.
const interval = time.Second

// Question returns what a plan needs to know from Ray.
func Question(c *rayv1.RayCluster) activity.Question {
	if !rayspec.Protected(c.Annotations) {
		return activity.Question{}
	}
	return activity.Question{Nodes: true, Drivers: true, Interval: interval}
}

// plan lists the Pods whose label is wrong.
type plan struct {
	cover, uncover []*corev1.Pod
	// expired holds the Pods that are uncovered only because their node has been cordoned for the drain timeout.
	expired []*corev1.Pod
	// due is when the next of those timeouts passes.
	due time.Time
}

func covered(pod *corev1.Pod) bool { return pod.Labels[rayv1.LabelBusy] == "true" }

// makePlan is pure.
func makePlan(seen rollout.Observed) (p plan) {
	protected := rayspec.Protected(seen.Annotations)
	for group, members := range seen.Pods {
		hosts := 1
		if spec := rayspec.Group(&seen.Spec, group); spec != nil {
			hosts = int(rayspec.Hosts(spec))
		}
		// The eviction of one host would take its whole replica.
		for _, r := range pods.Replicas(members, hosts) {
			holdsWork := protected && holdsWork(seen, r)
			for _, pod := range r {
				p.planPod(seen, pod, holdsWork)
			}
		}
	}
	return p
}

// holdsWork goes by the label while Ray does not say, so a silent head changes nothing.
func holdsWork(seen rollout.Observed, r pods.Replica) bool {
	switch isHead := raypod.IsHead(r[0]); {
	case !r.Has(diagnose.RayRuns):
		return false
	case isHead && len(seen.Begun()) > 0:
		return true
	case isHead && seen.Work != nil:
		return len(seen.Work.Running) > 0
	case !isHead && seen.Nodes != nil:
		return seen.LoadOf(r) > activity.Idle
	default:
		return r.Has(covered)
	}
}

func (p *plan) planPod(seen rollout.Observed, pod *corev1.Pod, holdsWork bool) {
	if raypod.Reserved(pod) || raypod.Terminating(pod) {
		return
	}
	var expired bool
	if since := seen.Record.CordonedSince(pod); holdsWork && !since.IsZero() {
		deadline := since.Add(rayspec.DrainTimeout(seen.Annotations))
		expired = !seen.Now.Before(deadline)
		if !expired {
			p.due = reconcile.Earliest(p.due, deadline)
		}
	}
	switch {
	case covered(pod) && expired:
		p.expired = append(p.expired, pod)
	case covered(pod) && !holdsWork:
		p.uncover = append(p.uncover, pod)
	case !covered(pod) && holdsWork && !expired:
		p.cover = append(p.cover, pod)
	}
}

// explain returns the content of the condition Protected. refusal is that of a write, and unreadable that of Nodes.
func explain(seen rollout.Observed, refusal, unreadable *diagnose.Finding) (f diagnose.Finding, works bool) {
	if refusal != nil {
		return *refusal, false
	}
	if seen.NodesFault != nil {
		return seen.NodesFault.About("the PodDisruptionBudget does not follow the workers' work"), false
	}
	if seen.WorkFault != nil {
		return seen.WorkFault.About("the head is protected only for RayJobs"), false
	}
	if unreadable != nil {
		return *unreadable, false
	}
	f = diagnose.Finding{Reason: rayv1.ReasonBusyPodsCovered, Message: "busy workers cannot be evicted, nor can the head while a job runs"}
	var cordons []string
	for _, node := range slices.Sorted(maps.Keys(seen.Record.Cordoned)) {
		deadline := time.Unix(seen.Record.Cordoned[node], 0).Add(rayspec.DrainTimeout(seen.Annotations))
		cordons = append(cordons, fmt.Sprintf("%s until %s", node, diagnose.Time(deadline)))
	}
	if len(cordons) > 0 {
		f.Message += "; on cordoned nodes that holds only for " + rayv1.AnnotationDrainTimeout + ": " + diagnose.Some(cordons)
	}
	return f, true
}

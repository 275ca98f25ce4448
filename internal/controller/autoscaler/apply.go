package autoscaler

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// The reasons of the native autoscaler's events.
const (
	eventScaledUp   = "ScaledUp"
	eventScaledDown = "ScaledDown"
	eventRestored   = "ReplicasRestored"
)

// specEdit is one write to a cluster's spec, and the events that follow it.
type specEdit struct {
	changes []apiclient.Change
	events  []event
}

type event struct{ reason, text string }

// apply drains the replicas that are to go, and then records the decision in the spec. The RayCluster
// controller creates and deletes the Pods. It returns a finding if the spec cannot be written.
func (n *native) apply(ctx context.Context, view View, in planner.Input, decision planner.Decision) *diagnose.Finding {
	changes := map[string]planner.Change{}
	for _, change := range decision.Changes {
		changes[change.Group] = change
	}
	var e specEdit
	var applied []planner.Change
	for i, group := range in.Groups {
		change := changes[group.Name]
		change.Remove = slices.DeleteFunc(change.Remove, func(r planner.Removal) bool {
			return !n.drain(ctx, view, group, r)
		})
		e.addGroup(view, i, group, change)
		applied = append(applied, change)
	}
	if len(e.changes) == 0 {
		return nil
	}
	// Drained nodes are dead already, so the write must not be cancelled with the round. It gets a timeout of
	// its own.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	generation, err := n.client.PatchSpec(ctx, view.Cluster, e.changes...)
	if err != nil {
		return n.explainWrite(ctx, view, err)
	}
	n.generation = generation
	n.meter.Applied(view.Cluster.UID, applied)
	for _, event := range e.events {
		reconcile.Announce(ctx, n.events, view.Cluster, corev1.EventTypeNormal, event.reason, event.text)
	}
	return nil
}

// explainWrite returns the finding for a failed write, or nil if it only lost a race with an edit.
func (n *native) explainWrite(ctx context.Context, view View, cause error) *diagnose.Finding {
	if apierrors.IsInvalid(cause) {
		var live apiclient.RayCluster
		err := n.client.Live.Get(ctx, client.ObjectKeyFromObject(view.Cluster), &live)
		if err == nil && live.Generation > view.Cluster.Generation {
			n.generation = live.Generation
			return nil
		}
	}
	return new(diagnose.Refusal("cannot record a scaling decision in the spec", cause))
}

// drain asks Ray to drain every node of a replica, and reports whether it accepted for all.
func (n *native) drain(ctx context.Context, view View, group planner.Group, removal planner.Removal) bool {
	replica := group.Replicas[removal.Replica]
	var pods []string
	for _, node := range replica.Nodes {
		pods = append(pods, node.Pod)
	}
	// A drained node takes its logs with it. The next round plans the same removal again.
	if len(pods) > 0 && !n.lastCopies.BeforeDrain(ctx, view.Cluster, pods...) {
		return false
	}
	for _, node := range replica.Nodes {
		accepted, refusal, err := n.gcs.Drain(ctx, node.ID, removal.Preempt, removal.Why)
		if err != nil || !accepted {
			log.FromContext(ctx).V(1).Info("Ray keeps a worker", "pod", node.Pod, "refusal", refusal, "error", err)
			return false
		}
		// The index holds for the view too: only replicas that exist have nodes, and those come first.
		for _, pod := range view.Replicas[group.Name][removal.Replica] {
			if pod.Name == node.Pod {
				n.input.drained[pod.UID] = true
			}
		}
	}
	if replica.State == planner.Stuck {
		n.input.groups[group.Name].replicasRemoved = true
	}
	return true
}

// addGroup adds one group's change to the edit. It counts from the workers that exist and not from the spec's
// replicas, since a tool that applies an old value there cannot know which workers are busy.
func (e *specEdit) addGroup(view View, index int, group planner.Group, change planner.Change) {
	spec, path := &view.Cluster.Spec.WorkerGroupSpecs[index], fmt.Sprintf("/spec/workerGroupSpecs/%d/", index)
	was, want := int(ptr.Deref(spec.Replicas, 0)), len(group.Replicas)+change.Add-len(change.Remove)
	if want != was {
		e.changes = append(e.changes, apiclient.Change{Path: path + "replicas", Value: want})
	}
	switch {
	case change.Add > 0:
		e.addEvent(eventScaledUp, "added %d to %s: %s", change.Add, group.Name, change.Why)
	case want > was && want == group.Min:
		e.addEvent(eventScaledUp, "added %d to %s: minReplicas is %d", want-was, group.Name, group.Min)
	case want > was:
		e.addEvent(eventRestored, "set replicas of %s from %d back to %d: workers go only when Ray agrees", group.Name, was, want)
	}
	// Names whose Pods are gone are dropped from the list.
	names := slices.DeleteFunc(slices.Clone(spec.ScaleStrategy.WorkersToDelete), func(name string) bool { return !view.Named[name] })
	removed := map[string]int{}
	for _, removal := range change.Remove {
		names = append(names, group.Replicas[removal.Replica].Pods...)
		removed[removal.Why]++
	}
	if !slices.Equal(names, spec.ScaleStrategy.WorkersToDelete) {
		strategy := rayv1.ScaleStrategy{WorkersToDelete: names}
		e.changes = append(e.changes, apiclient.Change{Path: path + "scaleStrategy", Value: strategy})
	}
	for _, why := range slices.Sorted(maps.Keys(removed)) {
		e.addEvent(eventScaledDown, "removed %d from %s: %s", removed[why], group.Name, why)
	}
}

func (e *specEdit) addEvent(reason, format string, args ...any) {
	e.events = append(e.events, event{reason, fmt.Sprintf(format, args...)})
}

func (n *native) announceBackOffs(ctx context.Context, view View, backOffs []backOffStatus) {
	for _, b := range backOffs {
		if b.isNew {
			reconcile.Announce(ctx, n.events, view.Cluster, corev1.EventTypeWarning, rayv1.ReasonGroupBackedOff,
				fmt.Sprintf("backed off %s, and its work goes to another group if one fits: %s", b.group, b.cause))
		}
	}
}

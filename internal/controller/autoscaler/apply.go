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
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// The reasons of the native autoscaler's events.
const (
	eventScaledUp   = "ScaledUp"
	eventScaledDown = "ScaledDown"
	eventRestored   = "ReplicasRestored"
)

// edit is one write to a cluster's spec, and the events that follow it.
type edit struct {
	changes []apiclient.Change
	notes   []note
}

type note struct{ reason, text string }

// apply drains, and then records the decision in the spec. The RayCluster controller does the rest.
func (n *native) apply(ctx context.Context, view View, in planner.Input, decision planner.Decision) *diagnose.Finding {
	changes := map[string]planner.Change{}
	for _, change := range decision.Changes {
		changes[change.Group] = change
	}
	var e edit
	var made []planner.Change
	for i, group := range in.Groups {
		change := changes[group.Name]
		change.Remove = slices.DeleteFunc(change.Remove, func(r planner.Removal) bool { return !n.drain(ctx, view, group, r) })
		e.record(view, i, group, change)
		made = append(made, change)
	}
	if len(e.changes) == 0 {
		return nil
	}
	// Drained nodes are dead already, so the write gets its own time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	generation, err := n.client.PatchSpec(ctx, view.Cluster, e.changes...)
	if err != nil {
		return n.explainWrite(ctx, view, err)
	}
	n.generation = generation
	n.meter.Applied(view.Cluster.UID, made)
	for _, note := range e.notes {
		children.Announce(ctx, n.events, view.Cluster, corev1.EventTypeNormal, note.reason, note.text)
	}
	return nil
}

// explainWrite returns nil when the write only lost a race with an edit.
func (n *native) explainWrite(ctx context.Context, view View, err error) *diagnose.Finding {
	var live apiclient.RayCluster
	if apierrors.IsInvalid(err) && n.client.Live.Get(ctx, client.ObjectKeyFromObject(view.Cluster), &live) == nil && live.Generation > view.Cluster.Generation {
		n.generation = live.Generation
		return nil
	}
	return new(diagnose.Refusal("cannot record a scaling decision in the spec", err))
}

// drain reports whether Ray has let go of every node of the replica.
func (n *native) drain(ctx context.Context, view View, group planner.Group, removal planner.Removal) bool {
	replica := group.Replicas[removal.Replica]
	for _, node := range replica.Nodes {
		accepted, refusal, err := n.gcs.Drain(ctx, node.ID, removal.Preempt, removal.Why)
		if err != nil || !accepted {
			log.FromContext(ctx).V(1).Info("Ray keeps a worker", "pod", node.Pod, "refusal", refusal, "error", err)
			return false
		}
		// Only replicas that exist have nodes, and those come first.
		for _, pod := range view.Replicas[group.Name][removal.Replica] {
			if pod.Name == node.Pod {
				n.supply.drained[pod.UID] = true
			}
		}
	}
	if replica.State == planner.Stuck {
		n.supply.groups[group.Name].gaveUp = true
	}
	return true
}

// record counts from the workers that exist, not from replicas: a tool that applies an old value
// there cannot know which of them are busy.
func (e *edit) record(view View, index int, group planner.Group, change planner.Change) {
	spec, path := &view.Cluster.Spec.WorkerGroupSpecs[index], fmt.Sprintf("/spec/workerGroupSpecs/%d/", index)
	was, want := int(ptr.Deref(spec.Replicas, 0)), len(group.Replicas)+change.Add-len(change.Remove)
	if want != was {
		e.changes = append(e.changes, apiclient.Change{Path: path + "replicas", Value: want})
	}
	switch {
	case change.Add > 0:
		e.say(eventScaledUp, "added %d to %s: %s", change.Add, group.Name, change.Why)
	case want > was && want == group.Min:
		e.say(eventScaledUp, "added %d to %s: minReplicas is %d", want-was, group.Name, group.Min)
	case want > was:
		e.say(eventRestored, "set replicas of %s from %d back to %d: workers go only when Ray agrees", group.Name, was, want)
	}
	names := slices.DeleteFunc(slices.Clone(spec.ScaleStrategy.WorkersToDelete), func(name string) bool { return !view.Named[name] })
	removed := map[string]int{}
	for _, removal := range change.Remove {
		names = append(names, group.Replicas[removal.Replica].Pods...)
		removed[removal.Why]++
	}
	if !slices.Equal(names, spec.ScaleStrategy.WorkersToDelete) {
		e.changes = append(e.changes, apiclient.Change{Path: path + "scaleStrategy", Value: rayv1.ScaleStrategy{WorkersToDelete: names}})
	}
	for _, why := range slices.Sorted(maps.Keys(removed)) {
		e.say(eventScaledDown, "removed %d from %s: %s", removed[why], group.Name, why)
	}
}

func (e *edit) say(reason, format string, args ...any) {
	e.notes = append(e.notes, note{reason, fmt.Sprintf(format, args...)})
}

func (n *native) announceBackOffs(ctx context.Context, view View, troubles []trouble) {
	for _, t := range troubles {
		if t.fresh {
			children.Announce(ctx, n.events, view.Cluster, corev1.EventTypeWarning, rayv1.ReasonGroupBackedOff,
				fmt.Sprintf("backed off %s, and its work goes to another group if one fits: %s", t.group, t.cause))
		}
	}
}

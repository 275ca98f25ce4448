package autoscaler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	defaultIdleSeconds = 60
	// stuckAfter is how old a Pod with a fault must be to count against its group.
	stuckAfter = 20 * time.Second
	// lostAfter is how long `ray start` may outlive its node. It does so after a drain.
	lostAfter = 30 * time.Second
	// neverJoins is how long Ray may run in a Pod without the GCS listing it.
	neverJoins = 5 * time.Minute
)

// supply joins Pods to Ray's nodes, and remembers what one moment alone does not show. It makes no
// request. Its zero value is ready for use, and losing it only delays decisions.
type supply struct {
	// observing is set when something else scales the cluster, and fixed when nothing does.
	observing, fixed bool

	hash   string
	groups map[string]*groupMemory
	room   roomMemory
	// unlisted holds, for Pods in which Ray runs without a live node, since when.
	unlisted map[incarnation]time.Time
	// drained holds the Pods whose node we drained.
	drained map[types.UID]bool
}

type incarnation struct {
	pod      types.UID
	restarts int32
}

type groupMemory struct {
	shape shape
	backOff
	// missingSince is when the group began to lack Pods that are wanted.
	missingSince time.Time
}

// moment is the state of one call of input.
type moment struct {
	*supply
	view     View
	now      time.Time
	live     map[string]ray.Node // By Pod.
	died     map[string]bool     // By Pod.
	unlisted map[incarnation]time.Time
	drained  map[types.UID]bool
}

func (s *supply) input(view View, state *ray.State, now time.Time) (planner.Input, []trouble) {
	if s.groups == nil || s.hash != view.SpecHash {
		// An edit may have changed any shape, or mended any fault.
		s.hash, s.groups = view.SpecHash, map[string]*groupMemory{}
	}
	m := moment{s, view, now, map[string]ray.Node{}, map[string]bool{}, map[incarnation]time.Time{}, map[types.UID]bool{}}
	options := cmp.Or(view.Cluster.Spec.AutoscalerOptions, &rayv1.AutoscalerOptions{})
	in := planner.Input{Demands: state.Demands, Gangs: state.Gangs, Floor: state.Floor, Conservative: options.UpscalingMode == rayv1.UpscalingConservative}
	for _, node := range s.room.steady(state.Nodes, now) {
		switch _, twin := m.live[node.Pod]; {
		case node.Status == ray.NodeDead:
			m.died[node.Pod] = true
		case node.Pod == "" || node.Pod == view.Head.Name || twin:
			in.Fixed = append(in.Fixed, node)
		default:
			m.live[node.Pod] = node
		}
	}
	var troubles []trouble
	for i := range view.Cluster.Spec.WorkerGroupSpecs {
		spec := &view.Cluster.Spec.WorkerGroupSpecs[i]
		group, t := m.group(spec)
		group.IdleTimeout = time.Duration(ptr.Deref(cmp.Or(spec.IdleTimeoutSeconds, options.IdleTimeoutSeconds), defaultIdleSeconds)) * time.Second
		in.Groups = append(in.Groups, group)
		if t != nil {
			troubles = append(troubles, *t)
		}
	}
	// What is left belongs to a Pod on its way out, or was started by somebody else.
	for _, pod := range slices.Sorted(maps.Keys(m.live)) {
		if node := m.live[pod]; s.groups[node.Group] == nil {
			in.Fixed = append(in.Fixed, node)
		}
	}
	s.unlisted, s.drained = m.unlisted, m.drained
	return in, troubles
}

func (m *moment) group(spec *rayv1.WorkerGroupSpec) (planner.Group, *trouble) {
	memory := m.groups[spec.GroupName]
	if memory == nil {
		memory = &groupMemory{shape: declaredShape(spec)}
		m.groups[spec.GroupName] = memory
	}
	group := planner.Group{
		Name: spec.GroupName, Hosts: int(rayspec.Hosts(spec)), Priority: int(ptr.Deref(spec.Priority, 0)),
		Min: int(rayspec.MinReplicas(spec)), Max: int(rayspec.MaxReplicas(spec)),
	}
	if m.fixed {
		group.Min, group.Max = int(rayspec.Replicas(spec)), int(rayspec.Replicas(spec))
	}
	var (
		fault   *diagnose.Finding
		against []int // The stuck replicas that count against the group.
	)
	for _, pods := range m.view.Replicas[spec.GroupName] {
		replica, f := m.replica(pods)
		if m.observing && replica.State == planner.Stuck {
			// Only the native autoscaler moves work away from Pods that do not start.
			replica.State = planner.Starting
		}
		if current := pods[0].Annotations[rayv1.AnnotationSpecHash] == m.hash; current && replica.State == planner.Stuck {
			fault, against = cmp.Or(fault, f), append(against, len(group.Replicas))
		} else if current && replica.State == planner.Running {
			memory.shape.learn(replica.Nodes)
		}
		group.Replicas = append(group.Replicas, replica)
	}
	if len(group.Replicas) >= int(rayspec.Replicas(spec)) || memory.missingSince.IsZero() {
		memory.missingSince = m.now
	}
	refusal, refused := m.view.Refused[spec.GroupName]
	wanted := int(rayspec.Replicas(spec))
	if m.observing {
		// One missing replica explains a wait as well as thousands would.
		wanted, refused = min(wanted, len(group.Replicas)+1), false
	}
	group.Replicas = slices.Grow(group.Replicas, max(wanted-len(group.Replicas), 0))
	for len(group.Replicas) < wanted {
		missing := planner.Replica{Age: m.now.Sub(memory.missingSince)}
		if refused {
			missing.State, fault, against = planner.Stuck, &refusal, append(against, len(group.Replicas))
		}
		group.Replicas = append(group.Replicas, missing)
	}
	group.Shape, group.FirstHost, group.Labels = memory.shape.resources, memory.shape.firstHost, memory.shape.labels
	group.Slice = memory.shape.slice
	t := memory.update(spec.GroupName, fault, m.now)
	group.BackedOff = memory.holds(m.now)
	if group.BackedOff {
		group.AwaitsNodes = memory.cause.Reason == rayv1.ReasonUnschedulable
	} else {
		// Between two back-offs the group may grow, but not in order to replace what already waits.
		for _, i := range against {
			group.Replicas[i].State = planner.Starting
		}
	}
	return group, t
}

// replica returns, for a stuck one, its fault too.
func (m *moment) replica(pods []*corev1.Pod) (replica planner.Replica, fault *diagnose.Finding) {
	var lost bool
	replica.Age = m.now.Sub(pods[0].CreationTimestamp.Time)
	for _, pod := range pods {
		replica.Pods = append(replica.Pods, pod.Name)
		node, listed := m.live[pod.Name]
		delete(m.live, pod.Name)
		switch {
		case m.supply.drained[pod.UID] && (!listed || node.Status == ray.NodeDraining):
			m.drained[pod.UID], lost = true, true
		case listed:
			replica.Nodes = append(replica.Nodes, node)
		case diagnose.Unreachable(pod):
			// Its status is stale, so Ray only seems to run in it.
			lost = true
			continue
		case m.died[pod.Name] && endedByItsNode(pod):
			// The controller replaces it, and its end says nothing about the group.
			continue
		case rayRuns(pod):
			waited := m.unlistedFor(pod)
			if m.died[pod.Name] && waited >= lostAfter {
				lost = true
			} else if replica.Joining = true; waited >= neverJoins {
				fault = new(unlisted(pod))
			}
		}
		if !listed && replica.Age >= stuckAfter {
			if f := diagnose.Pod(pod); f.Fault() {
				fault = &f
			}
		}
	}
	switch {
	case lost:
		replica.State = planner.Lost
	case len(replica.Nodes) == len(pods):
		replica.State = planner.Running
	case fault != nil:
		replica.State = planner.Stuck
	}
	return replica, fault
}

// endedByItsNode recognises an eviction, and the shutdown of a node.
func endedByItsNode(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != ""
}

// unlisted describes a Pod in which Ray's container runs without a node.
func unlisted(pod *corev1.Pod) diagnose.Finding {
	return diagnose.Finding{
		Reason: rayv1.ReasonStarting, Message: "Pod " + pod.Name + " runs, but Ray lists no node for it",
		Fix: fmt.Sprintf("If that lasts, read its log: kubectl -n %s logs %s -c %s",
			pod.Namespace, pod.Name, desired.RayContainer(pod).Name),
	}
}

func (m *moment) unlistedFor(pod *corev1.Pod) time.Duration {
	run := incarnation{pod.UID, diagnose.RayContainer(pod).RestartCount}
	m.unlisted[run] = cmp.Or(m.supply.unlisted[run], m.now)
	return m.now.Sub(m.unlisted[run])
}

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

// inputBuilder makes the planner's Input by joining Pods to Ray's nodes, and remembers what one moment alone
// does not show. It makes no request. Its zero value is ready for use, and losing it only delays decisions.
type inputBuilder struct {
	// observeOnly is set when the operator does not scale the cluster, and fixedSize when nothing does.
	observeOnly, fixedSize bool

	hash   string
	groups map[string]*groupState
	free   freeHistory
	// unlisted holds since when Ray has run in a container without a live node.
	unlisted map[containerRun]time.Time
	// drained holds the Pods whose node we drained.
	drained map[types.UID]bool
}

// containerRun identifies one run of a Pod's Ray container.
type containerRun struct {
	pod      types.UID
	restarts int32
}

type groupState struct {
	shape shape
	backOff
	// missingSince is when the group began to lack Pods that are wanted.
	missingSince time.Time
}

// inputRound is the state of one call of build.
type inputRound struct {
	*inputBuilder
	view View
	now  time.Time
	// live holds the nodes that no replica has claimed yet, and died the Pods that have a dead node. Both are by Pod name.
	live map[string]ray.Node
	died map[string]bool
	// These replace unlisted and drained afterwards, so that Pods which are gone are forgotten.
	nextUnlisted map[containerRun]time.Time
	nextDrained  map[types.UID]bool
}

// build returns the planner's input, and the groups that are backed off or have a fault.
func (b *inputBuilder) build(view View, state *ray.State, now time.Time) (planner.Input, []backOffStatus) {
	if b.groups == nil || b.hash != view.SpecHash {
		// An edit may have changed any shape, or mended any fault.
		b.hash, b.groups = view.SpecHash, map[string]*groupState{}
	}
	r := inputRound{
		inputBuilder: b, view: view, now: now,
		live: map[string]ray.Node{}, died: map[string]bool{},
		nextUnlisted: map[containerRun]time.Time{}, nextDrained: map[types.UID]bool{},
	}
	options := cmp.Or(view.Cluster.Spec.AutoscalerOptions, &rayv1.AutoscalerOptions{})
	in := planner.Input{
		Demands: state.Demands, Gangs: state.Gangs, Floor: state.Floor,
		Conservative: options.UpscalingMode == rayv1.UpscalingConservative,
	}
	for _, node := range b.free.smooth(state.Nodes, now) {
		switch _, podHasNode := r.live[node.Pod]; {
		case node.Status == ray.NodeDead:
			r.died[node.Pod] = true
		case node.Pod == "" || node.Pod == view.Head.Name || podHasNode:
			in.Fixed = append(in.Fixed, node)
		default:
			r.live[node.Pod] = node
		}
	}
	var backOffs []backOffStatus
	for i := range view.Cluster.Spec.WorkerGroupSpecs {
		spec := &view.Cluster.Spec.WorkerGroupSpecs[i]
		group, status := r.group(spec)
		idleSeconds := ptr.Deref(cmp.Or(spec.IdleTimeoutSeconds, options.IdleTimeoutSeconds), defaultIdleSeconds)
		group.IdleTimeout = time.Duration(idleSeconds) * time.Second
		in.Groups = append(in.Groups, group)
		if status != nil {
			backOffs = append(backOffs, *status)
		}
	}
	// An unclaimed node of a known group belongs to a Pod on its way out. Any other was started by somebody else.
	for _, pod := range slices.Sorted(maps.Keys(r.live)) {
		if node := r.live[pod]; b.groups[node.Group] == nil {
			in.Fixed = append(in.Fixed, node)
		}
	}
	b.unlisted, b.drained = r.nextUnlisted, r.nextDrained
	return in, backOffs
}

// groupFault is why a group's Pods do not start. The zero value is no fault.
type groupFault struct {
	cause *diagnose.Finding
	// replicas are the indexes of the stuck replicas that count against the group.
	replicas []int
}

func (r *inputRound) group(spec *rayv1.WorkerGroupSpec) (planner.Group, *backOffStatus) {
	state := r.groups[spec.GroupName]
	if state == nil {
		state = &groupState{shape: declaredShape(spec)}
		r.groups[spec.GroupName] = state
	}
	group := planner.Group{
		Name: spec.GroupName, Hosts: int(rayspec.Hosts(spec)), Priority: int(ptr.Deref(spec.Priority, 0)),
		Min: int(rayspec.MinReplicas(spec)), Max: int(rayspec.MaxReplicas(spec)),
	}
	wanted := int(rayspec.Replicas(spec))
	if r.fixedSize {
		group.Min, group.Max = wanted, wanted
	}
	var fault groupFault
	r.addExisting(&group, state, &fault)
	r.addMissing(&group, state, &fault, wanted)
	group.Shape, group.FirstHost = state.shape.resources, state.shape.firstHost
	group.Labels, group.Slice = state.shape.labels, state.shape.slice

	status := state.update(spec.GroupName, fault.cause, r.now)
	group.BackedOff = state.active(r.now)
	if group.BackedOff {
		group.AwaitsNodes = state.cause.Reason == rayv1.ReasonUnschedulable
	} else {
		// Between two back-offs the group may grow, but not in order to replace what already waits.
		for _, i := range fault.replicas {
			group.Replicas[i].State = planner.Starting
		}
	}
	return group, status
}

// addExisting adds the replicas that have Pods. Only those made from the present spec show the
// group's shape, or count against it.
func (r *inputRound) addExisting(group *planner.Group, state *groupState, fault *groupFault) {
	for _, pods := range r.view.Replicas[group.Name] {
		replica, cause := r.replica(pods)
		if r.observeOnly && replica.State == planner.Stuck {
			// Only the native autoscaler moves work away from Pods that do not start.
			replica.State = planner.Starting
		}
		switch current := pods[0].Annotations[rayv1.AnnotationSpecHash] == r.hash; {
		case current && replica.State == planner.Stuck:
			fault.cause = cmp.Or(fault.cause, cause)
			fault.replicas = append(fault.replicas, len(group.Replicas))
		case current && replica.State == planner.Running:
			state.shape.learn(replica.Nodes)
		}
		group.Replicas = append(group.Replicas, replica)
	}
}

// addMissing adds the replicas that the spec asks for and that have no Pods yet.
func (r *inputRound) addMissing(group *planner.Group, state *groupState, fault *groupFault, wanted int) {
	if len(group.Replicas) >= wanted || state.missingSince.IsZero() {
		state.missingSince = r.now
	}
	refusal, refused := r.view.Refused[group.Name]
	if r.observeOnly {
		// One missing replica explains a wait as well as thousands would.
		wanted = min(wanted, len(group.Replicas)+1)
	}
	group.Replicas = slices.Grow(group.Replicas, max(wanted-len(group.Replicas), 0))
	for len(group.Replicas) < wanted {
		missing := planner.Replica{Age: r.now.Sub(state.missingSince)}
		if refused && !r.observeOnly {
			missing.State = planner.Stuck
			fault.cause = &refusal
			fault.replicas = append(fault.replicas, len(group.Replicas))
		}
		group.Replicas = append(group.Replicas, missing)
	}
}

// replica joins a replica's Pods to their nodes. For a stuck replica it also returns the fault.
func (r *inputRound) replica(pods []*corev1.Pod) (replica planner.Replica, fault *diagnose.Finding) {
	var lost bool
	replica.Age = r.now.Sub(pods[0].CreationTimestamp.Time)
	for _, pod := range pods {
		replica.Pods = append(replica.Pods, pod.Name)
		node, listed := r.live[pod.Name]
		delete(r.live, pod.Name)
		switch {
		case r.drained[pod.UID] && (!listed || node.Status == ray.NodeDraining):
			r.nextDrained[pod.UID] = true
			lost = true
		case listed:
			replica.Nodes = append(replica.Nodes, node)
		case diagnose.Unreachable(pod):
			// The Pod's status is stale, so Ray only seems to run in it.
			lost = true
			continue
		case r.died[pod.Name] && endedByItsNode(pod):
			// The controller replaces it, and its end says nothing about the group.
			continue
		case diagnose.RayRuns(pod):
			waited := r.unlistedFor(pod)
			if r.died[pod.Name] && waited >= lostAfter {
				lost = true
				break
			}
			replica.Joining = true
			if waited >= neverJoins {
				fault = new(describeUnlisted(pod))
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

// describeUnlisted describes a Pod in which Ray's container runs without a node.
func describeUnlisted(pod *corev1.Pod) diagnose.Finding {
	return because(rayv1.ReasonStarting, "Pod "+pod.Name+" runs, but Ray lists no node for it",
		fmt.Sprintf("If that lasts, read its log: kubectl -n %s logs %s -c %s", pod.Namespace, pod.Name, desired.RayContainer(pod).Name))
}

// unlistedFor returns how long Ray has run in the Pod without a live node.
func (r *inputRound) unlistedFor(pod *corev1.Pod) time.Duration {
	run := containerRun{pod.UID, diagnose.Restarts(pod)}
	r.nextUnlisted[run] = cmp.Or(r.unlisted[run], r.now)
	return r.now.Sub(r.nextUnlisted[run])
}

package autoscaler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// shownCauses is how many causes one message spells out, so that it fits a condition.
	shownCauses = 3
	// maxObstacles bounds the searches for why work never fits, each of which visits every node.
	maxObstacles = 20
	// maxCauseBytes bounds a cause, which may quote the scheduler or a webhook.
	maxCauseBytes = 500
)

// explain names the work that has waited long enough, by cause. Each cause is a Finding whose Message
// completes "work waits because". The text depends on neither the time nor the length of a queue, so that the
// condition is not rewritten in every round.
func (r round) explain(waits map[string]*trackedWait) Health {
	work, obstacles := map[diagnose.Finding]ray.Unmet{}, 0
	for _, key := range slices.Sorted(maps.Keys(waits)) {
		w := waits[key]
		if !r.due(w) {
			continue
		}
		switch {
		case !w.listed():
			// Its Causes point into an earlier round, so it keeps the cause that it had then.
		case w.has(planner.NeverFits):
			w.explained = r.neverFits(w, obstacles < maxObstacles)
			obstacles++
		default:
			w.explained = r.causeOf(w)
		}
		if w.explained.Reason != "" {
			all := work[w.explained]
			work[w.explained] = ray.Unmet{
				Demands: append(all.Demands, w.Work.Demands...),
				Gangs:   append(all.Gangs, w.Work.Gangs...),
				Floor:   append(all.Floor, w.Work.Floor...),
			}
		}
	}
	return summarize(work)
}

// due reports whether a wait should be named by now. The native autoscaler names at once what follows from
// its own decision: work that never fits, and a back-off.
func (r round) due(w *trackedWait) bool {
	certain := r.mode == rayv1.AutoscalerNative && (w.has(planner.NeverFits) || r.backOffOf(w) != nil)
	return certain || r.now.Sub(w.since) >= waitThreshold
}

// summarize joins the causes into one condition, with the reason and the fix of the gravest.
func summarize(work map[diagnose.Finding]ray.Unmet) Health {
	if len(work) == 0 {
		return Health{}
	}
	causes := slices.SortedFunc(maps.Keys(work), func(a, b diagnose.Finding) int {
		return cmp.Or(
			diagnose.GraverDemandFirst(a.Reason, b.Reason),
			cmp.Compare(a.Message, b.Message), cmp.Compare(a.Fix, b.Fix),
		)
	})
	var parts []string
	for _, cause := range causes[:min(len(causes), shownCauses)] {
		shapes := planner.Describe(work[cause])
		parts = append(parts, fmt.Sprintf("waits (%s) because %s", shapes, diagnose.Clip(cause.Message, maxCauseBytes)))
	}
	if more := len(causes) - shownCauses; more > 0 {
		parts = append(parts, "waits for "+diagnose.Count(more, "more cause"))
	}
	health := Health{metav1.ConditionFalse, causes[0]}
	health.Message = "work " + strings.Join(parts, "; other work ")
	if isNormalWait(health.Reason) {
		health.Status = metav1.ConditionTrue
	}
	return health
}

// isNormalWait reports whether the reason is one for a wait that is no fault.
func isNormalWait(reason string) bool {
	return reason == rayv1.ReasonAtMaxReplicas || reason == rayv1.ReasonDemandQueued
}

func because(reason, cause, fix string) diagnose.Finding {
	return diagnose.Finding{Reason: reason, Message: cause, Fix: fix}
}

// causeOf returns a wait's gravest cause. A cluster with no autoscaler is expected to queue work, so there a
// queue has none.
func (r round) causeOf(w *trackedWait) diagnose.Finding {
	if b := r.backOffOf(w); b != nil {
		return b.finding()
	}
	if w.stuck && (w.has(planner.SplitGPUs) || w.has(planner.HasRoom) || r.shouldHaveAdded(w)) {
		return r.stuck(w)
	}
	if r.mode == "" {
		return diagnose.Finding{}
	}
	var starting diagnose.Finding
	if cause := w.cause(planner.NotJoined); cause != nil {
		starting = r.notJoined(*cause)
	}
	switch {
	case starting.Reason == rayv1.ReasonDemandStuck:
		return starting
	case w.atMax.recent(r.now) || r.isFull(w.atMax.group):
		return because(rayv1.ReasonAtMaxReplicas, fmt.Sprintf("the maxReplicas of group %s leaves no room", w.atMax.group),
			"Raise it, or wait for other work to end.")
	case starting.Reason != "":
		return starting
	}
	return queued(w)
}

func (r round) isFull(group string) bool {
	return slices.ContainsFunc(r.in.Groups, func(g planner.Group) bool { return g.Name == group && len(g.Replicas) >= g.Max })
}

// shouldHaveAdded reports whether the autoscaler has had three rounds in which to add a worker. A sidecar's
// rounds may be far apart.
func (r round) shouldHaveAdded(w *trackedWait) bool {
	return r.mode != "" && r.now.Sub(w.stalledSince) >= 3*sidecarRound(r.view.Cluster)
}

// backOffOf returns the back-off that has lately held the work up, or nil.
func (r round) backOffOf(w *trackedWait) *backOffStatus {
	i := slices.IndexFunc(r.backOffs, func(b backOffStatus) bool { return b.group == w.backedOff.group })
	if i < 0 || !w.backedOff.recent(r.now) {
		return nil
	}
	return &r.backOffs[i]
}

// queued explains work that takes its turn. It does not tell a full node from one that has just become free,
// since a busy cluster goes back and forth between the two.
func queued(w *trackedWait) diagnose.Finding {
	switch {
	case w.InBundle:
		return because(rayv1.ReasonDemandQueued, "it is tied to a placement group, to which no new worker adds room",
			"If it never starts, give that group more bundles, or larger ones.")
	case w.Tied:
		return because(rayv1.ReasonDemandQueued, "it fits only certain nodes that run, and no group adds one like them",
			"If it never starts, add a group that fits, or end other work on those nodes.")
	}
	return because(rayv1.ReasonDemandQueued, "it takes its turn on nodes that have room",
		"If some of it never starts, look for "+hiddenCauses(w)+".")
}

// hiddenCauses lists what can keep work off a node with room without showing in the GCS.
func hiddenCauses(w *trackedWait) string {
	const always = "a scheduling strategy that rules the node out, or a runtime_env or worker process that is slow to start"
	if w.Hardest.Resources["GPU"] > 0 {
		return "GPUs that are free only in fractions, " + always
	}
	return always
}

// stuck explains work that does not start although the plan has a place for it.
func (r round) stuck(w *trackedWait) diagnose.Finding {
	switch {
	case w.has(planner.SplitGPUs):
		return because(rayv1.ReasonDemandStuck,
			"a node has that much free only as a sum over its GPUs, "+
				"and Ray then tries no other node, so a new worker would not help",
			"Ask for one fraction that divides 1, such as 0.5 or 0.25, or give each worker a single GPU.")
	case w.has(planner.HasRoom):
		return because(rayv1.ReasonDemandStuck, "Ray does not start it, although a node has room", "Look for "+hiddenCauses(w)+".")
	}
	group := w.cause(planner.NotAdded).Group
	if r.mode == rayv1.AutoscalerSidecar {
		return because(rayv1.ReasonDemandStuck,
			fmt.Sprintf("Ray's autoscaler adds no worker, although group %s seems to fit", group),
			fmt.Sprintf("State that group's resources in its rayStartParams, and read the log: kubectl -n %s logs %s -c %s",
				r.view.Head.Namespace, r.view.Head.Name, rayv1.AutoscalerContainer))
	}
	return because(rayv1.ReasonDemandStuck, fmt.Sprintf("group %s may not grow until other workers have started or gone", group),
		"See what holds those Pods up, or turn upscalingMode Conservative off.")
}

// notJoined explains work that waits for a replica to start. The work is stuck once the replica has a fault,
// or has taken too long.
func (r round) notJoined(cause planner.Cause) diagnose.Finding {
	i := slices.IndexFunc(r.in.Groups, func(g planner.Group) bool { return g.Name == cause.Group })
	replica := r.in.Groups[i].Replicas[cause.Replica]
	state, refused := r.view.Refused[cause.Group]
	if !refused || len(replica.Pods) > 0 {
		state = r.describeReplica(cause, replica)
	}
	message := fmt.Sprintf("a worker of group %s has not joined Ray: %s", cause.Group, state.Message)
	f := because(rayv1.ReasonDemandQueued, message, state.Fix)
	if replica.Age >= neverJoins || replica.Age >= stuckAfter && state.Fault() {
		f.Reason = rayv1.ReasonDemandStuck
	}
	return f
}

// describeReplica describes the first Pod of the replica that has no node.
func (r round) describeReplica(cause planner.Cause, replica planner.Replica) diagnose.Finding {
	for i, name := range replica.Pods {
		if slices.ContainsFunc(replica.Nodes, func(node ray.Node) bool { return node.Pod == name }) {
			continue
		}
		pod := r.view.Replicas[cause.Group][cause.Replica][i]
		if f := diagnose.Pod(pod); f.Fault() || !diagnose.RayRuns(pod) {
			return f
		}
		return describeUnlisted(pod)
	}
	return because(rayv1.ReasonStarting, "its Pod does not exist yet", "If that lasts, the Ready condition says why.")
}

// neverFits explains work that no group can hold. It looks for the obstacle only if search is set.
func (r round) neverFits(w *trackedWait, search bool) diagnose.Finding {
	infeasible := func(detail, fix string) diagnose.Finding {
		return because(rayv1.ReasonDemandInfeasible, "no worker group can hold it"+detail, fix)
	}
	const addGroup = "Add a worker group whose Pods offer that much, or make the work ask for less."
	if !search {
		return infeasible(", for a cause that was not looked for", addGroup)
	}
	limit := "maxReplicas"
	if r.mode == "" {
		limit = "replicas"
	}
	switch o := planner.FindObstacle(r.in, w.Hardest); o.Kind {
	case planner.TooMany:
		return infeasible(": their "+limit+" allow too few nodes for all of it",
			"Raise a group's "+limit+", or make the work ask for less.")
	case planner.GroupClosed:
		if r.suspended(o.Subject) {
			return infeasible(fmt.Sprintf(": group %s would fit, but is suspended", o.Subject),
				"Set that group's suspend to false.")
		}
		return infeasible(fmt.Sprintf(": group %s would fit, but its %s is 0", o.Subject, limit), "Raise that group's "+limit+".")
	case planner.NodeGone:
		return infeasible(": it asks for a node that Ray does not list", "Submit it again, for a node that exists.")
	case planner.LacksLabels:
		return infeasible(": those that are large enough lack the labels",
			"Put the labels in a group's labels, or correct the selector.")
	case planner.LacksResource:
		return infeasible(fmt.Sprintf(": none offers %q", o.Subject), addGroup)
	case planner.TooLarge:
		return infeasible(": no node has more than "+o.Subject, addGroup)
	default:
		return infeasible(": no one node has all of that", addGroup)
	}
}

func (r round) suspended(group string) bool {
	return slices.ContainsFunc(r.view.Cluster.Spec.WorkerGroupSpecs, func(g rayv1.WorkerGroupSpec) bool {
		return g.GroupName == group && ptr.Deref(g.Suspend, false)
	})
}

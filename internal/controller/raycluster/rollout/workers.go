package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// replacementPatience is how long a worker on a cordoned node waits for its replacement before it is drained without one.
const replacementPatience = 2 * time.Minute

// progress is how far the workers of one group have been replaced. It counts replicas.
type progress struct {
	group string
	// wanted is the group's size. current and joined count the replicas that stay, and those of them that take work.
	wanted, current, joined int
	outgoing                []pods.Replica
	draining                []drain
	// atMax means that only maxReplicas keeps the group from getting replacements.
	atMax bool
}

// drain is a replica that takes no new work.
type drain struct {
	pods.Replica
	deadline time.Time
	timedOut bool
}

// planGroup sorts a group's replicas into those that stay and those that leave, and moves the latter on.
func (p *Plan) planGroup(seen Observed, name string) {
	spec := rayspec.Group(&seen.Spec, name)
	if spec == nil {
		spec = &rayv1.WorkerGroupSpec{GroupName: name}
	} else if ptr.Deref(spec.Suspend, false) {
		return
	}
	g, hosts := progress{group: name, wanted: int(rayspec.Replicas(spec))}, int(rayspec.Hosts(spec))
	named := sets.New(spec.ScaleStrategy.WorkersToDelete...)
	goes := func(pod *corev1.Pod) bool { return raypod.Terminating(pod) || named.Has(pod.Name) }
	var staying []pods.Replica
	for _, r := range pods.Replicas(seen.Pods[name], hosts) {
		due := r.Has(seen.workerDue)
		p.Moves.RollsOut = p.Moves.RollsOut || due
		switch since := seen.Record.drainingSince(r); {
		case !since.IsZero():
			g.draining = append(g.draining, p.planDrain(seen, r, since))
		case r.Has(goes) || r.Has(diagnose.PodDead) || len(r) != seen.hostsOf(r, hosts):
			// Package pods removes it.
		case due && !r.Has(diagnose.RayRuns):
			p.move(r, pods.Drained)
		case due || !p.cordonedSince(r).IsZero():
			p.move(r, pods.Outgoing)
			g.outgoing = append(g.outgoing, r)
		default:
			staying = append(staying, r)
		}
	}
	for _, r := range p.shedSurplus(seen, &g, staying) {
		g.current++
		if seen.takesWork(r) {
			g.joined++
		}
	}
	if len(g.outgoing)+len(g.draining) == 0 {
		return
	}
	surge, unavailable := rayspec.Leeway(seen.RayCluster, g.wanted)
	// Ray's sidecar counts every Pod, and stops a worker beyond maxReplicas at once, busy or not.
	if rayspec.AutoscalerMode(seen.RayCluster) == rayv1.AutoscalerSidecar {
		surge = min(surge, int(rayspec.MaxReplicas(spec))-g.wanted)
		g.atMax = surge+unavailable == 0
	}
	p.Record.Surging = append(p.Record.Surging, name)
	if slices.Contains(seen.Record.Surging, name) {
		p.Moves.Surge[name] = surge
	}
	p.beginDrains(seen, g, unavailable)
	p.groups = append(p.groups, g)
}

// shedSurplus sends off the idlest replicas of a group that has surged for workers which now stay, as when a cordon is
// lifted, and returns the others. Package pods would delete any of them, busy or not. An autoscaler sheds its own surplus.
func (p *Plan) shedSurplus(seen Observed, g *progress, staying []pods.Replica) []pods.Replica {
	surplus := len(staying) - g.wanted
	drains := rayspec.Rolling(seen.Annotations) || rayspec.Protected(seen.Annotations)
	if surplus <= 0 || !drains || seen.AutoscalerShrinks() || !slices.Contains(seen.Record.Surging, g.group) {
		return staying
	}
	slices.SortStableFunc(staying, func(a, b pods.Replica) int { return cmp.Compare(seen.LoadOf(a), seen.LoadOf(b)) })
	for _, r := range staying[:surplus] {
		p.move(r, pods.Outgoing)
		g.outgoing = append(g.outgoing, r)
	}
	return staying[surplus:]
}

// hostsOf returns the number of Pods that make the replica whole. One that is rolled keeps the size that it was made with.
func (seen Observed) hostsOf(r pods.Replica, hosts int) int {
	if seen.workerDue(r[0]) {
		return cmp.Or(seen.Outdated[r[0].Name].Hosts, hosts)
	}
	return hosts
}

// takesWork reports whether every Pod of the replica is ready, and has a node in Ray that is not draining.
func (seen Observed) takesWork(r pods.Replica) bool {
	return !r.Has(func(pod *corev1.Pod) bool {
		load := seen.Nodes[pod.Name]
		return load == activity.Absent || load == activity.Draining || !diagnose.PodWorks(pod)
	})
}

// cordonedSince returns when the first of the replica's nodes was cordoned, or the zero time if it need not leave. A Pod
// that was made after that tolerates the cordon, and so would its replacement.
func (p *Plan) cordonedSince(r pods.Replica) (since time.Time) {
	for _, pod := range r {
		if cordoned := p.Record.CordonedSince(pod); diagnose.RayRuns(pod) && pod.CreationTimestamp.Time.Before(cordoned) {
			since = reconcile.Earliest(since, cordoned)
		}
	}
	return since
}

func (p *Plan) move(r pods.Replica, stage pods.Stage) {
	for _, pod := range r {
		p.Moves.Leaving[pod.Name] = stage
	}
}

func (p *Plan) record(r pods.Replica, since time.Time) {
	for _, pod := range r {
		p.Record.Draining[replicaID(pod)] = since.Unix()
	}
}

// planDrain ends the drain of a replica that is empty, or has had its time. It stays in the record until its Pods are gone.
func (p *Plan) planDrain(seen Observed, r pods.Replica, since time.Time) drain {
	p.record(r, since)
	d := drain{Replica: r, deadline: since.Add(rayspec.DrainTimeout(seen.Annotations))}
	mayHoldWork := func(pod *corev1.Pod) bool {
		return !raypod.Terminating(pod) && diagnose.RayRuns(pod) && !seen.Drained.Has(pod.Name)
	}
	switch {
	case !r.Has(mayHoldWork):
		p.move(r, pods.Drained)
	case p.reached(d.deadline, seen.Now):
		p.move(r, pods.TimedOut)
		d.timedOut = true
	default:
		p.move(r, pods.Draining)
	}
	return d
}

// beginDrains records as many of the outgoing replicas as the group can spare: first those on cordoned nodes, then the idlest.
func (p *Plan) beginDrains(seen Observed, g progress, unavailable int) {
	spare := g.joined + unavailable - g.wanted
	for _, r := range g.outgoing {
		if seen.takesWork(r) {
			spare++
		}
	}
	rank := func(r pods.Replica) activity.Load {
		if !p.cordonedSince(r).IsZero() {
			return activity.Absent
		}
		return seen.LoadOf(r)
	}
	slices.SortStableFunc(g.outgoing, func(a, b pods.Replica) int { return cmp.Compare(rank(a), rank(b)) })
	patience := min(replacementPatience, rayspec.DrainTimeout(seen.Annotations)/2)
	for _, r := range g.outgoing {
		cordoned := p.cordonedSince(r)
		overdue := !cordoned.IsZero() && (g.atMax || p.reached(cordoned.Add(patience), seen.Now))
		affordable := seen.Nodes != nil && (spare > 0 || !seen.takesWork(r))
		if (!overdue && !affordable) || len(seen.Record.Draining)+len(p.began) >= maxDraining {
			continue
		}
		if seen.takesWork(r) {
			spare--
		}
		p.record(r, cmp.Or(cordoned, seen.Now))
		p.began = append(p.began, r)
	}
}

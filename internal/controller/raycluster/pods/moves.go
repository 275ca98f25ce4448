package pods

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Moves is what a rollout or a node's drain asks of a plan. The zero value asks for nothing.
type Moves struct {
	// Restart is the part of the cluster that goes now, since its head is being replaced.
	Restart Restart
	// Leaving holds, by Pod name, the workers that no longer count towards their group's replicas.
	Leaving map[string]Stage
	// Surge is, by group, how many replicas may exist beyond those that are wanted.
	Surge map[string]int
	// RollsOut means that workers leave for an edit, so that the cluster is not ready before their replacements are.
	RollsOut bool
}

// Restart is the Pods that go with an outdated head.
type Restart int

// Workers outlive their head only if its state is stored elsewhere.
const (
	RestartNothing Restart = iota
	RestartHead
	RestartAll
)

// Stage is how far a worker is on its way out. All Pods of a replica are at the same one.
type Stage int

// The stages, in their order.
const (
	// Staying is every worker that is not in Moves.Leaving.
	Staying Stage = iota
	// Outgoing workers still take work, while their replacements start.
	Outgoing
	// Draining workers take no new work.
	Draining
	// Drained workers hold no work, and TimedOut ones have had their time. Both are deleted.
	Drained
	TimedOut
)

// Stage returns the stage of a replica.
func (m Moves) Stage(r Replica) Stage { return m.Leaving[r[0].Name] }

// planRestart reports whether the head is being replaced. No new Pod starts meanwhile.
func (p *Plan) planRestart(seen Observed) bool {
	switch seen.Moves.Restart {
	case RestartHead:
		p.drop(causeRestart, seen.Pods.Heads()...)
	case RestartAll:
		p.removeAll(seen, causeRestart)
	}
	return seen.Moves.Restart != RestartNothing
}

// planLeaving deletes the replicas that have been drained, and returns those that stay, and the number that leave.
// Nothing else takes a replica that is draining: one of its hosts ends early, and an autoscaler would then name it.
func (p *Plan) planLeaving(replicas []Replica, moves Moves) (staying []Replica, leaving int) {
	for _, r := range replicas {
		switch moves.Stage(r) {
		case Staying:
			staying = append(staying, r)
			continue
		case Drained:
			p.drop(causeDrained, r...)
		case TimedOut:
			p.drop(causeTimedOut, r...)
		}
		leaving++
	}
	return staying, leaving
}

// lingersAfter is how long after its deletion a worker that still runs Ray is taken to be finishing its work.
const lingersAfter = 5 * time.Second

// lingers reports whether a deleted worker is finishing its work, which may take its whole grace period. Its replacement
// does not wait for that, since the work may wait for tasks or Serve replicas that need the room.
func (p *Plan) lingers(pod *corev1.Pod, now time.Time) bool {
	if pod.DeletionTimestamp.IsZero() || pod.DeletionGracePeriodSeconds == nil || !diagnose.RayRuns(pod) || diagnose.Unreachable(pod) {
		return false
	}
	from := pod.DeletionTimestamp.Add(lingersAfter - time.Duration(*pod.DeletionGracePeriodSeconds)*time.Second)
	if now.Before(from) {
		p.due = reconcile.Earliest(p.due, from)
		return false
	}
	return true
}

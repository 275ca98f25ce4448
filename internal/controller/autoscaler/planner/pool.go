package planner

import "slices"

// source is where a group's next empty replica comes from.
type source int

const (
	// spare replicas are idle, starting, or already chosen to be added.
	spare source = iota
	// fresh replicas are the room below Max. In a backed-off group they are never added: they only
	// show that work waits for it.
	fresh
	// stuck replicas exist, and fail to start.
	stuck
	// sources is the number of sources.
	sources
)

// replicaPool is the empty replicas of one source of one group. The first used of them have been opened.
type replicaPool struct {
	group  *group
	source source
	// replicas is nil for fresh replicas.
	replicas   []*replica
	size, used int
}

func (pool *replicaPool) at(i int) *replica {
	if pool.source == fresh {
		return pool.group.template
	}
	return pool.replicas[i]
}

// use moves the replica at i among the used ones, and keeps the order of the others.
func (pool *replicaPool) use(i int) {
	if pool.source != fresh {
		r := pool.replicas[i]
		copy(pool.replicas[pool.used+1:], pool.replicas[pool.used:i])
		pool.replicas[pool.used] = r
	}
	pool.used++
}

// tier is a set of empty replicas that is used up before the next is touched.
type tier struct {
	source source
	// includes reports whether the pool's next replica is in the tier.
	includes func(pool *replicaPool, r *replica) bool
	// savesAccelerators keeps replicas with accelerators for work that no other kind of group could hold.
	savesAccelerators bool
}

func forMin(pool *replicaPool, _ *replica) bool    { return pool.used < pool.group.keptForMin() }
func running(_ *replicaPool, r *replica) bool      { return r.State == Running }
func healthy(pool *replicaPool, _ *replica) bool   { return !pool.group.BackedOff }
func backedOff(pool *replicaPool, _ *replica) bool { return pool.group.BackedOff }
func anyReplica(*replicaPool, *replica) bool       { return true }
func awaitsNodes(pool *replicaPool, _ *replica) bool {
	return pool.group.AwaitsNodes && !pool.group.accelerated
}

var (
	// tiers is the order in which empty replicas get work. Idle and starting replicas of different groups
	// share a tier, so that the packing stays the same as replicas come up.
	tiers = []tier{
		{source: spare, includes: forMin},
		{source: spare, includes: anyReplica},
		{source: fresh, includes: healthy, savesAccelerators: true},
		{source: stuck, includes: awaitsNodes},
		{source: fresh, includes: awaitsNodes},
		{source: fresh, includes: healthy},
		{source: stuck, includes: anyReplica},
		{source: fresh, includes: backedOff},
	}
	// liveFirst puts running replicas first, and so shows what work can use before any Pod starts.
	liveFirst = slices.Concat([]tier{
		{source: spare, includes: func(pool *replicaPool, r *replica) bool { return running(pool, r) && forMin(pool, r) }},
		{source: spare, includes: running},
	}, tiers)
)

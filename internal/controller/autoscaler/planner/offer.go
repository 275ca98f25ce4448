package planner

import (
	"cmp"
	"math"
)

// offer is what the replica at one place in a pool would take from a queue.
type offer struct {
	pool *replicaPool
	at   int
	// hosts are those for which placements and score were worked out.
	hosts      []*host
	placements []placement
	score      score
}

// score ranks offers. After rank, the criteria are those of Ray's autoscaler, in its order.
type score struct {
	rank, preference, kinds int
	// least and mean are taken over a node's resources, each valued at its amount times the cube of its used share.
	least, mean float64
}

// These are the lowest ranks. Accelerators that the work has a claim to rank higher, by that claim.
const (
	wastesAccelerators = iota
	hasNoAccelerators
)

func (o *offer) beats(other *offer) bool {
	a, b := o.score, other.score
	return cmp.Or(
		cmp.Compare(a.rank, b.rank),
		cmp.Compare(a.preference, b.preference),
		cmp.Compare(a.kinds, b.kinds),
		cmp.Compare(a.least, b.least),
		cmp.Compare(a.mean, b.mean),
		cmp.Compare(o.pool.group.Priority, other.pool.group.Priority),
		cmp.Compare(other.pool.group.Hosts, o.pool.group.Hosts),
	) > 0
}

// refreshOffer moves the offer to the first replica of its pool that takes anything, and reports whether the
// tier may use it.
func (p *packing) refreshOffer(o *offer, t tier, q *queue) bool {
	for pool := o.pool; o.at < pool.size && t.includes(pool, pool.at(o.at)); o.at++ {
		hosts := pool.at(o.at).hosts
		if len(hosts) == 0 {
			continue
		}
		// Filling is greedy, so equal hosts take the same requests again for as long as those wait.
		if o.hosts == nil || &o.hosts[0] != &hosts[0] || !q.stillWaiting(o.placements) {
			p.evaluate(o, hosts, q)
		}
		if len(o.placements) > 0 {
			return !t.savesAccelerators || o.score.rank != wastesAccelerators
		}
		if pool.source == fresh {
			break
		}
	}
	return false
}

// evaluate works out what the hosts would take from the queue, and leaves the queue as it was.
func (p *packing) evaluate(o *offer, hosts []*host, q *queue) {
	o.hosts, o.placements = hosts, o.placements[:0]
	for i, h := range hosts {
		before := len(o.placements)
		p.trial.reset(h, p.forFloor)
		o.placements = q.fill(&p.trial, root, o.placements)
		if len(o.placements) == before && i+1 < len(hosts) && hosts[i+1] == h {
			break
		}
	}
	q.rollBack(o.placements)
	if len(o.placements) > 0 {
		o.score = p.score(o, q)
	}
}

// score rates an offer against its group's shape, so that a replica scores the same once it runs.
func (p *packing) score(o *offer, q *queue) score {
	g, s := o.pool.group, score{rank: hasNoAccelerators, least: math.Inf(1)}
	if g.accelerated {
		s.rank = wastesAccelerators
	}
	clear(p.usage)
	for _, placed := range o.placements {
		it := q.items[placed.index]
		if it.claim > noClaim && g.accelerated {
			s.rank = max(s.rank, hasNoAccelerators+int(it.claim))
		}
		if s.preference == 0 {
			s.preference = preference(it.Selectors, o.hosts[0].Labels)
		}
		for _, n := range it.dense {
			p.usage[n.column] += float64(n.amount * placed.count)
		}
	}
	if p.inRayOrder {
		s.rank = min(s.rank, hasNoAccelerators)
	}
	first, other, offered := g.template.hosts[0], g.template.hosts[g.Hosts-1], 0.0
	for c, used := range p.usage {
		if used > 0 {
			s.kinds++
		}
		if amount := float64(first.total[c]); amount > 0 {
			share := used / (amount + float64(other.total[c])*float64(g.Hosts-1))
			value := amount * share * share * share
			s.least = min(s.least, value)
			s.mean += value
			offered++
		}
	}
	if offered == 0 {
		s.least = 0
	}
	s.mean /= max(offered, 1)
	return s
}

package planner

import (
	"cmp"
	"math"
	"slices"
)

// source is where a group's next empty replica comes from.
type source int

const (
	// spare replicas are idle, starting, or already chosen to be added.
	spare source = iota
	// fresh replicas are the room below Max. In a backed-off group they are never added: they only
	// show that work waits for it.
	fresh
	stuck
	sources
)

// line is the empty replicas of one source of one group. The first used of them have work.
type line struct {
	group  *group
	source source
	// units is nil for fresh replicas.
	units      []*unit
	size, used int
}

func (l *line) at(i int) *unit {
	if l.source == fresh {
		return l.group.blank
	}
	return l.units[i]
}

// use gives work to the replica at i, and keeps the order of the others.
func (l *line) use(i int) {
	if l.source != fresh {
		u := l.units[i]
		copy(l.units[l.used+1:], l.units[l.used:i])
		l.units[l.used] = u
	}
	l.used++
}

// tier is supply that is used up before the next is touched.
type tier struct {
	source source
	// open tells whether the line's next replica is in the tier.
	open func(l *line, u *unit) bool
	// thrifty takes accelerators only for work that no other kind of group could hold.
	thrifty bool
}

func forMin(l *line, _ *unit) bool    { return l.used < l.group.keptForMin() }
func running(_ *line, u *unit) bool   { return u.State == Running }
func healthy(l *line, _ *unit) bool   { return !l.group.BackedOff }
func backedOff(l *line, _ *unit) bool { return l.group.BackedOff }
func anyUnit(*line, *unit) bool       { return true }
func awaited(l *line, _ *unit) bool   { return l.group.AwaitsNodes && !l.group.accelerated }

var (
	// tiers is the order of supply after the nodes that have work already. Idle and starting replicas
	// of different groups share a tier, so that the packing stays the same as replicas come up.
	tiers = []tier{
		{source: spare, open: forMin},
		{source: spare, open: anyUnit},
		{source: fresh, open: healthy, thrifty: true},
		{source: stuck, open: awaited},
		{source: fresh, open: awaited},
		{source: fresh, open: healthy},
		{source: stuck, open: anyUnit},
		{source: fresh, open: backedOff},
	}
	// liveFirst is what work can use before any Pod starts.
	liveFirst = slices.Concat([]tier{
		{source: spare, open: func(l *line, u *unit) bool { return running(l, u) && forMin(l, u) }},
		{source: spare, open: running},
	}, tiers)
)

// offer is what the replica at one place in a line would take from a queue.
type offer struct {
	line *line
	at   int
	// hosts are those that takes and score were worked out for.
	hosts []*host
	takes []take
	score score
}

// score ranks offers. After rank, the criteria are those of Ray's autoscaler, in its order.
type score struct {
	rank, preference, kinds int
	// least and mean are over the resources of a node, each as its amount times its use cubed.
	least, mean float64
}

// The ranks above these are those of accelerators that work has a claim to.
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
		cmp.Compare(o.line.group.Priority, other.line.group.Priority),
		cmp.Compare(other.line.group.Hosts, o.line.group.Hosts),
	) > 0
}

// renew moves the offer to the first replica of its line that takes anything, if there is one.
func (p *packing) renew(o *offer, t tier, q *queue) bool {
	for l := o.line; o.at < l.size && t.open(l, l.at(o.at)); o.at++ {
		hosts := l.at(o.at).hosts
		if len(hosts) == 0 {
			continue
		}
		// Filling is greedy, so the same hosts take the same again for as long as it lasts.
		if o.hosts == nil || &o.hosts[0] != &hosts[0] || !q.stillHas(o.takes) {
			p.try(o, hosts, q)
		}
		if len(o.takes) > 0 {
			return !t.thrifty || o.score.rank != wastesAccelerators
		}
		if l.source == fresh {
			break
		}
	}
	return false
}

func (p *packing) try(o *offer, hosts []*host, q *queue) {
	o.hosts, o.takes = hosts, o.takes[:0]
	for i, h := range hosts {
		before := len(o.takes)
		p.trial.reset(h, p.forFloor)
		o.takes = q.fill(&p.trial, 1, o.takes)
		if len(o.takes) == before && i+1 < len(hosts) && hosts[i+1] == h {
			break
		}
	}
	q.giveBack(o.takes)
	if len(o.takes) > 0 {
		o.score = p.score(o, q)
	}
}

// score measures against the group's shape, so that a replica scores the same once it runs.
func (p *packing) score(o *offer, q *queue) score {
	g, s := o.line.group, score{rank: hasNoAccelerators, least: math.Inf(1)}
	if g.accelerated {
		s.rank = wastesAccelerators
	}
	clear(p.usage)
	for _, t := range o.takes {
		it := q.items[t.index]
		if it.claim > noClaim && g.accelerated {
			s.rank = max(s.rank, hasNoAccelerators+int(it.claim))
		}
		if s.preference == 0 {
			s.preference = preference(it.Selectors, o.hosts[0].Labels)
		}
		for _, n := range it.common {
			p.usage[n.column] += float64(n.amount * t.count)
		}
	}
	if p.likeRay {
		s.rank = min(s.rank, hasNoAccelerators)
	}
	first, other, offered := g.blank.hosts[0], g.blank.hosts[g.Hosts-1], 0.0
	for c, used := range p.usage {
		if used > 0 {
			s.kinds++
		}
		if amount := float64(first.total[c]); amount > 0 {
			share := used / (amount + float64(other.total[c])*float64(g.Hosts-1))
			value := amount * share * share * share
			s.least, s.mean, offered = min(s.least, value), s.mean+value, offered+1
		}
	}
	if offered == 0 {
		s.least = 0
	}
	s.mean /= max(offered, 1)
	return s
}

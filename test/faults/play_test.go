package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// gameLength returns the number of rounds, and of actions in each.
func gameLength() (rounds, steps int) {
	if testing.Short() {
		return 2, 6
	}
	return 3, 12
}

// player makes one seed's moves. No random choice depends on what the operator does, so a seed
// always gives the same actions, though not the same timing.
type player struct {
	*world
	dice *rand.Rand
	// favourite gets half of the actions, so that they meet each other's effects.
	favourite          subject
	deleted, suspended map[subject]bool
}

func (w *world) play(restartAPIServer func() error) {
	p := &player{world: w, dice: rand.New(rand.NewPCG(w.seed, 0)), deleted: map[subject]bool{}, suspended: map[subject]bool{}}
	w.await("electing a leader", func() error {
		if w.replicas.leader.Load() == nil {
			return fmt.Errorf("there is none in %s", w.namespace)
		}
		return nil
	})
	p.breakRequests()
	for _, s := range subjects {
		p.create(s)
	}
	p.createLive()
	p.createPool()
	rounds, steps := gameLength()
	for round := range rounds {
		p.favourite = pick(p.dice, subjects...)
		if round == 1 {
			p.regretUpgrade()
		}
		if round == rounds-1 {
			// Chance alone seldom upgrades a service that serves.
			p.breakRequests()
			p.setImage(rayService, 3)
			p.pause(8)
		}
		for step := range steps {
			if p.dice.IntN(3) > 0 {
				p.injectFault()
			}
			p.act()
			p.actOnLive()
			p.actOnPool()
			if p.dice.IntN(3) == 0 {
				p.steerUpgrade()
			}
			if round == 1 && step == steps/2 {
				p.say("restart the API server")
				must(w.t, restartAPIServer())
			}
			p.pause(pick[int64](p.dice, 0, 1, 2, 4, 8, 30))
		}
		p.settle()
	}
	p.finish()
}

func (p *player) say(format string, args ...any) {
	p.note(format, args...)
	p.traceMu.Lock()
	defer p.traceMu.Unlock()
	p.actions = append(p.actions, fmt.Sprintf(format, args...))
}

// pause lets so many changes happen, or fewer if nothing moves.
func (p *player) pause(changes int64) {
	for last, goal := int64(-1), p.changes.Load()+changes; ; {
		now := p.changes.Load()
		if now >= goal || now == last {
			return
		}
		last = now
		for quiet := time.Now().Add(300 * time.Millisecond); p.changes.Load() == now && time.Now().Before(quiet); {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// settle ends all faults, and waits for every object to be what its spec asks for.
func (p *player) settle() {
	p.say("end all faults, and wait")
	p.wire.heal()
	p.mendLive()
	p.catchUp()
	p.await("protecting the work", p.workIsCovered)
	p.await("converging", func() error {
		for _, h := range p.heads {
			h.Heal()
			p.endLiveJobs(h)
		}
		if err := p.converged(); err != nil {
			return err
		}
		for _, service := range all[*rayv1.RayService](p.world) {
			delete(p.ledger.harmed, service.UID)
		}
		return nil
	})
}

// finish lets the jobs end, deletes everything under more faults, and looks for what is left.
func (p *player) finish() {
	p.say("let every job succeed")
	p.await("finishing the jobs", func() error {
		for _, h := range p.heads {
			p.endJobs(h, rayv1.JobSucceeded)
		}
		return cmp.Or(p.converged(), p.poolIsDrained())
	})
	for i := range poolJobs {
		eventually(p.t, "deleting", func() error { return p.delete(poolJob(i)) })
	}
	for _, s := range append([]subject{guestJob, liveCluster, poolCluster}, subjects...) {
		p.injectFault()
		p.say("delete %s", s.kind)
		eventually(p.t, "deleting", func() error { return p.delete(s) })
		p.pause(2)
	}
	p.settle()
	p.await("cleaning up", p.empty)
	// The watcher of a head, and its connection, must end with the object.
	eventually(p.t, "with no object left", func() error {
		return p.goroutines("/internal/controller/raywatch.", "net/http.(*persistConn)")
	})
	p.replicas.stop()
	eventually(p.t, "with the operators stopped", func() error { return p.goroutines("") })
	p.catchUp()
	p.await("cleaning up", p.empty)
}

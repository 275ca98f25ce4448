package controller

import (
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The cache never holds such a child, so no event tells its owner that it has gone.
func TestChildThatComesAndGoesInAGapOfItsWatch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		resource string
		play     func(*scene) (wait func())
	}{
		"a suspended job's cluster": {"rayclusters", func(s *scene) func() {
			j := s.createJob(set("/spec/shutdownAfterJobFinishes", true))
			s.waitEvent("CreatedRayCluster")
			child := j.cluster()
			s.waitQuiet(time.Second)
			j.edit(set("/spec/suspend", true))
			child.waitGone()
			return func() { j.waitState(rayv1.JobDeploymentSuspended) }
		}},
		"a job's cluster": {"rayclusters", func(s *scene) func() {
			j := s.createJob()
			s.waitEvent("CreatedRayCluster")
			s.deleteWhenIdle(j.cluster().object)
			return j.waitRunning
		}},
		"a service's cluster": {"rayclusters", func(s *scene) func() {
			v := s.createService(s.listenServe())
			s.deleteWhenIdle(v.pending().object)
			return v.waitReady
		}},
		"a cluster's Service": {"services", func(s *scene) func() {
			s.readyCluster()
			child := s.service("demo-head-svc")
			s.deleteWhenIdle(child)
			return func() { child.get() }
		}},
		"a cluster's Pod": {"pods", func(s *scene) func() {
			c := s.createCluster()
			lost := c.waitGroup("pool", 2)[0]
			s.deleteWhenIdle(s.object("v1", "Pod", lost.Name))
			return func() { c.waitGroup("pool", 2, lost) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.waitCaughtUp()
			expire := s.api.loseEvents(c.resource)
			wait := c.play(s)
			s.waitQuiet(time.Second)
			expire()
			wait()
		})
	}
}

// deleteWhenIdle waits for the passes that are under way, so that none of them finds the object gone.
func (s *scene) deleteWhenIdle(o object) {
	s.Helper()
	s.waitQuiet(2 * time.Second)
	o.delete()
}

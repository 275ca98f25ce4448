package e2e

import (
	"slices"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestNativeScalesFromZero(t *testing.T) {
	s := full(t)
	c := s.applyAutoscaled(native, newRay)
	c.scalesUpAndDown(c.drive())
	s.step("events", func() {
		c.waitEvent(`ScaledUp: added \d to cpu: .* waits? for 1 CPU.*`)
		c.waitEvent(`ScaledDown: removed \d from cpu: idle for \d+s`)
	})
	head := s.pod(c.head())
	s.step("ray status", func() {
		status := s.kubectl("exec", head.Name, "--", "ray", "status")
		if !strings.Contains(status, "Node status") || !strings.Contains(status, "1 "+rayv1.HeadGroupName) {
			t.Errorf("ray status does not list the head:\n%s", status)
		}
	})
	s.step("no credentials", func() {
		s.equal("containers", len(head.Spec.Containers), 1)
		s.equal("RBAC objects", s.kubectl("get", "serviceaccounts,roles,rolebindings", "-o", "name"), "serviceaccount/default\n")
		s.kubectl("exec", head.Name, "--", "bash", "-c", "test ! -e "+credentials+"/token")
	})
}

func TestScalesFromZero(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		by      scaler
		version string
	}{{native, oldRay}, {sidecarV1, oldRay}, {sidecarV2, oldRay}, {sidecarV1, newRay}, {sidecarV2, newRay}} {
		t.Run(string(tc.by)+"-"+tc.version, func(t *testing.T) {
			s := full(t)
			c := s.applyAutoscaled(tc.by, tc.version)
			d, checkHead := c.drive(), c.watchHead()
			if tc.by != native && s.inLab() {
				s.step("rotate the token", c.rotateToken)
			}
			c.scalesUpAndDown(d)
			checkHead()
		})
	}
}

// scalesUpAndDown goes from no worker to three and back, and loses nothing on the way.
func (c cluster) scalesUpAndDown(d driver) {
	s := c.s
	s.Helper()
	s.equal("workers at the start", len(c.workers()), 0)
	actor, maker, plain := d.actor(), d.tasks(1, oneCPU), d.tasks(1, oneCPU)
	var needed []string
	s.step("scale up", func() {
		needed = slices.Concat(actor.waitHosts(), maker.waitHosts())
		c.waitWorkers(slices.Concat(needed, plain.waitHosts())...)
		s.equal("workers", len(c.workers()), 3)
	})
	s.step("keep an actor and an object", func() {
		// The object's worker is out of work first, so it would be the first to go.
		maker.finish()
		plain.release()
		c.waitWorkers(needed...)
		s.equal("the actor's Pod", actor.waitHosts(), needed[:1])
		maker.release()
	})
	s.step("scale to zero", func() {
		actor.release()
		c.waitWorkers()
		c.waitAutoscaler(rayv1.ReasonAutoscaling)
	})
}

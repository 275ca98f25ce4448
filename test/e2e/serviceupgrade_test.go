package e2e

import (
	"fmt"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// It runs alone, since it kills the operator that all other tests share.
func TestServiceUpgrades(t *testing.T) {
	s := fullAlone(t)
	s.needLab()
	r := s.applyService(oldRay)
	r.changeTemplate("/code:/second")
	r.failAndRevert("/code:/second")
	r.upgradeWithOperatorKilled("/code:/third")
	s.step("a config that Ray rejects", r.rejectConfig)
	s.step("delete the head", r.deleteHead)
}

func (r rayService) changeTemplate(path string) {
	old, next := r.active(), cluster{}
	seen := r.underLoad("a template change", func(*load) {
		r.edit(pythonPath(path)...)
		next = r.waitPending()
		cluster{r.s, r.name}.waitEvent("UpgradeStarted: .*env.*")
		r.waitOnly(next)
	})
	r.s.equal("who answered", seen.sources(), from("hello", old).and("hello", next))
}

func (r rayService) failAndRevert(goodPath string) {
	const cause = "No module named 'greeter'"
	c := r.active()
	checkPods := c.watchPods()
	seen := r.underLoad("a failed upgrade and its revert", func(l *load) {
		r.edit(pythonPath("/absent")...)
		status := r.waitCondition(rayv1.ConditionReconciling, rayv1.ReasonServeFailed, cause)
		r.s.holds("the pending application's message", status.PendingServiceStatus.ApplicationStatuses["greeter"].Message, cause)
		r.waitCondition(rayv1.ConditionUpgradeInProgress, rayv1.ReasonBothClusters, cause)
		r.waitCondition(rayv1.ConditionReady, rayv1.ReasonServing, "")
		l.waitRequests(l.count() + 2*l.perSecond)
		r.edit(pythonPath(goodPath)...)
		r.waitOnly(c)
	})
	r.s.equal("who answered", seen.sources(), from("hello", c))
	r.s.equal("replicas that answered", len(seen.replicas(c)), 1)
	checkPods()
}

// A scheduling gate and a long deletion delay hold the upgrade in each phase, however slow the test is.
func (r rayService) upgradeWithOperatorKilled(path string) {
	s, old, next := r.s, r.active(), cluster{}
	gates := inCluster(gated)[0]
	seen := r.underLoad("an upgrade with the operator killed in each phase", func(l *load) {
		r.edit(append(pythonPath(path), gates, set(deletionDelay, 3600))...)
		next = r.waitPending()
		s.step("kill it once the pending cluster exists", s.replaceOperator)

		r.waitStatus(func(status rayv1.RayServiceStatus) error {
			got := status.PendingServiceStatus
			if got.RayClusterName != next.name || got.ApplicationStatuses["greeter"].Status != "DEPLOYING" {
				return fmt.Errorf("want %s to deploy, got %s with %+v", next.name, got.RayClusterName, got.ApplicationStatuses)
			}
			return nil
		})
		s.step("kill it while the application deploys", s.replaceOperator)
		s.equal("who answered so far", l.seen().sources(), from("hello", old))

		r.edit(edit{Op: "remove", Path: gates.Path})
		for _, pod := range names(next.workers()) {
			s.kubectl("patch", "pod", pod, "--type=merge", "-p", `{"spec": {"schedulingGates": null}}`)
		}
		r.waitSwitch(next)
		s.step("kill it just after the switch", s.replaceOperator)

		l.waitAnswer("hello", next)
		s.eventually(func() error {
			at, err := time.Parse(time.RFC3339, old.get().Annotations[rayv1.AnnotationRetireAt])
			if err != nil || time.Until(at) < 30*time.Minute {
				return fmt.Errorf("want the old cluster to stay for an hour, got %s, %w", at, err)
			}
			return nil
		})
		// This time passes while no operator leads.
		soon := time.Now().Add(10 * time.Second).UTC().Format(time.RFC3339)
		s.kubectl("annotate", "--overwrite", "raycluster", old.name, rayv1.AnnotationRetireAt+"="+soon)
		s.step("kill it while the old cluster drains", s.replaceOperator)
		r.waitOnly(next)
	})
	s.equal("who answered", seen.sources(), from("hello", old).and("hello", next))
	s.equal("replicas that answered", []int{len(seen.replicas(old)), len(seen.replicas(next))}, []int{1, 1})
}

// replaceOperator kills the operator, and returns once another leads. A new Pod avoids the back-off
// that repeated restarts of one container would meet.
func (s *scene) replaceOperator() {
	s.Helper()
	holder := func() string {
		return s.kubectl("get", "leases", "--namespace", operator.namespace, "-o", "jsonpath={.items[*].spec.holderIdentity}")
	}
	s.killOperator()
	dead := holder()
	s.kubectl("delete", "pods", "--namespace", operator.namespace, "-l", operatorLabel, "--now")
	s.eventually(func() error {
		now := holder()
		return failIf(now == dead || now == "", "the Lease is held by %q", now)
	})
}

func (r rayService) rejectConfig() {
	before := r.waitAnswers()
	r.edit(greeter("max_ongoing_requests: -1, user_config: {greeting: rejected}"))
	r.waitCondition(rayv1.ConditionStalled, rayv1.ReasonServeRejected, "max_ongoing_requests")
	r.waitCondition(rayv1.ConditionReady, rayv1.ReasonServing, "")
	if after, err := ask(r.url, 0); err != nil || after != before {
		r.s.Errorf("the answer was %v, and is now %v, %v", before, after, err)
	}
}

// The spec still holds the rejected config, so the new head must get the last one that Ray took.
func (r rayService) deleteHead() {
	c, before := r.active(), r.waitAnswers()
	r.s.kubectl("delete", "pod", c.head(), "--now")
	r.s.eventually(func() error {
		if got, err := ask(r.url, 0); err != nil || got.replica == before.replica || got.greeting != "hello" || got.cluster != c.name {
			return fmt.Errorf("want hello from a new replica of %s, got %v, %w", c.name, got, err)
		}
		return nil
	})
	r.edit(greeter("user_config: {greeting: mended}"))
	r.waitOnly(c)
	r.s.equal("the greeting", r.waitAnswers().greeting, "mended")
}

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// guarded has upgrades judged by their error rate.
var guarded = set("/metadata/annotations", map[string]string{rayv1.AnnotationMaxErrorRate: "5%"})

// version is an upgrade to a new cluster, on which the greeter has this user_config.
func version(name, config string) []edit {
	return append(pythonPath("/code:/"+name), greeter("user_config: {"+config+"}"))
}

func (r rayService) rollout(status int, arguments ...string) (stdout, stderr string) {
	r.s.Helper()
	if slices.Contains(arguments, "--wait") || arguments[0] == "status" {
		arguments = append(arguments, "--timeout", (2 * *patience).String())
	}
	return r.s.runPlugin(status, "", append([]string{"rollout", arguments[0], "rayservice/" + r.name}, arguments[1:]...)...)
}

func (r rayService) holdAt(percent string) {
	r.s.Helper()
	r.s.kubectl("annotate", "--overwrite", "rayservice", r.name, rayv1.AnnotationHoldAt+"="+percent)
}

// rollsBackABadVersion shows that only the bad version's own requests fail, and none once the service is Stalled.
func (r rayService) rollsBackABadVersion() {
	s, good := r.s, r.active()
	checkPods := good.watchPods()
	seen := r.underLoad("a version that fails every request", func(l *load) {
		l.expectErrors(func() {
			l.ease(func() {
				r.edit(version("bad", "fail: true")...)
				r.waitPending().waitNewHead("")
			})
			_, stderr := r.rollout(1, "status")
			s.holds("the reason", stderr, "the upgrade was rolled back, since the error rate is past the limit of 5%")
			// Requests that were on their way still fail, and Services take a moment to follow.
			l.waitRequests(l.count() + 2*l.perSecond)
		})
	})
	s.equal("who answered", seen.sources(), from("hello", good))
	status := r.waitCondition(rayv1.ConditionStalled, rayv1.ReasonErrorRateExceeded, "requests failed (100%)")
	s.equal("the good cluster's failures", status.RecentRequests[1].Failed, int64(0))
	s.holds("the spec", r.get().Spec.ServeConfigV2, "fail: true")
	cluster{s, r.name}.waitEvent("ErrorRateExceeded: .* requests failed.*")
	report, _ := s.runPlugin(1, "", "doctor", "rayservice/"+r.name)
	s.holds("doctor's report", report, rayv1.ReasonErrorRateExceeded)
	checkPods()
}

// holdsAndPromotes returns the cluster of a good version.
func (r rayService) holdsAndPromotes(percent string) (next cluster) {
	s, old := r.s, r.active()
	r.holdAt(percent)
	seen := r.underLoad("a good version that is held at "+percent+", and promoted", func(l *load) {
		l.ease(func() {
			r.edit(version("good", "greeting: welcome")...)
			next = r.waitPending()
			stdout, _ := r.rollout(0, "status", "--until-held")
			s.holds("the result", stdout, "is held at "+percent+"% of the traffic")
		})
		s.eventually(func() error {
			got, err := ask(fmt.Sprintf("http://%s-preview-svc.%s.svc.cluster.local:8000/", r.name, s.namespace), 0)
			return failIf(err != nil || got.cluster != next.name, "the preview answers %v, %v", got, err)
		})
		l.waitRequests(l.count() + 3*l.perSecond)
		s.equal("the held cluster has traffic", l.seen().sources()["welcome from "+next.name], percent != "0")
		if percent != "0" {
			s.wait("condition="+rayv1.ConditionErrorRateAcceptable, "rayservice/"+r.name)
		}
		r.waitCondition(rayv1.ConditionReconciling, rayv1.ReasonUpgradeHeld, next.name)
		r.rollout(0, "promote", "--wait")
		r.waitOnly(next)
	})
	s.equal("who answered", seen.sources(), from("hello", old).and("welcome", next))
	s.waitGone("services", "-l", rayv1.LabelPreview)
	return next
}

// revertsToTheRetiringCluster starts from the version that holdsAndPromotes leaves.
func (r rayService) revertsToTheRetiringCluster(good cluster) {
	s, checkPods := r.s, good.watchPods()
	s.kubectl("annotate", "rayservice", r.name, rayv1.AnnotationHoldAt+"-", rayv1.AnnotationMaxErrorRate+"-")
	r.underLoad("a revert just after the switch", func(l *load) {
		l.ease(func() {
			r.edit(append(version("regretted", "greeting: oops"), set(deletionDelay, 3600))...)
			l.waitAnswer("oops", r.waitPending())
			r.waitSettled()
		})
		reverted := time.Now()
		r.edit(append(version("good", "greeting: welcome"), set(deletionDelay, 5))...)
		for got := (answer{}); got.cluster != good.name && time.Since(reverted) < *patience; time.Sleep(20 * time.Millisecond) {
			got, _ = ask(r.url, 0) // The load reports failures.
		}
		s.Logf("the old cluster answers %s after the revert", time.Since(reverted).Round(time.Millisecond))
		r.waitOnly(good)
	})
	checkPods()
}

func TestServiceRollsBackABadVersion(t *testing.T) {
	s := quick(t)
	s.needLab()
	s.applyService(oldRay, guarded).rollsBackABadVersion()
}

// These run alone, since two clusters under load need both cores.
func TestServiceCanaries(t *testing.T) {
	for _, ray := range []string{oldRay, newRay} {
		t.Run(ray, func(t *testing.T) {
			s := fullAlone(t)
			s.needLab()
			r := s.applyService(ray, guarded)
			r.rollsBackABadVersion()
			r.revertsToTheRetiringCluster(r.holdsAndPromotes("0"))
		})
	}
}

func TestServiceCanariesBehindAGateway(t *testing.T) {
	s := fullAlone(t)
	s.needLab()
	s.startGateway()
	r := s.applyService(oldRay, append(autoscaled(native), incremental(25, 3))...)
	r.url = "http://" + gatewayAddress + "/"
	r.waitAnswers()
	s.kubectl("annotate", "rayservice", r.name, rayv1.AnnotationMaxErrorRate+"=5%")
	r.rollsBackABadVersion()
	good := r.holdsAndPromotes("25")

	r.underLoad("a version that is aborted, tried again and reverted after its last step", func(l *load) {
		l.ease(func() {
			r.edit(append(version("doubtful", "greeting: maybe"), set(deletionDelay, 3600))...)
			r.rollout(0, "status", "--until-held")
		})
		stdout, _ := r.rollout(0, "abort", "--wait")
		s.holds("the result", stdout, "has all its traffic back on "+good.name)
		r.waitStatus(func(status rayv1.RayServiceStatus) error {
			return failIf(status.PendingServiceStatus.RayClusterName != "", "the aborted cluster is still pending")
		})
		l.ease(func() { r.rollout(0, "retry", "--wait") })
		r.rollout(0, "promote", "--wait")
		r.edit(version("good", "greeting: welcome")...)
		s.equal("the active cluster", r.waitSettled().name, good.name)
	})
}

package rayservice

import (
	"cmp"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
)

// measured gives the present stage a reading, in which the old cluster has had no errors.
func measured(failed, requests int64) change {
	return func(w *world) {
		t := w.observe().trial
		next := canary.Measure{Counts: canary.Counts{Requests: requests, Failed: failed}}
		old := canary.Measure{Counts: canary.Counts{Requests: 500}}
		w.reading = &reading{stage: t.stage(), limit: t.limit, next: next, old: old, verdict: canary.Judge(t.limit, next, old)}
	}
}

var (
	judged     = annotate(rayv1.AnnotationMaxErrorRate, "5%")
	doesWell   = measured(1, 100)
	doesBadly  = measured(60, 100)
	unreadable = func(w *world) {
		w.change(measured(0, 0))
		w.reading.verdict, w.reading.missing = canary.Unmeasured, "Pod head: refused"
	}
	waived = decide(canary.Record{Promoted: true, Waived: true})
)

func TestEachIncrementalStepNeedsAPass(t *testing.T) {
	first, last := at(100, 50, 30), at(50, 100, 100)
	for name, c := range map[string]struct {
		changes     []change
		want, cause string
	}{
		"the first move needs none": {[]change{at(100, 50, 0)}, "old 70/100, new 30/50", ""},
		"no reading yet":            {[]change{first}, "old 70/100, new 30/50", rayv1.ReasonTooFewRequests},
		"too few requests":          {[]change{first, measured(5, 5)}, "old 70/100, new 30/50", rayv1.ReasonTooFewRequests},
		"no metrics":                {[]change{first, unreadable}, "old 70/100, new 30/50", rayv1.ReasonMetricsMissing},
		"a pass":                    {[]change{first, doesWell}, "old 50/100, new 50/50", ""},
		"the last step's pass":      {[]change{first, doesWell, at(100, 50, 50)}, "old 50/100, new 50/50", rayv1.ReasonTooFewRequests},
		"a waiver":                  {[]change{first, waived}, "old 50/100, new 50/50", ""},
		"is none for a failure":     {[]change{first, waived, doesBadly}, "old 70/100, new 30/50", ""},
		"the way back stays":        {[]change{last}, "old 0/50, new 100/100", rayv1.ReasonTooFewRequests},
		"until the last pass":       {[]change{last, doesWell}, "old 0/0, new 100/100", ""},
		"a revert needs none":       {[]change{first, revert}, "old 100/100, new 0/50", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t, inSteps, judged).change(c.changes...).change(rested)
			w.equal("the cause", w.wantStep(c.want).cause.Reason, cmp.Or(c.cause, rayv1.ReasonShiftingTraffic))
		})
	}
}

func (w *world) wantRolledBack(reason string, phrases ...string) {
	w.t.Helper()
	w.wantCondition(rayv1.ConditionStalled, "True "+reason, append(phrases, "rollout retry")...)
	w.wantCondition(rayv1.ConditionReady, "True "+rayv1.ReasonServing)
	status := w.service.Status
	w.equal("the active cluster", status.ActiveServiceStatus.RayClusterName, "shop-old")
	w.equal("the pending cluster", status.PendingServiceStatus.RayClusterName, "")
	w.equal("the old cluster's configs", len(w.old().configs()), 1)
	w.equal("clusters created", w.created, 2)
}

func TestFailedTrialIsRolledBackUntilAnEditOrARetry(t *testing.T) {
	strategies := map[string]func(*testing.T) *world{
		"at once":  func(t *testing.T) *world { return running(t, judged).change(image("second"), otherApp, settled) },
		"in steps": func(t *testing.T) *world { return upgrading(t, inSteps, judged).change(otherApp, at(50, 100, 80)) },
	}
	afterwards := map[string]struct {
		change  change
		created int
	}{
		"a retry":        {func(w *world) { delete(w.service.Annotations, rayv1.AnnotationRollout) }, 3},
		"a new config":   {serveConfig(webApp), 3},
		"a new image":    {image("third"), 3},
		"a revert":       {func(w *world) { w.change(revert, serveConfig(webApp)) }, 2},
		"a lost cluster": {gone("shop-old"), 3},
	}
	for strategy, upgrade := range strategies {
		for name, c := range afterwards {
			t.Run(strategy+"/"+name, func(t *testing.T) {
				w := upgrade(t).change(doesBadly, settled, after(10*time.Second), settled)
				const counts = "60 of 100 requests failed (60%)"
				w.wantRolledBack(rayv1.ReasonErrorRateExceeded, counts, "0 of 500")
				w.wantCondition(rayv1.ConditionErrorRateAcceptable, "False "+rayv1.ReasonErrorRateExceeded, counts)
				w.wantEvent(rayv1.ReasonErrorRateExceeded, counts)
				w.equal("status.recentRequests", w.service.Status.RecentRequests[0], rayv1.ClusterRequests{
					RayClusterName: "shop-new", Requests: 100, Failed: 60,
				})

				w.reading = nil
				w.change(c.change, settled).wantCondition(rayv1.ConditionStalled, "")
				w.equal("clusters created", w.created, c.created)
				w.equal("the record", w.service.Annotations[rayv1.AnnotationRollout], "")
			})
		}
	}
}

func TestFailedIncrementalTrialLosesAllItsTrafficInOneStep(t *testing.T) {
	w := upgrading(t, inSteps, judged).change(at(50, 100, 80), doesBadly, onePass, gatewayLags)
	w.wantStep("old 100/100, new 0/50")
	w.settle().wantCondition(rayv1.ConditionStalled, "")
}

func TestFailedTrialKeepsItsTrafficWhileTheOldClusterCannotTakeIt(t *testing.T) {
	w := running(t, judged).change(image("second"), settled, onOld(loseAllPods), doesBadly, settled)
	w.wantStep("new, old")
	w.change(onOld((*fakeCluster).run), settled).wantRolledBack(rayv1.ReasonErrorRateExceeded)
}

func TestOldClusterStaysUntilTheNewOneHasPassed(t *testing.T) {
	both, one := []string{"shop-new", "shop-old"}, []string{"shop-new"}
	late := after(time.Hour)
	for name, c := range map[string]struct {
		changes  []change
		clusters []string
		busy     string
	}{
		"a pass, within the delay": {[]change{doesWell}, both, "True " + rayv1.ReasonWatchingErrors},
		"a pass, after it":         {[]change{doesWell, late}, one, ""},
		"too few requests":         {[]change{measured(0, 3), late}, both, "True " + rayv1.ReasonTooFewRequests},
		"no metrics":               {[]change{unreadable, late}, both, "True " + rayv1.ReasonMetricsMissing},
		"a new operator":           {[]change{late}, both, "True " + rayv1.ReasonTooFewRequests},
		"a waiver":                 {[]change{waived, late}, one, ""},
		"the limit is removed":     {[]change{func(w *world) { clear(w.service.Annotations) }, late}, one, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, judged).change(image("second"), settled).change(c.changes...).settle()
			w.wantClusters(c.clusters...)
			w.wantCondition(rayv1.ConditionReconciling, c.busy)
			w.equal("the record", w.service.Annotations[rayv1.AnnotationRollout], "")
		})
	}
}

func TestFirstClusterIsNeitherHeldNorJudged(t *testing.T) {
	w := running(t, judged, holdAt("0"))
	w.wantCondition(rayv1.ConditionReconciling, "")
	w.wantCondition(rayv1.ConditionErrorRateAcceptable, "")
}

package rayservice

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// at puts an incremental upgrade at a stage, which it reached at the start of time.
func at(oldCapacity, newCapacity, newTraffic int32) change {
	return func(w *world) {
		old, next := &w.service.Status.ActiveServiceStatus, &w.service.Status.PendingServiceStatus
		old.TargetCapacity, old.TrafficRoutedPercent = &oldCapacity, new(full-newTraffic)
		next.TargetCapacity, next.TrafficRoutedPercent = &newCapacity, &newTraffic
		old.LastTrafficMigratedTime, next.LastTrafficMigratedTime = &metav1.Time{Time: start}, &metav1.Time{Time: start}
	}
}

func after(d time.Duration) change { return func(w *world) { w.now = start.Add(d) } }

// stage words a status as "name traffic/capacity" for the active cluster, then the pending one.
func stage(status *rayv1.RayServiceStatus) string {
	word := func(s rayv1.ServeClusterStatus) string {
		if s.TargetCapacity == nil {
			return s.RayClusterName
		}
		return fmt.Sprintf("%s %d/%d", s.RayClusterName, *s.TrafficRoutedPercent, *s.TargetCapacity)
	}
	if status.PendingServiceStatus.RayClusterName == "" {
		return word(status.ActiveServiceStatus)
	}
	return word(status.ActiveServiceStatus) + ", " + word(status.PendingServiceStatus)
}

func (w *world) wantStage(want string) plan {
	w.t.Helper()
	plan := step(&w.facts)
	if got := stage(plan.status); got != want {
		w.t.Errorf("got %q, want %q; the cause is %+v", got, want, plan.cause)
	}
	return plan
}

func loseAllPods(s *side) { s.setPods(nil); s.word = nil }

var outages = map[string]func(*side){
	"head crash-looping or on a lost node": func(s *side) { s.head.Status.Conditions[0].Status = corev1.ConditionFalse; s.word = nil },
	"head being deleted":                   func(s *side) { s.head.DeletionTimestamp = &metav1.Time{}; s.setPods(s.pods); s.word = nil },
	"no Pods":                              loseAllPods,
	"cluster deleted":                      func(s *side) { *s = side{name: s.name} },
	"cluster suspended":                    func(s *side) { s.cluster.Spec.Suspend = new(true) },
	"dashboard silent":                     func(s *side) { s.word.failing, s.word.silence = true, "connection refused" },
	"application unhealthy":                func(s *side) { says(s, "UNHEALTHY", 1) },
	"application failed":                   func(s *side) { says(s, "DEPLOY_FAILED", 1) },
	"application gone":                     func(s *side) { s.word.status.Apps = nil },
	"no replica":                           func(s *side) { says(s, "DEPLOYING", 0) },
	"no endpoint": func(s *side) {
		for i := range s.pods {
			s.pods[i].Labels[rayv1.LabelServe] = "false"
		}
	},
}

func TestPendingClusterThatFailsGivesEverythingBack(t *testing.T) {
	stages := map[string]change{"first step": at(100, 50, 30), "half way": at(50, 100, 80), "about to be promoted": at(0, 100, 100)}
	specs := map[string]change{"upgrading": image("second"), "reverted": image("first"), "invalid": serveConfig("[")}
	for outage, fail := range outages {
		for stageName, stage := range stages {
			for specName, spec := range specs {
				t.Run(outage+"/"+stageName+"/"+specName, func(t *testing.T) {
					w := upgrading(t, inSteps)
					fail(&w.pending)
					w.change(stage, spec)
					w.routing = &diagnose.Finding{Reason: rayv1.ReasonGatewayNotReady}
					if plan := w.wantStage("old 100/100, new 0/50"); plan.createPending || !plan.movesTraffic {
						t.Errorf("createPending is %t, and movesTraffic %t", plan.createPending, plan.movesTraffic)
					}
				})
			}
		}
	}
}

func TestPendingClusterThatFailsGetsNothing(t *testing.T) {
	for outage, fail := range outages {
		t.Run(outage, func(t *testing.T) {
			w := upgrading(t, inSteps)
			fail(&w.pending)
			w.change(at(100, 50, 0), after(2*time.Hour))
			w.wantStage("old 100/100, new 0/50")

			w = upgrading(t)
			fail(&w.pending)
			w.change()
			w.wantStage("old, new")
		})
	}
}

func TestIncrementalSteps(t *testing.T) {
	rested, revert := after(time.Hour), image("first")
	pending := func(do func(*side)) change { return func(w *world) { do(&w.pending) } }
	active := func(do func(*side)) change { return func(w *world) { do(&w.active) } }
	unhealthy, unasked := outages["application unhealthy"], func(s *side) { s.word = nil }
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"first capacity":         {[]change{at(100, 0, 0), pending(loseAllPods)}, "old 100/100, new 0/50"},
		"waits for the interval": {[]change{at(100, 50, 30)}, "old 70/100, new 30/50"},
		"moves traffic":          {[]change{at(100, 50, 30), rested}, "old 50/100, new 50/50"},
		"shrinks the old":        {[]change{at(100, 50, 50), rested}, "old 50/50, new 50/50"},
		"grows the new":          {[]change{at(50, 50, 50)}, "old 50/50, new 50/100"},
		"promotes":               {[]change{at(0, 100, 100)}, "new 100/100"},
		"resumes after a repair": {[]change{at(100, 50, 0), rested}, "old 70/100, new 30/50"},

		"holds while the new grows":     {[]change{at(50, 100, 50), rested, pending(func(s *side) { says(s, "DEPLOYING", 1) })}, "old 50/50, new 50/100"},
		"holds after one failed call":   {[]change{at(100, 50, 30), rested, pending(func(s *side) { s.word.failing = true })}, "old 70/100, new 30/50"},
		"does not shrink on no answer":  {[]change{at(100, 50, 50), rested, pending(unasked)}, "old 50/100, new 50/50"},
		"does not promote on no answer": {[]change{at(0, 100, 100), pending(unasked)}, "old 0/0, new 100/100"},
		"waking from zero is no outage": {[]change{at(100, 50, 30), pending(func(s *side) { says(s, "RUNNING", 0) })}, "old 70/100, new 30/50"},

		"both unhealthy":             {[]change{at(50, 100, 80), active(unhealthy), pending(unhealthy)}, "old 20/100, new 80/100"},
		"old is unhealthy, new dead": {[]change{at(50, 100, 80), active(unhealthy), pending(loseAllPods)}, "old 100/100, new 0/50"},
		"old is dead, new unhealthy": {[]change{at(50, 100, 80), active(loseAllPods), pending(unhealthy)}, "old 20/100, new 80/100"},
		"old is dead":                {[]change{at(100, 50, 30), active(loseAllPods)}, "old 0/100, new 100/100"},
		"old is gone":                {[]change{at(100, 50, 30), active(outages["cluster deleted"])}, "new 100/100"},
		"old is dead, a third spec":  {[]change{at(100, 50, 30), active(loseAllPods), image("third")}, "new 100/100"},

		"a revert moves at once":          {[]change{at(100, 50, 50), revert}, "old 80/100, new 20/50"},
		"a revert grows the old at once":  {[]change{at(0, 100, 100), revert}, "old 0/50, new 100/100"},
		"a revert lets the gateway learn": {[]change{at(100, 50, 0), revert}, "old 100/100, new 0/50"},
		"a revert then shrinks the new":   {[]change{at(100, 50, 0), revert, after(settleTime)}, "old 100/100, new 0/0"},
		"a revert ends":                   {[]change{at(100, 0, 0), revert}, "old 100/100"},
		"a revert drops a failed cluster": {[]change{at(100, 50, 0), revert, pending(unhealthy)}, "old 100/100"},
		"a revert spares a sick old one":  {[]change{at(100, 50, 50), revert, active(unhealthy)}, "old 50/100, new 50/50"},
		"a revert ends on a sick old one": {[]change{at(100, 50, 0), revert, active(unhealthy), after(settleTime)}, "old 100/100, new 0/0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t, inSteps)
			w.change(tc.changes...)
			w.wantStage(tc.want)
		})
	}
}

func TestCapacityIsSentOnlyInAnUpgrade(t *testing.T) {
	const none = -1
	for name, tc := range map[string]struct {
		change          change
		active, pending int32
	}{
		"the old cluster is whole": {at(100, 50, 30), none, 50},
		"it has shrunk":            {at(50, 100, 80), 50, 100},
		"it is gone":               {func(w *world) { at(100, 50, 30)(w); w.active = side{} }, none, none},
		"no upgrade": {func(w *world) {
			at(100, 0, 0)(w)
			w.pending, w.service.Status.PendingServiceStatus = side{}, rayv1.ServeClusterStatus{}
		}, none, none},
	} {
		w := upgrading(t, inSteps)
		w.change(tc.change)
		active, pending := ptr.Deref(w.capacity(&w.active), none), ptr.Deref(w.capacity(&w.pending), none)
		if active != tc.active || pending != tc.pending {
			t.Errorf("%s: got %d and %d, want %d and %d", name, active, pending, tc.active, tc.pending)
		}
	}
}

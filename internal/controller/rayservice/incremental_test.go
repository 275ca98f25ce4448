package rayservice

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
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

var rested = after(time.Hour)

func gatewayLags(w *world) {
	w.applied.routing = &diagnose.Finding{Reason: rayv1.ReasonGatewayNotReady, Message: "not yet"}
}

var outages = map[string]change{
	"head crash-looping or on a lost node": onNew(func(c *fakeCluster) { unready(c.head()) }),

	"head being deleted":    onNew(func(c *fakeCluster) { c.head().DeletionTimestamp = &metav1.Time{} }),
	"no Pods":               onNew(loseAllPods),
	"cluster deleted":       gone("shop-new"),
	"cluster suspended":     onNew(func(c *fakeCluster) { c.Spec.Suspend = new(true) }),
	"dashboard down":        onNew(dashboardFails),
	"application unhealthy": onNew(appIs("UNHEALTHY", "")),
	"application failed":    onNew(appIs("DEPLOY_FAILED", "")),
	"application gone":      onNew(func(c *fakeCluster) { c.reply.status.Apps = nil }),
	"no replica":            onNew(func(c *fakeCluster) { c.says("DEPLOYING", 1, 0) }),
	"no endpoint":           onNew(noEndpoints),
}

func TestPendingClusterThatFailsGivesEverythingBack(t *testing.T) {
	stages := map[string]change{"first step": at(100, 50, 30), "half way": at(50, 100, 80), "about to be promoted": at(0, 100, 100)}
	specs := map[string]change{"upgrading": image("second"), "reverted": revert, "invalid": invalid}
	for outage, fail := range outages {
		for stageName, stage := range stages {
			for specName, spec := range specs {
				t.Run(outage+"/"+stageName+"/"+specName, func(t *testing.T) {
					w := upgrading(t, inSteps).change(fail, stage, spec, gatewayLags)
					next := w.wantStep("old 100/100, new 0/50")
					w.equal("createsPending and movesTraffic", []bool{next.createsPending, next.movesTraffic}, []bool{false, true})
				})
			}
		}
	}
}

func TestPendingClusterThatFailsGetsNothing(t *testing.T) {
	for outage, fail := range outages {
		t.Run(outage, func(t *testing.T) {
			upgrading(t, inSteps).change(fail, at(100, 50, 0), rested).wantStep("old 100/100, new 0/50")
			upgrading(t).change(fail).wantStep("old, new")
		})
	}
}

func TestIncrementalSteps(t *testing.T) {
	unhealthy := appIs("UNHEALTHY", "")
	growing := onNew(func(c *fakeCluster) { c.says("DEPLOYING", 1, 1) })
	wakingUp := onNew(func(c *fakeCluster) { c.says("RUNNING", 1, 0) })
	oneFailedCall := onNew(func(c *fakeCluster) { c.reply.failing = true })
	stillShrinking := onOld(func(c *fakeCluster) { c.says("RUNNING", 1, 2) })
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"first capacity":         {[]change{at(100, 0, 0), onNew(loseAllPods)}, "old 100/100, new 0/50"},
		"waits for the interval": {[]change{at(100, 50, 30)}, "old 70/100, new 30/50"},
		"moves traffic":          {[]change{at(100, 50, 30), rested}, "old 50/100, new 50/50"},
		"shrinks the old":        {[]change{at(100, 50, 50), rested}, "old 50/50, new 50/50"},
		"grows the new":          {[]change{at(50, 50, 50)}, "old 50/50, new 50/100"},
		"promotes":               {[]change{at(0, 100, 100)}, "new 100/100"},
		"resumes after a repair": {[]change{at(100, 50, 0), rested}, "old 70/100, new 30/50"},

		"holds while the old shrinks":    {[]change{at(50, 50, 50), stillShrinking}, "old 50/50, new 50/50"},
		"holds while the gateway lags":   {[]change{at(100, 50, 30), rested, gatewayLags}, "old 70/100, new 30/50"},
		"does not promote while it lags": {[]change{at(0, 100, 100), gatewayLags}, "old 0/0, new 100/100"},
		"holds while the new grows":      {[]change{at(50, 100, 50), rested, growing}, "old 50/50, new 50/100"},
		"holds after one failed call":    {[]change{at(100, 50, 30), rested, oneFailedCall}, "old 70/100, new 30/50"},
		"does not shrink on no answer":   {[]change{at(100, 50, 50), rested, onNew(noReply)}, "old 50/100, new 50/50"},
		"does not promote on no answer":  {[]change{at(0, 100, 100), onNew(noReply)}, "old 0/0, new 100/100"},
		"waking from zero is no outage":  {[]change{at(100, 50, 30), wakingUp}, "old 70/100, new 30/50"},

		"NewCluster ends the steps":       {[]change{at(100, 50, 30), allAtOnce}, "new"},
		"percentages outlast the Gateway": {[]change{at(100, 50, 30), allAtOnce, gatewayLags}, "new 30/50"},

		"both unhealthy":             {[]change{at(50, 100, 80), onOld(unhealthy), onNew(unhealthy)}, "old 20/100, new 80/100"},
		"old is unhealthy, new dead": {[]change{at(50, 100, 80), onOld(unhealthy), onNew(loseAllPods)}, "old 100/100, new 0/50"},
		"old is dead, new unhealthy": {[]change{at(50, 100, 80), onOld(loseAllPods), onNew(unhealthy)}, "old 20/100, new 80/100"},
		"old is dead":                {[]change{at(100, 50, 30), onOld(loseAllPods)}, "old 0/100, new 100/100"},
		"old is gone":                {[]change{at(100, 50, 30), gone("shop-old")}, "new 100/100"},
		"old is dead, a third spec":  {[]change{at(100, 50, 30), onOld(loseAllPods), image("third")}, "new 100/100"},

		"a revert moves at once":          {[]change{at(100, 50, 50), revert}, "old 80/100, new 20/50"},
		"a revert grows the old at once":  {[]change{at(0, 100, 100), revert}, "old 0/50, new 100/100"},
		"a revert lets the gateway learn": {[]change{at(100, 50, 0), revert}, "old 100/100, new 0/50"},
		"a revert then shrinks the new":   {[]change{at(100, 50, 0), revert, after(settleTime)}, "old 100/100, new 0/0"},
		"a revert ends":                   {[]change{at(100, 0, 0), revert}, "old 100/100"},
		"a revert drops a failed cluster": {[]change{at(100, 50, 0), revert, onNew(unhealthy)}, "old 100/100"},
		"a revert spares a sick old one":  {[]change{at(100, 50, 50), revert, onOld(unhealthy)}, "old 50/100, new 50/50"},
		"a revert ends on a sick old one": {[]change{at(100, 50, 0), revert, onOld(unhealthy), after(settleTime)}, "old 100/100, new 0/0"},
	} {
		t.Run(name, func(t *testing.T) { upgrading(t, inSteps).change(tc.changes...).wantStep(tc.want) })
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
		"it is gone":               {func(w *world) { w.change(at(100, 50, 30), gone("shop-old")) }, none, none},
		"no upgrade":               {func(w *world) { w.change(revert, settled) }, none, none},
	} {
		seen := upgrading(t, inSteps).change(tc.change).observe()
		active, pending := ptr.Deref(seen.capacity(&seen.active), none), ptr.Deref(seen.capacity(&seen.pending), none)
		if active != tc.active || pending != tc.pending {
			t.Errorf("%s: got %d and %d, want %d and %d", name, active, pending, tc.active, tc.pending)
		}
	}
}

// capacities lists the changes of target_capacity that Serve has accepted. A request without one means 100.
func (c *fakeCluster) capacities() (list []int32) {
	for _, request := range c.sent {
		body := struct {
			Capacity int32 `json:"target_capacity"`
		}{full}
		_ = json.Unmarshal(request.body, &body) // A body that does not decode shows as a wrong capacity.
		list = append(list, body.Capacity)
	}
	return slices.Compact(list)
}

// shiftUntil runs passes, and skips the time between them, until the pending cluster has that share or
// has lost its role. It returns the shares on the way, and fails if one exceeds a cluster's capacity.
func (w *world) shiftUntil(share int32) (shares []int32) {
	w.t.Helper()
	for range 100 {
		now := w.observe().pendingShare()
		if w.service.Status.PendingServiceStatus.RayClusterName != "shop-new" {
			return shares
		}
		shares = slices.Compact(append(shares, now))
		old, next := w.old().capacities(), w.next().capacities()
		if full-now > old[len(old)-1] || now > next[len(next)-1] {
			w.t.Fatalf("the new cluster takes %d%%, with the capacities %v and %v", now, old, next)
		}
		if now == share {
			return shares
		}
		if due := w.plan().next.due; !w.pass() && !due.IsZero() {
			w.now = due
		}
	}
	w.t.Fatalf("the shares end at %v: %v", shares, w.service.Status.Conditions)
	return nil
}

// theEnd is a share that no upgrade reaches.
const theEnd = -1

func TestIncrementalUpgrade(t *testing.T) {
	w := running(t, inSteps).change(image("second"), otherApp).startCluster()
	w.equal("shares", w.shiftUntil(theEnd), []int32{0, 30, 50, 80, 100})
	w.settle().wantStep("new 100/100")
	w.equal("the new cluster's capacities", w.next().capacities(), []int32{50, 100})
	w.equal("the old cluster's capacities", w.old().capacities(), []int32{100, 50, 0})
	w.equal("the old cluster's configs", len(w.old().configs()), 1)
	last := string(w.next().sent[len(w.next().sent)-1].body)
	w.equal("target_capacity is still sent", strings.Contains(last, "target_capacity"), false)
}

func TestIncrementalUpgradeThatKubeRayBegan(t *testing.T) {
	w := upgrading(t, inSteps).change(at(100, 50, 30))
	for _, c := range w.clusters {
		delete(c.Annotations, rayv1.AnnotationSource)
		c.sent, c.reply.accepted = nil, acceptedRequest{}
	}
	takeover.Carry(&w.service.ObjectMeta, &takeover.Record{Kind: kindRayService}, "")
	w.deploy()
	w.equal("shares", w.shiftUntil(theEnd), []int32{30, 50, 80, 100})
	w.equal("the new cluster's capacities", w.next().capacities(), []int32{50, 100})
	w.change(settled, after(24*time.Hour), settled).wantClusters("shop-new")
}

func TestRollback(t *testing.T) {
	for share, want := range map[int32][]int32{
		0: {0}, 30: {30, 0}, 50: {50, 20, 0}, 80: {80, 50, 20, 0}, 100: {100, 70, 50, 20, 0},
	} {
		t.Run(fmt.Sprint("at ", share), func(t *testing.T) {
			w := running(t, inSteps).change(image("second"), otherApp).startCluster()
			w.shiftUntil(share)
			reverted := w.change(revert, serveConfig(webApp)).now
			w.equal("rollingBack", w.plan().next.rollingBack, share > 0)
			w.equal("shares", w.shiftUntil(theEnd), want)
			if took := w.now.Sub(reverted); took > 2*settleTime {
				t.Errorf("the rollback waited for %s", took)
			}
			w.settle().wantStep("old 100/100")
			w.wantCondition(rayv1.ConditionRollbackInProgress, "")
			w.equal("routes", describeRoutes(w.plan().routes), "head to old, Gateway, HTTPRoute old=100")
			w.equal("the old cluster's configs", len(w.old().configs()), 1)
			w.equal("a cluster that took traffic is left to drain", w.next() != nil, share > 0)
			w.change(after(24*time.Hour), settled).wantClusters("shop-old")
			w.equal("clusters created", w.created, 2)
		})
	}
}

func TestRollbackShowsInStatus(t *testing.T) {
	w := upgrading(t, inSteps).change(at(100, 50, 30), revert, onePass)
	w.wantCondition(rayv1.ConditionRollbackInProgress, "True "+rayv1.ReasonSpecChanged, "shop-new")
}

func TestUpgradeResumesWhenTheNewClusterRecovers(t *testing.T) {
	w := upgrading(t, inSteps)
	w.shiftUntil(full)
	w.change(gatewayLags, onNew(loseAllPods), onNew(notReadyFor(rayv1.ReasonCrashLoop, "the head crashes")), settled)
	w.wantStep("old 100/100, new 0/50")
	w.wantCondition(rayv1.ConditionReconciling, "True "+rayv1.ReasonCrashLoop, "shop-new")
	w.wantEvent("ReturnedTraffic", "shop-old")
	w.equal("the old cluster's capacities", w.old().capacities(), []int32{100, 50, 100})

	w.applied = outcome{}
	w.change(onNew((*fakeCluster).run))
	w.equal("shares", w.shiftUntil(theEnd), []int32{0, 30, 50, 80, 100})
}

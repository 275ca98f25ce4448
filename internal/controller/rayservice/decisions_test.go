package rayservice

import (
	"cmp"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
)

func holdAt(percent string) change { return annotate(rayv1.AnnotationHoldAt, percent) }

// decide stores a record about shop-new.
func decide(record canary.Record) change {
	record.Cluster = "shop-new"
	return annotate(rayv1.AnnotationRollout, record.String())
}

var (
	promoted = decide(canary.Record{Promoted: true})
	pause    = decide(canary.Record{Paused: true})
)

func stopped(c *fakeCluster) { c.Spec.Suspend = new(true) }

func abort(w *world) { w.change(decide(canary.Aborted(&w.service.RayService, "", ""))) }

func TestHoldsAndPauses(t *testing.T) {
	const held = rayv1.ReasonUpgradeHeld
	for name, c := range map[string]struct {
		strategy    change
		changes     []change
		want, cause string
	}{
		"held with no traffic":         {allAtOnce, []change{holdAt("0")}, "old, new", held},
		"once it is healthy":           {allAtOnce, []change{holdAt("0"), onNew(noEndpoints)}, "old, new", rayv1.ReasonProxiesStarting},
		"even if the old one fails":    {allAtOnce, []change{holdAt("0"), onOld(loseAllPods)}, "old, new", held},
		"but not if that is gone":      {allAtOnce, []change{holdAt("0"), gone("shop-old")}, "new", ""},
		"or was suspended by a queue":  {allAtOnce, []change{holdAt("0"), pause, onOld(stopped)}, "new", ""},
		"promoted":                     {allAtOnce, []change{holdAt("0"), promoted}, "new", ""},
		"paused":                       {allAtOnce, []change{pause}, "old, new", rayv1.ReasonUpgradePaused},
		"a share cannot be held":       {allAtOnce, []change{holdAt("25")}, "old, new", rayv1.ReasonInvalidSpec},
		"capacity comes before a hold": {inSteps, []change{holdAt("0"), at(100, 0, 0)}, "old 100/100, new 0/50", ""},
		"and traffic does not":         {inSteps, []change{holdAt("0"), at(100, 50, 0)}, "old 100/100, new 0/50", held},
		"a step ends at the hold":      {inSteps, []change{holdAt("25"), at(100, 50, 0)}, "old 75/100, new 25/50", ""},
		"and stays":                    {inSteps, []change{holdAt("25"), at(100, 50, 25)}, "old 75/100, new 25/50", held},
		"until it is promoted":         {inSteps, []change{holdAt("25"), at(100, 50, 25), promoted}, "old 50/100, new 50/50", ""},
		"a lower hold needs room":      {inSteps, []change{holdAt("10"), at(50, 100, 80)}, "old 20/90, new 80/100", ""},
		"and then takes traffic":       {inSteps, []change{holdAt("10"), at(90, 100, 80)}, "old 90/90, new 10/100", ""},
		"a pause stops the steps":      {inSteps, []change{pause, at(100, 50, 30)}, "old 70/100, new 30/50", rayv1.ReasonUpgradePaused},
		"but no revert":                {inSteps, []change{pause, holdAt("30"), at(100, 50, 30), revert}, "old 100/100, new 0/50", ""},
		"and no way out of an outage": {
			inSteps, []change{pause, at(100, 50, 30), onNew(loseAllPods)}, "old 100/100, new 0/50", rayv1.ReasonStarting,
		},
		"the old one's outage is held": {
			inSteps, []change{holdAt("25"), at(100, 50, 25), onOld(loseAllPods)}, "old 75/100, new 25/50", held,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t, c.strategy).change(c.changes...).change(rested)
			w.equal("the cause", w.wantStep(c.want).cause.Reason, cmp.Or(c.cause, rayv1.ReasonShiftingTraffic))
		})
	}
}

func TestPreviewServiceFollowsTheHeldCluster(t *testing.T) {
	w := upgrading(t, holdAt("0")).settle()
	selected := func() []string {
		return []string{
			w.services["shop-serve-svc"].Spec.Selector[rayv1.LabelCluster],
			w.services["shop-preview-svc"].Spec.Selector[rayv1.LabelCluster],
		}
	}
	w.wantCondition(rayv1.ConditionReconciling, "True "+rayv1.ReasonUpgradeHeld, "shop-preview-svc", "promote -n ns rayservice/shop")
	w.equal("selected", selected(), []string{"shop-old", "shop-new"})

	// A promotion is of one cluster, and not of whatever takes its place.
	w.change(promoted, image("third"), settled).equal("selected", selected(), []string{"shop-old", "shop-third"})
	w.equal("the record", w.service.Annotations[rayv1.AnnotationRollout], "")

	w.change(annotate(rayv1.AnnotationRollout, canary.Record{Cluster: "shop-third", Promoted: true}.String()), settled)
	w.equal("selected", selected(), []string{"shop-third", ""})
	w.equal("the record on the cluster", w.clusters["shop-third"].Annotations[rayv1.AnnotationRollout], "")
}

func TestAbortWorksUntilTheOldClusterIsDeleted(t *testing.T) {
	for name, w := range map[string]*world{
		"held":                upgrading(t, holdAt("0")).settle(),
		"switched":            upgrading(t).settle(),
		"half way":            upgrading(t, inSteps).change(at(50, 100, 80)),
		"after its last step": upgrading(t, inSteps).change(at(0, 100, 100), settled),
	} {
		t.Run(name, func(t *testing.T) {
			w.t = t
			w.change(abort).waitOut().wantRolledBack(rayv1.ReasonUpgradeAborted, "shop-new")
		})
	}
	w := upgrading(t).change(settled, rested, settled, abort, settled)
	w.wantCondition(rayv1.ConditionStalled, "")
	w.equal("the record", w.service.Annotations[rayv1.AnnotationRollout], "")
}

// waitOut lets the short pauses of a rollback go by.
func (w *world) waitOut() *world {
	for range 5 {
		w.settle().now = w.now.Add(settleTime)
	}
	return w.settle()
}

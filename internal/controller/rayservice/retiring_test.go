package rayservice

import (
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestRevertGoesBackToARetiringCluster(t *testing.T) {
	hasGrown := onNew(func(c *fakeCluster) { c.says("RUNNING", 9, 9) })
	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"while it retires":                 {[]change{revert}, "shop-old"},
		"with no hold, trial or growth":    {[]change{holdAt("0"), judged, hasGrown, revert}, "shop-old"},
		"in the pass that would delete it": {[]change{rested, revert}, "shop-old"},
		"past an upgrade that has begun":   {[]change{holdAt("0"), image("third"), settled, revert}, "shop-old"},
		"past one that has ended":          {[]change{image("third"), settled, revert}, "shop-old"},
		"and forth again":                  {[]change{revert, settled, image("second")}, "shop-new"},
		"but not once it is gone":          {[]change{rested, settled, revert}, "shop-third"},
		"nor for another spec":             {[]change{image("third")}, "shop-third"},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t).settle().change(c.changes...).settle()
			w.equal("the cluster with the traffic", w.services["shop-serve-svc"].Spec.Selector[rayv1.LabelCluster], c.want)
			w.wantCondition(rayv1.ConditionReconciling, "")
			w.change(after(2*time.Hour), settled).wantClusters(c.want)
		})
	}
}

func TestRevertSendsTheOldClusterNothing(t *testing.T) {
	w := running(t).change(image("second"), otherApp, settled, revert, serveConfig(webApp), settled)
	w.wantEvent("UpgradeReverted", "shop-old")
	w.equal("requests to the old cluster", len(w.old().sent), 1)
}

func TestRevertWaitsForAnOldClusterThatIsUnwell(t *testing.T) {
	w := upgrading(t).change(settled, onOld(noEndpoints), revert, settled, rested, settled)
	w.wantStep("new, old")
}

func TestIncrementalRevertRegrowsTheOldClusterWithoutPauses(t *testing.T) {
	w := upgrading(t, inSteps, holdAt("10")).change(promoted, at(0, 100, 100), settled, judged, revert).waitOut()
	w.wantStep("old 100/100")
	w.equal("clusters created", w.created, 2)
}

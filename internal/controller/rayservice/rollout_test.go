package rayservice

import (
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestRoles(t *testing.T) {
	deploying, failed := appIs("DEPLOYING", ""), appIs("DEPLOY_FAILED", "")
	upgradesOff := func(w *world) { w.settings.NoUpgrades = true }
	for name, tc := range map[string]struct {
		from    func(*testing.T, ...change) *world
		changes []change
		want    string
	}{
		"a new service names a cluster":     {emptyWorld, nil, ", old"},
		"an invalid one does not":           {emptyWorld, []change{invalid}, ""},
		"the first cluster waits for Serve": {starting, []change{onOld(deploying)}, ", old"},
		"and for an endpoint":               {starting, []change{onOld(noEndpoints)}, ", old"},
		"and is then promoted":              {starting, nil, "old"},
		"an edit replaces it":               {starting, []change{image("second")}, ", new"},

		"a new image starts an upgrade":     {running, []change{image("second")}, "old, new"},
		"a new Serve config does not":       {running, []change{otherApp}, "old"},
		"nor does an invalid spec":          {running, []change{image("second"), invalid}, "old"},
		"nor an edit under None":            {running, []change{noUpgrades, image("second")}, "old"},
		"nor one with upgrades turned off":  {running, []change{upgradesOff, image("second")}, "old"},
		"unless the service asks for them":  {running, []change{upgradesOff, allAtOnce, image("second")}, "old, new"},
		"a lost active cluster is replaced": {running, []change{gone("shop-old")}, ", new"},

		"a healthy pending cluster is promoted": {upgrading, nil, "new"},
		"one that deploys is not":               {upgrading, []change{onNew(deploying)}, "old, new"},
		"nor one that has failed":               {upgrading, []change{onNew(failed)}, "old, new"},
		"nor one that has yet to answer":        {upgrading, []change{onNew(noReply)}, "old, new"},
		"nor any while the spec is invalid":     {upgrading, []change{invalid}, "old, new"},
		"a revert abandons it":                  {upgrading, []change{revert}, "old"},
		"a third spec replaces it":              {upgrading, []change{image("third")}, "old, third"},
		"a change to None abandons it":          {upgrading, []change{noUpgrades}, "old"},
	} {
		t.Run(name, func(t *testing.T) { tc.from(t).change(tc.changes...).wantStep(tc.want) })
	}
}

func TestUpgrade(t *testing.T) {
	w := running(t)
	newVersion := edit(func(spec *rayv1.RayServiceSpec) { spec.RayClusterConfig.RayVersion = "2.54.0" })
	w.change(newVersion, otherApp).startCluster()
	w.wantEvent("UpgradeStarted", "rayVersion")

	// A head that restarts in the meantime gets what it ran before.
	w.old().run()
	w.equal("a promotion moves traffic", w.wantStep("new").movesTraffic, true)
	w.equal("requests to the old cluster", len(w.old().sent), 2)
	w.equal("its configs", len(w.old().configs()), 1)

	w.settle()
	w.wantEvent("SwitchedTraffic", "shop-new")
	w.wantCondition(rayv1.ConditionUpgradeInProgress, "False "+rayv1.ReasonNoPendingCluster)
	w.change(after(time.Minute-time.Second), settled).wantClusters("shop-new", "shop-old")
	w.change(after(time.Minute), settled).wantClusters("shop-new")
}

func TestFailedUpgradeIsReplacedOrReverted(t *testing.T) {
	failed := appIs("DEPLOY_FAILED", "")
	w := upgrading(t).change(onNew(failed), settled)
	w.change(image("third"), otherApp).startCluster()
	w.wantClusters("shop-old", "shop-third")
	w.wantEvent("UpgradeAbandoned", "shop-new")

	w.change(revert, serveConfig(webApp), settled).wantClusters("shop-old")
	w.wantCondition(rayv1.ConditionReconciling, "")
	w.equal("requests to the old cluster", len(w.old().sent), 1)
	w.equal("clusters created", w.created, 3)
}

func TestServeConfigChangesInPlace(t *testing.T) {
	for name, changes := range map[string][]change{"alone": {otherApp}, "under None": {noUpgrades, image("second"), otherApp}} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			spec := w.old().Spec.DeepCopy()
			w.change(changes...).settle()
			w.equal("configs sent", len(w.old().configs()), 2)
			w.equal("the cluster's spec", &w.old().Spec, spec)
			w.equal("clusters created", w.created, 1)
		})
	}
}

func TestSuspendAndResume(t *testing.T) {
	w := upgrading(t).change(suspend, onePass)
	w.wantClusters("shop-new", "shop-old") // Nothing goes before the status says why.
	w.wantCondition(rayv1.ConditionServiceSuspending, "True "+rayv1.ReasonSuspendRequested)

	// A suspension that has been stored completes, even if it is called off.
	w.change(edit(func(spec *rayv1.RayServiceSpec) { spec.Suspend = false }), onePass, onePass).wantClusters()
	w.wantCondition(rayv1.ConditionServiceSuspended, "True "+rayv1.ReasonSuspendComplete)
	w.wantCondition(rayv1.ConditionReady, "False "+rayv1.ReasonSuspendComplete)
	status := w.service.Status
	w.equal("Services and endpoints", []int{len(w.services), int(status.NumServeEndpoints)}, []int{0, 0})
	w.equal("roles", roles(status.ActiveServiceStatus, status.PendingServiceStatus), "")

	w.settle().wantClusters("shop-third")
	w.wantCondition(rayv1.ConditionServiceSuspended, "False "+rayv1.ReasonResumed)
}

func TestInitializingTimeoutIsFinal(t *testing.T) {
	w := starting(t, annotate(rayv1.AnnotationInitializingTimeout, "1m")).change(onOld(appIs("DEPLOYING", "")), settled)
	w.equal("the next pass", w.plan().next.due, start.Add(time.Minute))
	w.change(after(time.Minute), onePass).wantClusters("shop-old") // Nothing goes before the status says why.
	w.wantEvent("RayServiceInitializingTimeout", "DEPLOYING")
	w.change(settled, otherApp, settled).wantClusters()
	w.wantCondition(rayv1.ConditionReady, "False "+rayv1.ReasonInitializingTimeout)
	w.wantCondition(rayv1.ConditionStalled, "True "+rayv1.ReasonInitializingTimeout)
}

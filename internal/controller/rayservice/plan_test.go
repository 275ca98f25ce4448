package rayservice

import (
	"fmt"
	"strings"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// removals words what a plan does to the clusters that have no role.
func removals(p plan) string {
	var steps []string
	for _, object := range p.deleteNow {
		steps = append(steps, "delete "+object.GetName()+" now")
	}
	for _, old := range p.retire {
		steps = append(steps, fmt.Sprint("retire ", old.cluster.Name, " in ", old.at.Sub(start)))
	}
	for _, object := range p.deleteOnceRouted {
		steps = append(steps, "delete "+object.GetName()+" once routed")
	}
	if !p.due.IsZero() {
		steps = append(steps, fmt.Sprint("wake in ", p.due.Sub(start)))
	}
	return strings.Join(steps, ", ")
}

func TestRemovalOfClusters(t *testing.T) {
	delay := func(seconds int32) change {
		return edit(func(spec *rayv1.RayServiceSpec) { spec.RayClusterDeletionDelaySeconds = &seconds })
	}
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"not before the promotion is stored":   {nil, ""},
		"the default delay":                    {[]change{onePass}, "retire shop-old in 1m0s"},
		"the service's own":                    {[]change{onePass, delay(3)}, "retire shop-old in 3s"},
		"the shortest":                         {[]change{onePass, delay(0)}, "retire shop-old in 2s"},
		"before its time":                      {[]change{settled}, "wake in 1m0s"},
		"at its time":                          {[]change{settled, after(time.Minute)}, "delete shop-old once routed"},
		"not while the spec is invalid":        {[]change{settled, after(time.Minute), invalid}, ""},
		"at once in a queue":                   {[]change{settled, preempted}, "delete shop-old now"},
		"not before the abandonment is stored": {[]change{revert}, ""},
		"an abandoned cluster":                 {[]change{revert, onePass}, "delete shop-new now"},
		"even if the spec is invalid by then":  {[]change{revert, onePass, invalid}, "delete shop-new now"},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t).change(tc.changes...)
			w.equal("the plan", removals(w.plan()), tc.want)
		})
	}
	t.Run("not from a stale copy", func(t *testing.T) {
		w := upgrading(t).change(onePass)
		seen := w.observe()
		seen.stale = []string{"shop-old"}
		w.equal("the plan", removals(makePlan(seen)), "")
	})
}

func TestAbandonedClusterIsMarkedBeforeItLosesItsRole(t *testing.T) {
	w := upgrading(t).change(revert)
	w.applied.unmarked = true
	w.equal("the cause", w.wantStep("old, new").cause.Reason, rayv1.ReasonTerminating)
	w.applied.unmarked = false

	// The operator dies between the mark and the status.
	w.apply(w.plan())
	w.equal("the mark", w.next().Annotations[rayv1.AnnotationRetireAt], abandonedMark)
	w.equal("the plan", removals(w.plan()), "")
	w.wantStep("old")

	// The cluster is wanted again, and must get its drain when it is replaced.
	w.change(image("second"), settled)
	w.equal("the mark", w.next().Annotations[rayv1.AnnotationRetireAt], "")
}

func TestHeadLabel(t *testing.T) {
	proxy := func(up, down bool) change {
		return onOld(func(c *fakeCluster) { c.reply.proxyUp, c.reply.proxyDown = up, down })
	}
	includeHead := edit(func(spec *rayv1.RayServiceSpec) { spec.ExcludeHeadPodFromServeSvc = false })
	for name, tc := range map[string]struct {
		changes   []change
		want      string
		endpoints int32
	}{
		"a healthy proxy":        {nil, "true", 2},
		"one in doubt":           {[]change{proxy(false, false)}, "true", 2},
		"no reply yet":           {[]change{onOld(noReply)}, "true", 2},
		"one that is down":       {[]change{proxy(false, true)}, "false", 1},
		"and then in doubt":      {[]change{proxy(false, true), settled, proxy(false, false)}, "false", 1},
		"and then healthy":       {[]change{proxy(false, true), settled, proxy(true, false)}, "true", 2},
		"an excluded head":       {[]change{excludeHead}, "false", 1},
		"before its first reply": {[]change{excludeHead, onOld(noReply)}, "false", 1},
		"no longer excluded":     {[]change{excludeHead, settled, includeHead}, "true", 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t).change(tc.changes...).settle()
			w.equal("the label", w.old().head().Labels[rayv1.LabelServe], tc.want)
			w.equal("endpoints", w.service.Status.NumServeEndpoints, tc.endpoints)
		})
	}
}

func TestAcceptedConfigIsRecordedAndAnnounced(t *testing.T) {
	w := running(t)
	w.old().busy = true
	w.old().reply.accepted.session = "next"
	w.settle().wantEvent("UpdatedServeApplications", "shop-old")
	w.equal("the session on record", w.observe().active.serve.Session, "next")
}

package faults

import (
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
)

// holds is true in the seeds whose RayService waits to be promoted.
func (w *world) holds() bool { return w.seed%4 < 2 }

// steerUpgrade does what one of the rollout commands would.
func (p *player) steerUpgrade() {
	steers := map[string]lifecycle.Steer{
		"pause": lifecycle.Pause, "promote": lifecycle.Promote, "abort": lifecycle.Abort, "retry": lifecycle.Retry,
	}
	verb := pick(p.dice, "pause", "promote", "promote", "abort", "retry")
	p.say("%s the upgrade of %s", verb, rayService.kind)
	_, err := lifecycle.SteerUpgrade(p.t.Context(), p.user, client.ObjectKey{Name: rayService.name}, steers[verb])
	if err == nil {
		tally.add("upgrades told to " + verb)
	}
	p.tolerate(err)
}

// regretUpgrade takes the service to a new cluster, and then reverts or aborts while the old one retires. Chance alone
// hardly ever does. It gives up on a service that does not get that far, such as a suspended one.
func (p *player) regretUpgrade() {
	key, aborts := client.ObjectKey{Name: rayService.name}, p.dice.IntN(2) == 0
	var before, now rayv1.RayService
	p.tolerate(p.user.Get(p.t.Context(), key, &before))
	p.setImage(rayService, 9)
	hasMoved := func(ctx context.Context) (bool, error) {
		_, _ = lifecycle.SteerUpgrade(ctx, p.user, key, lifecycle.Promote) // It is refused until the upgrade has begun.
		err := p.user.Get(ctx, key, &now)
		return now.Spec.Suspend || activeOf(&now) != activeOf(&before), err
	}
	p.tolerate(wait.PollUntilContextTimeout(p.t.Context(), 100*time.Millisecond, 10*time.Second, true, hasMoved))
	p.breakRequests()
	if aborts || before.Name == "" {
		p.say("abort the upgrade of %s", rayService.kind)
		_, err := lifecycle.SteerUpgrade(p.t.Context(), p.user, key, lifecycle.Abort)
		p.tolerate(err)
	} else {
		p.edit(rayService, rayService.cluster+workerImagePath, strconv.Quote(workerImage(&before.Spec.RayClusterConfig)))
	}
	p.pause(30)
}

func activeOf(service *rayv1.RayService) string {
	return service.Status.ActiveServiceStatus.RayClusterName
}

// checkSwitch runs after each change of a RayService. Traffic leaves a cluster that exists only for one that it has had
// before, or that nothing holds back.
func (w *world) checkSwitch(old, service *rayv1.RayService) {
	from, to := activeOf(old), activeOf(service)
	if from == to || to == "" {
		return
	}
	servedBefore := w.ledger.happened["served by "+to]
	w.ledger.happened["served by "+to] = true
	isFrom := func(c *rayv1.RayCluster) bool { return c.Name == from && c.DeletionTimestamp == nil }
	if !slices.ContainsFunc(all[*rayv1.RayCluster](w), isFrom) {
		return
	}
	switch record := canary.RecordOf(old); {
	case record.Cluster == to && (record.Abort != nil || record.Paused):
		w.violate("traffic has moved to RayCluster %s in spite of %s", to, record)
	case servedBefore:
		tally.add("returns to a retiring cluster")
	case w.holds() && (record.Cluster != to || !record.Promoted):
		w.violate("traffic has moved to RayCluster %s, which nobody has promoted", to)
	case w.holds():
		tally.add("held clusters that were promoted")
	}
}

// waitsForAPerson reports whether a service is held, paused or aborted, with all that this takes. It needs the lock.
func (w *world) waitsForAPerson(s *rayv1.RayService) bool {
	clusters, record := children[*rayv1.RayCluster](w, s.UID), canary.RecordOf(s)
	cause := diagnose.FirstTrue(s.Status.Conditions, rayv1.ConditionStalled, rayv1.ConditionReconciling)
	switch {
	case cause == nil || s.Spec.Suspend || !w.hasEndpoint(s):
		return false
	case record.Abort != nil:
		return cause.Reason == rayv1.ReasonUpgradeAborted && len(clusters) == 1 && clusters[0].Name != record.Cluster
	}
	isPreview := func(front *corev1.Service) bool {
		selected := front.Spec.Selector[rayv1.LabelCluster]
		return front.Name == s.Name+"-preview-svc" && selected == s.Status.PendingServiceStatus.RayClusterName
	}
	waits := (record.Paused && cause.Reason == rayv1.ReasonUpgradePaused) || (!record.Promoted && cause.Reason == rayv1.ReasonUpgradeHeld)
	return waits && len(clusters) == 2 && slices.ContainsFunc(children[*corev1.Service](w, s.UID), isPreview)
}

package rayservice

import (
	"regexp"
	"slices"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var minReplicasField = regexp.MustCompile(`"min_replicas":(\d+)`)

// minReplicas lists the changes of min_replicas in the requests that Serve has accepted.
func (c *fakeCluster) minReplicas() (values []string) {
	for _, request := range c.sent {
		values = append(values, string(minReplicasField.FindSubmatch(request.body)[1]))
	}
	return slices.Compact(values)
}

// grown upgrades a service that has three workers and four Serve replicas, where its spec asks for one of each.
func grown(t *testing.T, changes ...change) *world {
	t.Helper()
	w := running(t, serveConfig(`
applications:
- {name: web, import_path: 'web:app', deployments: [{name: Model, autoscaling_config: {min_replicas: 1, max_replicas: 9}}]}`))
	w.old().says("RUNNING", 4, 4)
	return w.change(scaledTo(3), image("second")).change(changes...).startCluster()
}

func TestUpgradeMatchesTheOldSize(t *testing.T) {
	w := grown(t).settle()
	w.equal("the new group", w.next().size(), [3]int32{3, 3, 10})
	w.equal("min_replicas", w.next().minReplicas(), []string{"1", "4"})
	w.wantStep("old, new")
	w.wantCondition(rayv1.ConditionReconciling, "True "+rayv1.ReasonServeDeploying, "1 of the 4 replicas")

	w.next().says("RUNNING", 4, 4)
	w.settle().wantStep("new")
	w.equal("the new group with traffic", w.next().size(), [3]int32{1, 3, 10})
	w.equal("min_replicas with traffic", w.next().minReplicas(), []string{"1", "4", "1"})
	w.equal("the old cluster's min_replicas", w.old().minReplicas(), []string{"1"})
}

func TestUpgradeWaitsToHearTheOldSize(t *testing.T) {
	grown(t).change(onOld(noReply)).wantStep("old, new")
}

func TestUpgradeWithoutMatchingStartsSmall(t *testing.T) {
	w := grown(t, annotate(rayv1.AnnotationMatchSize, "false")).settle()
	w.wantStep("new")
	w.equal("the new group", w.next().size(), [3]int32{1, 1, 10})
	w.equal("min_replicas", w.next().minReplicas(), []string{"1"})
}

func TestUpgradeShortOfQuotaGoesOnWithoutMatching(t *testing.T) {
	w := grown(t).change(onNew(notReadyFor(rayv1.ReasonQuotaExceeded, "few-pods is full")), settled)
	w.wantStep("old, new")
	w.wantCondition(rayv1.ConditionReconciling, "True "+rayv1.ReasonQuotaExceeded, "few-pods", rayv1.AnnotationMatchSize)
	w.change(annotate(rayv1.AnnotationMatchSize, "false"), settled).wantStep("new")
}

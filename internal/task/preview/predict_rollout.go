package preview

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// headRollout describes the replacement of a head, which stands for those of its workers.
var headRollout = change(RollingUpdate, "head: it is replaced once no job or driver runs, and new RayJobs wait meanwhile. "+
	"Its workers go with it, unless Ray's state is stored outside it and only its own group changes")

// workerRollouts describes the rollouts that go on under the running head, and those that the edit ends.
func workerRollouts(was, is raycluster.Forecast) (changes consequences) {
	timeout := rayspec.DrainTimeout(is.Cluster.Annotations)
	for _, name := range sets.List(sets.KeySet(was.Rolled).Union(sets.KeySet(is.Rolled))) {
		var c Change
		switch subject, group := diagnose.Subject(name), rayspec.Group(&is.Cluster.Spec, name); {
		case is.Rolled[name] == 0:
			c = change(UpdateInPlace, "%s: its rollout ends, though a worker that is draining still goes", subject)
		case group == nil:
			c = change(RollingUpdate, "%s: %s drained and deleted, each within %s", subject, podsAre(is.Rolled[name]), timeout)
		default:
			surge, unavailable := rayspec.Leeway(is.Cluster, int(rayspec.Replicas(group)))
			c = change(RollingUpdate,
				"%s: %s replaced, with up to %s more and %d fewer meanwhile. Each goes when its work ends, or after %s",
				subject, podsAre(is.Rolled[name]), diagnose.Count(surge, "replica"), unavailable, timeout)
		}
		changes = append(changes, c.about("rollout of "+name))
	}
	return changes
}

package preview

import (
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// requeued is all that an edit leads to if Kueue does not take it for the work that it admitted.
var requeued = change(Stop,
	"Kueue suspends it and queues it again, since its Pods change: they are all deleted, which ends what runs there")

// besideKueue puts Kueue's answer to an edit before the operator's, which it forestalls.
func besideKueue[T any](predict func(live, edited *T) []Change, requeues func(live, edited *T) bool) func(live, edited *T) []Change {
	return func(live, edited *T) []Change {
		changes := predict(live, edited)
		if requeues(live, edited) && !refuses(changes) {
			return []Change{requeued}
		}
		return changes
	}
}

func requeuesCluster(live, edited *apiclient.RayCluster) bool {
	return !rayspec.Suspended(&live.RayCluster) && rayspec.KueueRequeues(live, &live.Spec, &edited.Spec)
}

func requeuesJob(live, edited *apiclient.RayJob) bool {
	underWay := !live.Spec.Suspend && !rayspec.JobFinished(live.Status.JobDeploymentStatus)
	return underWay && rayspec.KueueRequeues(live, live.Spec.RayClusterSpec, edited.Spec.RayClusterSpec)
}

func requeuesService(live, edited *apiclient.RayService) bool {
	runs := !ptr.Deref(live.Spec.RayClusterConfig.Suspend, false) && !live.Spec.Suspend
	return runs && rayspec.KueueRequeues(live, &live.Spec.RayClusterConfig, &edited.Spec.RayClusterConfig)
}

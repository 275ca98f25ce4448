package collect

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// observed is what the watches show of a cluster at the start of a round.
type observed struct {
	cluster *rayv1.RayCluster
	// manifests holds the cluster, and its RayJob or RayService while that exists.
	manifests []*snapshot
	// changes holds the states that Pods have passed through since the last round, and pods those that exist.
	changes []*snapshot
	pods    []*snapshot
	// gone means that the cluster no longer exists.
	gone bool
}

func (r *recorder) observe(in inbox) observed {
	seen := observed{
		cluster: decode[rayv1.RayCluster](in.cluster), manifests: []*snapshot{in.cluster},
		changes: in.pods, pods: r.pods.about(in.cluster.UID), gone: in.gone,
	}
	if owner := metav1.GetControllerOfNoCopy(seen.cluster); owner != nil {
		job := r.jobs.identified(identity{in.cluster.Namespace, owner.Name, owner.UID})
		seen.manifests = slices.Concat(seen.manifests, job, r.services.about(owner.UID))
	}
	return seen
}

func (seen observed) archived() bool { return seen.manifests[0].archived }

func (seen observed) deleted() bool { return seen.gone || seen.cluster.DeletionTimestamp != nil }

func (seen observed) suspended() bool { return rayspec.Suspended(seen.cluster) }

package rayjob

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/rayjob/slots"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/queue"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// standing is where a job stands on the cluster that it selects. The zero value holds no job back.
type standing struct {
	slots.Turn
	arrival int64
	// limited means that the cluster has a queue, and clusterMissing that there is no such cluster.
	limited, clusterMissing bool
}

// observeQueue makes no request. It takes the job's slot if the plan is about to use it.
func (r *reconciler) observeQueue(ctx context.Context, seen *observation) (s standing, err error) {
	job := seen.job
	key := children.Key(job, sharedCluster(job))
	if key.Name == "" || rayspec.JobFinished(job.Status.JobDeploymentStatus) {
		return s, nil
	}
	s.arrival = r.slots.Arrival(job)
	cluster := seen.storedCluster
	if key.Name != job.Status.RayClusterName || job.Status.JobDeploymentStatus == rayv1.JobDeploymentQueued {
		cluster = &apiclient.RayCluster{}
		err = r.Client.Get(ctx, key, cluster, client.UnsafeDisableDeepCopy)
	}
	if cluster == nil || err != nil {
		s.clusterMissing = true
		return s, client.IgnoreNotFound(err)
	}
	limit, limited := queue.Limit(cluster.Annotations)
	if limited {
		take := job.Status.JobDeploymentStatus == rayv1.JobDeploymentInitializing && cluster == seen.storedCluster && seen.clusterUsable()
		s.Turn, s.limited = r.slots.Ask(job, limit, take), true
	}
	return s, nil
}

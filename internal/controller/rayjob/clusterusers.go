package rayjob

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// clusterUsers knows which jobs use which cluster, whether they own it or not. A job registers before it
// reads its cluster, so it misses no change.
type clusterUsers struct{ store toolscache.ThreadSafeStore }

type clusterUse struct{ job, cluster client.ObjectKey }

const byCluster = "cluster"

func newClusterUsers() clusterUsers {
	clusterOf := func(use any) ([]string, error) { return []string{use.(clusterUse).cluster.String()}, nil }
	return clusterUsers{toolscache.NewThreadSafeStore(toolscache.Indexers{byCluster: clusterOf}, toolscache.Indices{})}
}

// set notes the name of the job's cluster. An empty name forgets the job.
func (u clusterUsers) set(job client.ObjectKey, name string) {
	if name == "" {
		u.store.Delete(job.String())
	} else {
		u.store.Update(job.String(), clusterUse{job, client.ObjectKey{Namespace: job.Namespace, Name: name}})
	}
}

// requests returns the jobs that use a cluster, given it or its head Pod.
func (u clusterUsers) requests(_ context.Context, object client.Object) (requests []reconcile.Request) {
	cluster := client.ObjectKeyFromObject(object)
	if pod, isPod := object.(*corev1.Pod); isPod {
		if pod.Labels[rayv1.LabelNodeType] != rayv1.NodeTypeHead {
			return nil
		}
		cluster.Name = pod.Labels[rayv1.LabelCluster]
	}
	uses, _ := u.store.ByIndex(byCluster, cluster.String()) // Only an unknown index fails.
	for _, use := range uses {
		requests = append(requests, reconcile.Request{NamespacedName: use.(clusterUse).job})
	}
	return requests
}

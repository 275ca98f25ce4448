package rayjob

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// clusterUsers knows which jobs use which cluster, whether they own it or not. A job registers before it
// reads its cluster, so it misses no change.
type clusterUsers struct {
	mu        sync.Mutex
	clusterOf map[types.NamespacedName]types.NamespacedName
	jobsOf    map[types.NamespacedName]sets.Set[types.NamespacedName]
}

func newClusterUsers() *clusterUsers {
	return &clusterUsers{
		clusterOf: map[types.NamespacedName]types.NamespacedName{},
		jobsOf:    map[types.NamespacedName]sets.Set[types.NamespacedName]{},
	}
}

// set notes the name of the job's cluster. An empty name forgets the job.
func (u *clusterUsers) set(job types.NamespacedName, name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if old, found := u.clusterOf[job]; found {
		delete(u.clusterOf, job)
		if u.jobsOf[old].Delete(job).Len() == 0 {
			delete(u.jobsOf, old)
		}
	}
	if name == "" {
		return
	}
	cluster := types.NamespacedName{Namespace: job.Namespace, Name: name}
	u.clusterOf[job] = cluster
	if u.jobsOf[cluster] == nil {
		u.jobsOf[cluster] = sets.New[types.NamespacedName]()
	}
	u.jobsOf[cluster].Insert(job)
}

// requests returns the jobs that use a cluster, given it or its head Pod.
func (u *clusterUsers) requests(_ context.Context, object client.Object) (requests []reconcile.Request) {
	cluster := client.ObjectKeyFromObject(object)
	if pod, isPod := object.(*corev1.Pod); isPod {
		if pod.Labels[rayv1.LabelNodeType] != rayv1.NodeTypeHead {
			return nil
		}
		cluster.Name = pod.Labels[rayv1.LabelCluster]
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for job := range u.jobsOf[cluster] {
		requests = append(requests, reconcile.Request{NamespacedName: job})
	}
	return requests
}

package autoscaler

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// View is a cluster as its controller last saw it. Nothing in it may be changed.
type View struct {
	Cluster *apiclient.RayCluster
	// Head has an IP and runs Ray whenever a watcher gets the view. Like all Pods here, it is the cache's
	// trimmed copy.
	Head *corev1.Pod
	// GCS is the address of the head's GCS.
	GCS string
	// Replicas holds, by group, the workers that exist and are not on their way out.
	Replicas map[string][][]*corev1.Pod
	// Named holds the names in workersToDelete whose Pods have yet to be deleted.
	Named map[string]bool
	// Refused holds, by group, why its Pods cannot be created.
	Refused map[string]diagnose.Finding
	// SpecHash is the hash that Pods made from the present spec carry.
	SpecHash string
}

// Health is the content of the AutoscalerReady condition.
type Health struct {
	Status metav1.ConditionStatus
	diagnose.Finding
}

// shortfall counts the replicas that are wanted and do not exist.
func (v View) shortfall() (missing int) {
	for i := range v.Cluster.Spec.WorkerGroupSpecs {
		group := &v.Cluster.Spec.WorkerGroupSpecs[i]
		missing += max(int(rayspec.Replicas(group))-len(v.Replicas[group.GroupName]), 0)
	}
	return missing
}

// Failing is the health of an autoscaler with this fault.
func Failing(f diagnose.Finding) Health { return Health{metav1.ConditionFalse, f} }

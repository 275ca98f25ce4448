package desired

import (
	"math"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// DisruptionBudget returns the PodDisruptionBudget that lets no Pod with rayv1.LabelBusy be evicted.
//
// maxUnavailable would need a scale subresource, which a RayCluster lacks. A minAvailable that followed the number of
// busy Pods would allow an eviction whenever one of the two lagged. So it asks for more Pods than there can be.
func DisruptionBudget(c *rayv1.RayCluster) *policyv1.PodDisruptionBudget {
	busy := map[string]string{rayv1.LabelCluster: c.Name, rayv1.LabelBusy: "true"}
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: ChildMeta(c, c.Name+"-busy", appName),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:     &metav1.LabelSelector{MatchLabels: busy},
			MinAvailable: new(intstr.FromInt32(math.MaxInt32)),
		},
	}
}

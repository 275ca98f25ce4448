package netpolicy

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
)

func TestWhichPoliciesStay(t *testing.T) {
	const isolated = `spec: {networkPolicy: {mode: DenyAll}}`
	leftOver := &networkingv1.NetworkPolicy{}
	leftOver.Name, leftOver.Labels = "old", map[string]string{rayv1.LabelGroup: "gone"}
	straggler := clustertest.Worker("a", clustertest.Label(rayv1.LabelGroup, "gone"))
	for name, tc := range map[string]struct {
		cluster  feature.Cluster
		policies int
		spared   bool
	}{
		"no isolation":                        {clustertest.Cluster(""), 0, false},
		"a removed group without Pods":        {clustertest.Cluster(isolated), 2, false},
		"a removed group whose Pod remains":   {clustertest.Cluster(isolated, straggler), 2, true},
		"isolation turned off, whatever runs": {clustertest.Cluster("", straggler), 0, false},
	} {
		plan := makePlan(tc.cluster)
		if len(plan.policies) != tc.policies || plan.spares(leftOver) != tc.spared {
			t.Errorf("%s: %d policies, and the old one is spared: %t", name, len(plan.policies), plan.spares(leftOver))
		}
		for _, policy := range plan.policies {
			if !plan.spares(policy) {
				t.Errorf("%s: the wanted policy %s would be deleted", name, policy.Name)
			}
		}
	}
}

package e2e

import (
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestCaseResourcesPlainJSON(t *testing.T) {
	full(t).applyCluster(cases + "resources-plain-json.yaml").hasWidgetsAndGadgets()
}

func TestCaseResourcesInBareVariable(t *testing.T) {
	full(t).applyCluster(cases + "resources-overwrite-command.yaml").hasWidgetsAndGadgets()
}

func TestCaseResourcesThroughEval(t *testing.T) {
	eval := set(headRay+"/args", []string{`eval "$KUBERAY_GEN_RAY_START_CMD"`})
	full(t).applyCluster(cases+"resources-overwrite-command.yaml", eval).hasWidgetsAndGadgets()
}

func (c cluster) hasWidgetsAndGadgets() {
	c.s.Helper()
	resources := c.waitRay(0).Nodes[0].Resources
	c.s.equal("widgets and gadgets", []float64{resources["widget"], resources["gadget"]}, []float64{1, 2})
}

func TestCaseNameLong(t *testing.T) {
	s := full(t)
	c := s.applyCluster(cases + "name-long.yaml")
	c.waitRay(1)
	s.kubectl("get", "service", c.name+"-head-svc")
}

func TestCaseReplicasOverMax(t *testing.T) {
	s := full(t)
	c := s.applyCluster(cases + "replicas-over-max.yaml")
	c.waitRay(2)
	s.equal("desiredWorkerReplicas", c.get().Status.DesiredWorkerReplicas, int32(2))
}

func TestCasesRefused(t *testing.T) {
	s := full(t)
	s.applyCluster(cases+"cpu-millis-param.yaml").
		waitNotReady(rayv1.ReasonInvalidSpec, "spec.headGroupSpec.rayStartParams.num-cpus")
	_, err := s.try("", "apply", "-f", cases+"group-duplicate.yaml")
	if err == nil || !strings.Contains(err.Error(), "spec.workerGroupSpecs[1]: Duplicate value") {
		s.Errorf("applying two groups of one name: got the error %v", err)
	}
	s.equal("Pods", strings.TrimSpace(s.kubectl("get", "pods", "-o", "name")), "")
}

package e2e

import (
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The Makefile runs this on the oldest Kubernetes and Helm that the chart supports too.
func TestEachKindOnThisKubernetes(t *testing.T) {
	s := full(t)
	helm, err := run(t.Context(), "", "helm", "version", "--short")
	s.must(err)
	t.Logf("Helm %s, %s", strings.TrimSpace(helm), s.kubectl("version"))
	s.step("the doctor is content with the install", s.waitHealthyInstall)
	s.step("a cluster from the chart scales, rolls and runs a schedule", func() {
		s.helm(smallCluster, "install", "demo", clusterChart, "--set=head.rayStartParams.include-dashboard=true")
		c := cluster{s, "demo-kuberay"}
		c.waitRay(1)
		c.annotate(rayv1.AnnotationUpdate+"="+rayv1.UpdateRolling, rayv1.AnnotationProtect+"="+rayv1.ProtectBusy)
		head, old := c.head(), names(c.workers())
		c.edit(release("second"), set(replicas, 2))
		c.waitWorkerCount(2)
		c.waitRolledOut(head, old, 2)
		c.runCronExample()
		s.kubectl("delete", "raycluster", c.name)
	})
	s.step("a job leaves its history", func() {
		spec := s.pastSpec(oldRay, "fail")
		spec.SubmissionMode = rayv1.K8sJobMode
		s.applySpec("RayJob", "train", spec)
		job{s, "train"}.leavesAWholeRecord()
	})
	s.step("a service is upgraded", func() { s.applyService(oldRay).changeTemplate("/code:/second") })
	s.step("both autoscalers add a worker", func() {
		for _, by := range []scaler{native, sidecarV2} {
			s.applyAutoscaled(by, oldRay, named(string(by))).drive().grow()
		}
	})
}

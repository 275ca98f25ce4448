package e2e

import (
	"regexp"
	"slices"
	"testing"
)

// noticeLostHeadSoon shortens the minute for which a worker waits for its old head.
var noticeLostHeadSoon = set(workerRay+"/env", inline(`[{name: RAY_gcs_rpc_server_reconnect_timeout_s, value: "10"}]`))

func TestLifecycle(t *testing.T) {
	s := full(t)
	c := s.applyCluster(example, noticeLostHeadSoon)
	s.step("create", func() {
		for _, node := range c.waitRay(2).Nodes {
			if node.TaskRanOn != c.head() {
				s.equal("a worker's CPUs and memory", []float64{node.Resources["CPU"], node.Resources["memory"]}, []float64{1, 1 << 30})
			}
		}
	})
	s.step("run the example program", c.runExample)
	s.step("scale up", func() {
		c.edit(set(replicas, 3))
		c.waitRay(3)
	})
	s.step("scale down", func() {
		c.edit(set(replicas, 1))
		c.waitRay(1)
	})
	s.step("kill a worker", func() {
		s.kubectl("delete", "pod", c.workers()[0].Name)
		c.waitRay(1)
	})
	s.step("kill the head", func() {
		old := c.head()
		s.kubectl("delete", "pod", old, "--now")
		c.waitRay(1)
		s.equal("the old head is back", c.head() == old, false)
	})
	s.step("suspend", c.suspend)
	s.step("resume", func() {
		c.edit(set("/spec/suspend", false))
		c.waitRay(1)
	})
	s.step("delete", func() {
		s.kubectl("delete", "raycluster", c.name)
		s.waitEmpty()
	})
}

func (c cluster) runExample() {
	c.s.Helper()
	output, err := c.python("../../examples/two_workers.py")
	c.s.must(err)
	var ranOn []string
	for _, match := range regexp.MustCompile(`(?m)^task \d returned \d+ on (\S+)$`).FindAllStringSubmatch(output, -1) {
		ranOn = append(ranOn, match[1])
	}
	slices.Sort(ranOn)
	c.s.equal("Pods that ran a task", ranOn, names(c.workers()))
}

// waitEmpty waits until the namespace holds only what Kubernetes puts into every namespace.
func (s *scene) waitEmpty() {
	s.Helper()
	const kinds = "rayclusters,pods,services,endpointslices,ingresses,networkpolicies," +
		"serviceaccounts,roles,rolebindings,secrets,configmaps,persistentvolumeclaims,jobs"
	s.waitGone(kinds, "--field-selector", "metadata.name!=default,metadata.name!=kube-root-ca.crt")
}

func TestOldRayWithExecProbes(t *testing.T) {
	s := full(t)
	c := s.applyCluster(example, onRay(oldRay)...)
	s.equal("Ray's version (the lab needs --ray 2.39.0,2.54.0)", c.waitRay(2).Version, oldRay)
	for _, pod := range c.pods() {
		ray := pod.Spec.Containers[0]
		if ray.ReadinessProbe.Exec == nil || ray.LivenessProbe.Exec == nil {
			t.Fatalf("Pod %s lacks an exec probe", pod.Name)
		}
		// Readiness has shown itself, but a liveness probe takes minutes to fail.
		s.kubectl(append([]string{"exec", pod.Name, "--"}, ray.LivenessProbe.Exec.Command...)...)
	}
	c.runExample()
}

func TestMultiHostReplica(t *testing.T) {
	s := full(t)
	c := s.applyCluster(example, set(replicas, 1), set(firstGroup+"/numOfHosts", 2))
	c.waitRay(2)
	before := names(c.workers())
	s.kubectl("delete", "pod", before[0])
	s.wait("delete", "pod/"+before[1])
	c.waitRay(2)
}

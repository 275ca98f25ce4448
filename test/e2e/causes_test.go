package e2e

import (
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// One head serves all causes, since it is slow to start.
func TestCausesShowAndClear(t *testing.T) {
	s := full(t)
	s.expectRefusals()
	c := s.applyCluster(example, set(replicas, 0))
	c.waitReady()
	sound := c.get().Spec.WorkerGroupSpecs[0]
	for _, tc := range []struct {
		reason, phrase string
		fault          edit
	}{
		{rayv1.ReasonUnschedulable, "node affinity/selector", set(workerPod+"/nodeSelector", inline(`{test.raykeeper.io/absent: "true"}`))},
		{rayv1.ReasonImagePullFailed, "registry.invalid/ray", set(workerRay+"/image", "registry.invalid/ray:1")},
		{rayv1.ReasonCrashLoop, "code 42", set(workerRay+"/args", []string{"exit 42"})},
	} {
		s.step(tc.reason, func() {
			c.edit(tc.fault, set(replicas, 1))
			c.waitNotReady(tc.reason, tc.phrase)
			c.edit(edit{Op: "replace", Path: firstGroup, Value: sound})
			c.waitReady()
		})
	}
	s.step(rayv1.ReasonServiceAccountMissing, func() {
		c.edit(set(workerPod+"/serviceAccountName", "late"), set(replicas, 1))
		c.waitNotReady(rayv1.ReasonServiceAccountMissing, "late")
		s.kubectl("create", "serviceaccount", "late")
		c.waitReady()
	})
	s.step(rayv1.ReasonQuotaExceeded, func() {
		s.kubectl("create", "quota", "few-pods", "--hard=pods=2")
		s.wait("jsonpath={.status.used.pods}=2", "quota/few-pods")
		c.edit(set(replicas, 2))
		c.waitNotReady(rayv1.ReasonQuotaExceeded, "few-pods")
		s.kubectl("delete", "quota", "few-pods")
		c.waitRay(2)
	})
}

func TestOutOfMemoryShowsAndClears(t *testing.T) {
	s := full(t)
	s.needLab()
	c := s.applyCluster(example, set(replicas, 0))
	c.waitReady()
	s.kubectl("annotate", "pod", c.head(), "lab.raykeeper.io/oom-kill=ray")
	c.waitNotReady(rayv1.ReasonOutOfMemory, "OOMKilled", "memory limit")
	c.waitRay(0)
}

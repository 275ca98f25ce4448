package e2e

import (
	"fmt"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Ray's sidecar counts Pods by itself, and must not take one that stays Terminating for a worker.
func TestSidecarBesideATerminatingWorker(t *testing.T) {
	for _, version := range []string{oldRay, newRay} {
		for _, by := range []scaler{sidecarV1, sidecarV2} {
			t.Run(fmt.Sprint(by, "-", version), func(t *testing.T) {
				s := full(t)
				c := s.applyAutoscaled(by, version, set(maxReplicas, 1))
				d := c.drive()
				lost := d.tasks(1, oneCPU).waitHosts()[0]
				s.kubectl("patch", "pod", lost, "-p", `{"metadata": {"finalizers": ["test.raykeeper.io/hold"]}}`)
				defer s.kubectl("patch", "pod", lost, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
				s.kubectl("delete", "pod", lost, "--grace-period=1", "--wait=false")

				next := d.tasks(1, oneCPU)
				c.waitWorkers(lost, next.waitHosts()[0])
				s.equal("replicas", *c.get().Spec.WorkerGroupSpecs[0].Replicas, int32(1))
				next.release()
				c.waitWorkers(lost)
				c.waitAutoscaler(rayv1.ReasonAutoscaling)
			})
		}
	}
}

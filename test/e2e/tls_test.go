package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const tlsExample = "../../examples/raycluster-tls.yaml"

var withTLS = set("/spec/tlsOptions", inline("{enabled: true}"))

// wantOnlyCertifiedCallers calls the cluster's own GCS from its head.
func (c cluster) wantOnlyCertifiedCallers() {
	c.s.Helper()
	output, err := c.python("testdata/tls_client.py")
	c.s.must(err)
	var answers map[string]string
	c.s.must(json.Unmarshal([]byte(output), &answers))
	c.s.equal("the GCS's answers", answers, map[string]string{"plain": "UNAVAILABLE", "no certificate": "UNAVAILABLE", "certificate": "OK"})
}

// This is also the quick test of the native autoscaler, which the example uses.
func TestNativeScalesOverMutualTLS(t *testing.T) {
	s := quick(t)
	s.needCertManager()
	edits := []edit{set(options, inline("{idleTimeoutSeconds: 2}")), set("/spec/headGroupSpec/rayStartParams/include-dashboard", "false")}
	c := s.applyCluster(tlsExample, append(edits, stopQuickly...)...)
	var d driver
	s.step("the head starts, and the operator reaches its GCS", func() { d = c.drive() })
	s.step("a caller needs a certificate", c.wantOnlyCertifiedCallers)
	s.step("a worker comes for a task, sends its result, and goes", func() {
		w := d.tasks(1, oneCPU)
		c.waitWorkers(w.waitHosts()...)
		w.finish()
		w.release()
		c.waitWorkerCount(0)
	})
	s.step("the keys go with the cluster", func() {
		s.kubectl("delete", "raycluster", c.name)
		s.waitGone("secrets", "--field-selector=type=kubernetes.io/tls")
	})
}

func TestMutualTLSWithOldRayAndTheSidecar(t *testing.T) {
	s := full(t)
	s.needCertManager()
	for _, tc := range []struct {
		by      scaler
		version string
	}{{native, oldRay}, {sidecarV2, newRay}} {
		s.step(fmt.Sprintf("autoscaler %s on Ray %s", tc.by, tc.version), func() {
			c := s.applyAutoscaled(tc.by, tc.version, withTLS, neverIdle, set("/metadata/name", "tls-"+string(tc.by)))
			d := c.drive()
			c.wantOnlyCertifiedCallers()
			// The second worker has a newer certificate than the first.
			d.grow()
			d.grow()
			c.waitReady()
			c.edit(set("/spec/suspend", true))
			c.waitNotReady(rayv1.ReasonSuspended)
		})
	}
	s.step("a RayJob's submitter needs no certificate", func() {
		name := s.apply("../../examples/rayjob.yaml", set("/spec/rayClusterSpec/tlsOptions", inline("{enabled: true}")))
		s.wait("jsonpath={.status.jobStatus}=SUCCEEDED", "rayjob/"+name)
	})
}

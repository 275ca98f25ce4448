package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The operator's Gateways listen on port 80. This loopback is the lab's own.
const gatewayAddress = "127.0.0.1:80"

// startGateway installs the Gateway API, and runs Traefik for this namespace as the class "traefik".
func (s *scene) startGateway() {
	s.Helper()
	module, err := run(s.Context(), "", "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api")
	s.must(err)
	module = strings.TrimSpace(module)
	if module == "" {
		s.Fatal("the module sigs.k8s.io/gateway-api is missing: run `go mod download` outside the lab")
	}
	s.kubectl("apply", "--server-side", "-f", filepath.Join(module, "config", "crd", "standard"))
	s.wait("condition=Established", "crds", "--all")
	s.feed(`{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "GatewayClass", "metadata": {"name": "traefik"},
		"spec": {"controllerName": "traefik.io/gateway-controller"}}`, "apply", "-f", "-")

	var log strings.Builder
	traefik := exec.CommandContext(s.Context(), "traefik", "--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
		"--entryPoints.web.address="+gatewayAddress, "--providers.kubernetesGateway.namespaces="+s.namespace)
	traefik.Stdout, traefik.Stderr = &log, &log
	s.must(traefik.Start())
	s.Cleanup(func() {
		if err := traefik.Wait(); s.Failed() {
			s.Logf("traefik: %v\n%s", err, &log)
		}
	})
	s.wait("condition=Accepted", "gatewayclass/traefik")
}

func incremental(stepPercent, intervalSeconds int32) edit {
	return set("/spec/upgradeStrategy", rayv1.ServiceUpgradeStrategy{
		Type: rayv1.ServiceUpgradeIncremental,
		ClusterUpgradeOptions: &rayv1.ClusterUpgradeOptions{
			GatewayClassName: "traefik", MaxSurgePercent: new(int32(50)), StepSizePercent: stepPercent, IntervalSeconds: intervalSeconds,
		},
	})
}

// waitSplit waits until the pending cluster has some of the traffic, but not all.
func (r rayService) waitSplit() {
	r.s.Helper()
	r.waitStatus(func(status rayv1.RayServiceStatus) error {
		if percent := status.PendingServiceStatus.TrafficRoutedPercent; percent == nil || *percent == 0 || *percent == 100 {
			return fmt.Errorf("the traffic is not split: %+v", status.Conditions)
		}
		return nil
	})
}

func TestServiceUpgradesIncrementally(t *testing.T) {
	s := full(t)
	s.needLab()
	s.startGateway()
	r := s.applyService(oldRay, append(autoscaled(native), incremental(25, 3))...)
	r.url = "http://" + gatewayAddress + "/"
	r.waitAnswers()

	old, next := r.active(), cluster{}
	seen := r.underLoad("an incremental upgrade", func(*load) {
		r.edit(pythonPath("/code:/second")...)
		next = r.waitPending()
		r.waitSplit()
		r.waitOnly(next)
	})
	s.equal("who answered", seen.sources(), from("hello", old).and("hello", next))

	checkPods, dropped := next.watchPods(), cluster{}
	seen = r.underLoad("a rollback in mid-way", func(l *load) {
		r.edit(append(pythonPath("/code:/third"), incremental(25, 5))...)
		dropped = r.waitPending()
		r.waitSplit()
		// The long interval holds the upgrade at the step that it has reached.
		r.edit(incremental(25, 3600))
		l.waitAnswer("hello", dropped)
		r.edit(append(pythonPath("/code:/second"), incremental(10, 2))...)
		r.waitCondition(rayv1.ConditionRollbackInProgress, rayv1.ReasonSpecChanged, "")
		r.waitOnly(next)
	})
	s.equal("who answered", seen.sources(), from("hello", next).and("hello", dropped))
	s.equal("the serving cluster's replicas that answered", len(seen.replicas(next)), 1)
	checkPods()

	s.step("a new cluster that loses its head", func() { r.getsTrafficBack(next) })
	checkPods()
}

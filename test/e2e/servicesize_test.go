package e2e

import (
	"fmt"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// autoscaled lets the first group grow from one worker to three.
func autoscaled(by scaler) []edit {
	edits := inCluster(set("/spec/enableInTreeAutoscaling", true), set(firstGroup+"/minReplicas", 1), set(firstGroup+"/maxReplicas", 3))
	if by == native {
		return append(edits, set("/metadata/annotations", inline("{raykeeper.io/autoscaler: native}")))
	}
	// On Ray 2.39, v2 replaces an idle worker even at minReplicas.
	return append(edits, inCluster(set(options, inline("{version: "+by+"}")), neverIdle)...)
}

// growingGreeter has work for two replicas under the test's load, and never shrinks.
func growingGreeter(upscaleDelaySeconds int) edit {
	return greeter(fmt.Sprintf(`max_ongoing_requests: 20, user_config: {work_seconds: 0.02},
  autoscaling_config: {min_replicas: 1, max_replicas: 2, target_ongoing_requests: 0.1, metrics_interval_s: 1,
  look_back_period_s: 5, upscale_delay_s: %d, downscale_delay_s: 3600}`, upscaleDelaySeconds))
}

// deployment is Serve's own view of the greeter.
type deployment struct {
	Status string
	Config struct {
		Autoscaling struct {
			MinReplicas int `json:"min_replicas"`
		} `json:"autoscaling_config"`
	} `json:"deployment_config"`
	Replicas []struct{ State string }
}

func (c cluster) deployment() deployment {
	c.s.Helper()
	var serve struct {
		Applications map[string]struct{ Deployments map[string]deployment }
	}
	c.askDashboard(&serve, "/api/serve/applications/")
	return serve.Applications["greeter"].Deployments["Greeter"]
}

func (c cluster) runningWorkers() (count int) {
	c.s.Helper()
	for _, pod := range c.workers() {
		if pod.Status.Phase == corev1.PodRunning {
			count++
		}
	}
	return count
}

// waitStarted waits until the head is ready, and every worker has passed its startup probe.
func (c cluster) waitStarted() {
	c.s.Helper()
	c.s.wait("condition="+rayv1.ConditionHeadPodReady, "raycluster/"+c.name)
	c.s.eventually(func() error {
		for _, pod := range c.workers() {
			if ray := diagnose.RayContainer(&pod); ray == nil || !ptr.Deref(ray.Started, false) {
				return fmt.Errorf("%s has not started", pod.Name)
			}
		}
		return nil
	})
}

func TestServiceKeepsItsSize(t *testing.T) {
	version := newRay
	// Ray 2.54 exits unless a node starts within a fixed 30 s, which eight of them on two cores often miss.
	if runtime.NumCPU() < 4 {
		version = oldRay
	}
	keepsItsSize(t, native, version)
}

func TestServiceKeepsItsSizeWithSidecar(t *testing.T) { keepsItsSize(t, sidecarV2, oldRay) }

// It runs alone, since its two clusters have eight Ray nodes.
func keepsItsSize(t *testing.T, by scaler, version string) {
	s := fullAlone(t)
	s.needLab()
	// The spare worker has no CPU for a replica.
	spare := inCluster(addGroup("spare", set(firstGroup+"/rayStartParams/num-cpus", "0"))...)
	r := s.applyService(version, append(append(autoscaled(by), spare...), growingGreeter(1))...)
	old, next := r.active(), cluster{}
	seen := r.underLoad("an upgrade of a cluster that has grown", func(l *load) {
		s.eventually(func() error {
			got := l.seen().replicas(old)
			return failIf(len(got) != 2, "want answers from 2 replicas, got %q", got)
		})
		s.equal("the old cluster's workers", old.runningWorkers(), 3)

		l.ease(func() {
			// With this delay the new cluster cannot grow by itself.
			r.edit(append(pythonPath("/code:/second"), growingGreeter(3600))...)
			next = r.waitPending()
			next.waitStarted()
		})
		r.waitSwitch(next)
		s.equal("workers at the switch", next.runningWorkers(), 3)
		s.equal("replicas at the switch", next.deployment().Replicas, []struct{ State string }{{"RUNNING"}, {"RUNNING"}})
		checkPods := next.watchPods()

		r.waitOnly(next)
		s.eventually(func() error {
			got, workers := next.deployment(), *next.get().Spec.WorkerGroupSpecs[0].MinReplicas
			if got.Status != "HEALTHY" || got.Config.Autoscaling.MinReplicas != 1 || workers != 1 {
				return fmt.Errorf("want both floors back at 1, got minReplicas %d and %+v", workers, got)
			}
			return nil
		})
		s.equal("replicas without the floors", len(next.deployment().Replicas), 2)
		checkPods()
	})
	s.equal("who answered", seen.sources(), from("hello", old).and("hello", next))
	s.equal("the new cluster's replicas that answered", len(seen.replicas(next)), 2)
	s.equal("endpoints: the head and two of three workers", r.get().Status.NumServeEndpoints, int32(3))
	next.waitReady()
}

package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// KubeRay itself does not run here. While the operator is stopped, its objects are rewritten to the
// form in which KubeRay leaves them.
func TestTakeOverFromKubeRay(t *testing.T) {
	if *longer {
		t.Skip("a quick test: it runs without -full")
	}
	s := newSerialScene(t)
	own := s.applyJob("own", oldRay, rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: held("own"), BackoffLimit: new(int32(1))})
	s.startCounter()
	c := own.cluster()
	guest := c.applyJob("guest", rayv1.RayJobSpec{SubmissionMode: rayv1.K8sJobMode, Entrypoint: held("guest")})
	own.waitRunning(1)
	guest.waitRunning(1)
	checkPods := c.watchPods()

	restart := sync.OnceFunc(s.stopOperator(operator.namespace))
	t.Cleanup(restart)
	s.step("leave the objects as KubeRay would", func() {
		c.rewriteAsKubeRay()
		for _, j := range []job{own, guest} {
			s.kubectl("annotate", "rayjob", j.name, rayv1.AnnotationAttempt+"-")
			s.kubectl("patch", "rayjob", j.name, "--subresource=status", "--type=merge", "-p",
				`{"status": {"conditions": null, "observedGeneration": null, "rayClusterStatus": {"conditions": null}}}`)
		}
		s.kubectl("label", "service", "own-head-svc", rayv1.LabelCreatedBy+"-")
	})
	s.step("one job ends while no operator runs", func() {
		guest.release()
		guest.submitterLog()
	})
	s.step("take over", func() {
		restart()
		guest.waitSucceeded()
		c.waitReady()
		own.waitNotReady(rayv1.ReasonJobRunning, "running")
		own.release()
		own.waitSucceeded()
	})
	own.ranOnce()
	guest.ranOnce()
	checkPods()
	s.equal("the cluster is marked as KubeRay's", c.get().Annotations[rayv1.AnnotationInherited] != "", true)
}

func (c cluster) rewriteAsKubeRay() {
	c.s.Helper()
	head := c.s.pod(c.head())
	arguments := []string{
		"annotate", "--overwrite", "pod", head.Name,
		"ray.io/kuberay-version=v1.7.0", "ray.io/upgrade-strategy-recreate-hash=0123456789ABCDEFGHIJKLMNOPQRSTUV",
	}
	for key := range head.Annotations {
		if strings.HasPrefix(key, "raykeeper.io/") {
			arguments = append(arguments, key+"-")
		}
	}
	c.s.kubectl(arguments...)
	theirs := []string{rayv1.ConditionHeadPodReady, rayv1.ConditionProvisioned, rayv1.ConditionSuspending, rayv1.ConditionSuspended}
	ours := func(condition metav1.Condition) bool { return !slices.Contains(theirs, condition.Type) }
	patch := c.s.patch([]edit{set("/status/conditions", slices.DeleteFunc(c.get().Status.Conditions, ours))})
	c.s.kubectl("patch", "raycluster", c.name, "--subresource=status", "--type=json", "-p", patch)
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// releasedTag is the tag under which the lab has the released operator.
const releasedTag = "released"

// The released operator runs all four kinds, and is then upgraded as CHANGELOG.md says.
func TestUpgradeFromTheRelease(t *testing.T) {
	if *released == "" {
		t.Skip("it needs the released operator: run `make test-upgrade`")
	}
	s := newSerialScene(t)
	s.startCounter()

	recreated := s.headOnly(oldRay)
	withWorker(recreated)
	recreated.UpgradeStrategy = &rayv1.UpgradeStrategy{Type: rayv1.UpgradeRecreate}
	s.applySpec("RayCluster", "shared", recreated)
	c := cluster{s, "shared"}
	c.waitRay(1)
	ended := c.applyJob("ended", rayv1.RayJobSpec{Entrypoint: counted("ended")})
	failed := c.applyJob("failed", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: counted("failed") + "; exit 3"})
	inSidecar := rayv1.RayJobSpec{SubmissionMode: rayv1.SidecarMode, Entrypoint: held("sidecar"), ShutdownAfterJobFinishes: true}
	sidecar := s.applyJob("sidecar", oldRay, inSidecar)
	sidecar.waitRunning(1)
	running := append(c.startHeld("running"), sidecar)
	ended.waitSucceeded()
	failed.waitFailed(rayv1.ReasonAppFailed)
	results := []rayv1.RayJobStatus{ended.status(), failed.status()}
	service := s.applyService(oldRay)
	serving := service.active()
	s.applySpec("RayCronJob", "minutely", rayv1.RayCronJobSpec{Schedule: "* * * * *", JobTemplate: rayv1.RayJobSpec{
		SubmissionMode: rayv1.HTTPMode, Entrypoint: counted("tick"), ClusterSelector: c.selector(),
	}})
	ticks := s.waitTicks(1)
	before := s.rayPods()

	s.step("upgrade", func() {
		s.kubectl("apply", "--server-side", "--force-conflicts", "-f", chart+"/crds")
		_, err := run(t.Context(), "", "helm", "upgrade", "raykeeper", chart, "--namespace", releaseNamespace,
			"--reset-values", "--wait", "--timeout", patience.String())
		s.must(err)
		for _, j := range append(running, ended, failed) {
			j.waitFor(`jsonpath={.metadata.annotations.raykeeper\.io/record}`)
		}
		s.waitTicks(ticks + 1)
	})
	s.equal("the service's cluster", service.waitSettled().name, serving.name)
	s.equal("the Pods", s.rayPods(), before)
	upToDate := s.kubectl("get", "rayclusters", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="UpToDate")].status}`)
	s.equal("whether the three clusters are up to date", upToDate, "True True True")
	s.equal("the results", []rayv1.RayJobStatus{ended.status(), failed.status()}, results)

	s.step("the jobs end, and the cluster grows", func() {
		for _, j := range running {
			j.release()
			j.waitSucceeded()
		}
		c.edit(set(replicas, 2))
		c.waitRay(2)
	})
	for _, j := range append(running, ended, failed) {
		j.ranOnce()
	}
	s.kubectl("patch", "raycronjob", "minutely", "--type=merge", "-p", `{"spec": {"suspend": true}}`)
	s.eventually(func() error {
		jobs := strings.Fields(s.kubectl("get", "rayjobs", "-l", rayv1.LabelCronJob, "-o", "name"))
		runs := (job{s, "tick"}).runs()
		return failIf(runs != len(jobs), "%d scheduled jobs ran %d times", len(jobs), runs)
	})
}

// waitTicks waits until at least so many scheduled jobs are complete, and returns how many there are.
func (s *scene) waitTicks(least int) (ticks int) {
	s.Helper()
	s.eventually(func() error {
		states := s.kubectl("get", "rayjobs", "-l", rayv1.LabelCronJob, "-o", "jsonpath={.items[*].status.jobDeploymentStatus}")
		ticks = len(strings.Fields(states))
		if strings.Count(states, string(rayv1.JobDeploymentComplete)) < least {
			return fmt.Errorf("the scheduled jobs are %q", states)
		}
		return nil
	})
	return ticks
}

// rayPods describes each Ray Pod of the namespace by all that an upgrade must leave as it is.
func (s *scene) rayPods() map[string]string {
	s.Helper()
	var list corev1.PodList
	s.get(&list, "pods", "-l", rayv1.LabelCluster)
	pods := map[string]string{}
	for _, pod := range list.Items {
		var restarts int32
		for _, container := range pod.Status.ContainerStatuses {
			restarts += container.RestartCount
		}
		pods[pod.Name] = fmt.Sprint(pod.UID, restarts, pod.DeletionTimestamp, pod.Labels, pod.Annotations)
	}
	return pods
}

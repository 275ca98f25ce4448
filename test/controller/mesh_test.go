package controller

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var proxyFirst = set("/spec/containers/0", inline(`{name: proxy, image: mesh}`))

func restarted(container string) fate {
	return func(pod *corev1.Pod) corev1.PodStatus {
		status := ready(pod)
		for i := range status.ContainerStatuses {
			if c := &status.ContainerStatuses[i]; c.Name == container {
				c.RestartCount, c.LastTerminationState.Terminated = 1, &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
			}
		}
		return status
	}
}

func TestOnlyRaysOwnRestartEndsAMeshedJob(t *testing.T) {
	t.Parallel()
	for name, edits := range map[string][]edit{
		"a new Pod":                   {proxyFirst},
		"a Pod with no recorded name": {proxyFirst, remove(annotation(rayv1.AnnotationRayContainer))},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.mutatePods(func(*http.Request, *corev1.Pod) []edit { return edits })
			j := s.runningJob()
			head := j.cluster().head()
			s.equal("the first container", head.Spec.Containers[0].Name, "proxy")

			s.kubelet.report(&head, restarted("proxy"))
			s.waitCaughtUp()
			j.waitPolls()
			j.waitRunning()

			s.kubelet.report(&head, restarted("ray"))
			j.waitFailed(rayv1.ReasonAppFailed, "Ray restarted")
		})
	}
}

func TestWebhookThatDisplacesPodsIsReported(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change edit
		shows  string
	}{
		"another group":   {set(label(rayv1.LabelGroup), "other"), `the label ray.io/group from "pool" to "other"`},
		"another cluster": {set(label(rayv1.LabelCluster), "other"), "the label ray.io/cluster"},
		"no node type":    {remove(label(rayv1.LabelNodeType)), "the label ray.io/node-type"},
		"no owner":        {remove("/metadata/ownerReferences"), "the owner"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			var mended atomic.Bool
			s.mutatePods(func(_ *http.Request, pod *corev1.Pod) []edit {
				if mended.Load() || pod.Labels[rayv1.LabelGroup] != "pool" {
					return nil
				}
				return []edit{tc.change}
			})
			c := s.createCluster()
			c.waitNotReady(rayv1.ReasonAdmissionRefused, tc.shows, "webhook")
			s.waitQuiet(time.Second)
			s.equal("Pods stored", len(s.api.requests(creates("pods"), notDryRun)), 2)
			s.equal("Pods left", len(s.pods()), 1)

			mended.Store(true)
			c.edit(set(replicas, 1)) // An edit ends the back-off.
			c.waitReady()
		})
	}
}

func TestProxyThatOutlivesTheSubmitterHoldsUpNoJob(t *testing.T) {
	s := newScene(t)
	j := s.createJob(inMode(rayv1.K8sJobMode))
	j.waitState(rayv1.JobDeploymentRunning)
	j.raySays(rayv1.JobRunning)
	pod := j.startSubmitterPod(proxyFirst)
	j.waitRunning()

	j.raySays(rayv1.JobSucceeded)
	j.waitNotReady(rayv1.ReasonEnding, "submitter")
	s.kubelet.report(pod, func(pod *corev1.Pod) corev1.PodStatus {
		status := unready(pod)
		status.ContainerStatuses[1].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
		return status
	})
	j.waitReady()
}

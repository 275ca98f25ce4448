package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestNewCluster(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(
		set(headRay+"/resources", inline(`{limits: {cpu: 1, memory: 2Gi}}`)),
		set(poolRay+"/resources", inline(`{limits: {cpu: 500m, memory: 1Gi, nvidia.com/gpu: 1}}`)))

	selector := labels.SelectorFromSet(s.serviceSpec("demo-head-svc").Selector)
	for _, pod := range c.pods() {
		prefix := map[string]string{"head": "demo-head-", "worker": "demo-pool-worker-"}[pod.Labels[rayv1.LabelNodeType]]
		if !strings.HasPrefix(pod.Name, prefix) || len(pod.Name) != len(prefix)+5 {
			t.Errorf("Pod %s is not named %q plus five characters", pod.Name, prefix)
		}
		s.equal("owner of "+pod.Name, pod.OwnerReferences, c.ownerReference())
		s.equal("the head Service selects "+pod.Name, selector.Matches(labels.Set(pod.Labels)), pod.Name == c.head().Name)
	}
	s.equal("groups", labelValues(c.pods(), rayv1.LabelGroup), []string{"headgroup", "pool", "pool"})
	s.equal("owner of the head Service", s.service("demo-head-svc").get().GetOwnerReferences(), c.ownerReference())

	status := c.status()
	s.equal("state", string(status.State), "ready")
	workers := []int32{status.DesiredWorkerReplicas, status.AvailableWorkerReplicas, status.ReadyWorkerReplicas, status.MaxWorkerReplicas}
	s.equal("desired, available, ready and most workers", workers, []int32{2, 2, 2, 1000})
	s.equal("desired resources",
		[]string{status.DesiredCPU.String(), status.DesiredMemory.String(), status.DesiredGPU.String()}, []string{"2", "4Gi", "2"})
	s.equal("head", status.Head, rayv1.HeadInfo{PodName: c.head().Name, PodIP: podIP, ServiceName: "demo-head-svc", ServiceIP: podIP})
	s.equal("endpoints", status.Endpoints,
		map[string]string{"client": "10001", "dashboard": "8265", "gcs-server": "6379", "metrics": "8080", "serve": "8000"})
	c.waitCondition(rayv1.ConditionHeadPodReady, metav1.ConditionTrue, rayv1.ReasonHeadPodReady)
	c.waitCondition(rayv1.ConditionProvisioned, metav1.ConditionTrue, rayv1.ReasonProvisioned)
}

// A new cluster costs one event, which names its workers too. Later changes have KubeRay's reasons.
func TestEvents(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	s.waitEvent("CreatedHeadPod", c.head().Name, c.group("pool")[0].Name, c.group("pool")[1].Name)
	c.edit(set(replicas, 3))
	s.waitEvent("CreatedWorkerPod", "demo-pool-worker-")
	c.edit(set(replicas, 2))
	s.waitEvent("DeletedWorkerPod", "demo-pool-worker-", "replicas")
	s.service("demo-head-svc").edit(remove("/spec/ports/0"))
	s.waitEvent("UpdatedService", "demo-head-svc")
	s.service("demo-head-svc").delete()
	s.waitEvent("CreatedService", "demo-head-svc")
	c.edit(set("/spec/suspend", true))
	s.waitEvent("DeletedHeadPod", "suspended")
}

func TestOldAPIVersionDropsNothing(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set("/apiVersion", "ray.io/v1alpha1"), set(pool+"/numOfHosts", 2))
	s.equal("workers", len(c.group("pool")), 4)
	c.edit(set(replicas, 1))
	c.waitReady()
	s.equal("workers", len(c.group("pool")), 2)
	s.equal("the owner's version", c.head().OwnerReferences[0].APIVersion, "ray.io/v1")
}

func TestHeadServiceAccount(t *testing.T) {
	t.Parallel()
	named, autoscaled := set(headPod+"/serviceAccountName", "mine"), set("/spec/enableInTreeAutoscaling", true)
	for name, tc := range map[string]struct {
		edits []edit
		want  string
	}{
		"named":             {[]edit{named}, "mine"},
		"named, autoscaled": {[]edit{named, autoscaled}, "mine"},
		"autoscaled":        {[]edit{autoscaled}, "demo"},
		"neither":           {nil, "default"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			mine := s.createAccount("mine")
			c := s.readyCluster(tc.edits...)
			s.equal("the head's account", c.head().Spec.ServiceAccountName, tc.want)
			s.equal("a worker's account", c.group("pool")[0].Spec.ServiceAccountName, "default")
			stored := s.object("v1", "ServiceAccount", "mine").get()
			s.equal("version of the user's account", stored.GetResourceVersion(), mine.ResourceVersion)

			generated := s.object("v1", "ServiceAccount", "demo")
			if tc.want != "demo" {
				s.equal("accounts created", len(s.api.requests(creates("serviceaccounts"))), 0)
				return
			}
			generated.delete()
			generated.waitOwners("demo*", c.head().Name)
		})
	}
}

func (s *scene) waitEvent(reason string, phrases ...string) {
	s.Helper()
	s.eventually(func() error {
		var events corev1.EventList
		s.must(s.client.List(s.Context(), &events))
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Reason == reason && containsAll(e.Message, phrases) }) {
			return fmt.Errorf("none of %d events is %s with %q", len(events.Items), reason, phrases)
		}
		return nil
	})
}

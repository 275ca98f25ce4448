package controller

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestPodFaultsShowAndClear(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold(rayv1.HeadGroupName, crashLooping(42, "Error"))
	c := s.createCluster()
	c.waitNotReady(rayv1.ReasonCrashLoop, c.head().Name, "42", "Error", "kubectl")
	s.equal("state", string(c.status().State), "")
	s.kubelet.release(rayv1.HeadGroupName)
	c.waitReady()

	s.kubelet.hold("pool", unscheduled("Unschedulable", "0/3 nodes are available: 3 Insufficient cpu."))
	c.edit(set(replicas, 3))
	c.waitNotReady(rayv1.ReasonUnschedulable, `"pool"`, "Insufficient cpu")
	s.kubelet.release("pool")
	c.waitReady()
}

func TestInvalidSpecShowsAndClears(t *testing.T) {
	s := newScene(t)
	c := s.createCluster(set(pool+"/minReplicas", 5), set(pool+"/maxReplicas", 3))
	c.waitNotReady(rayv1.ReasonInvalidSpec, "spec.workerGroupSpecs[0].m")
	s.equal("kstatus", s.kstatus(c.get()), kstatus.FailedStatus)
	s.waitEvent("InvalidRayClusterSpec")
	c.keeps(nil)
	c.edit(set(pool+"/minReplicas", 0))
	c.waitReady()
}

func TestMissingServiceAccountShowsAndClears(t *testing.T) {
	s := newScene(t)
	clusters := []cluster{
		s.createCluster(nameIs("head"), runAs("late"), remove(groups)),
		s.createCluster(nameIs("autoscaled"), runAs("late"), remove(groups), withSidecar),
		s.createCluster(nameIs("worker"), set(poolPod+"/serviceAccountName", "late")),
	}
	for _, c := range clusters {
		c.waitNotReady(rayv1.ReasonServiceAccountMissing, "late")
	}
	s.waitEvent("AutoscalerServiceAccountNotFound", `"late"`)
	clusters[1].keeps(nil)
	s.createAccount("late")
	for _, c := range clusters {
		c.waitReady()
	}
}

func TestAdmissionRefusalShowsAndClears(t *testing.T) {
	s := newScene(t)
	namespace := s.object("v1", "Namespace", s.namespace)
	const enforce = "/metadata/labels/pod-security.kubernetes.io~1enforce"
	namespace.edit(set(enforce, "restricted"))
	s.waitPodsRefused("PodSecurity")
	c := s.createCluster()
	c.waitNotReady(rayv1.ReasonAdmissionRefused, "PodSecurity")
	c.waitCondition(rayv1.ConditionReplicaFailure, metav1.ConditionTrue, rayv1.ReasonFailedCreateHeadPod, "PodSecurity")
	namespace.edit(remove(enforce))
	c.waitReady()
	s.equal("ReplicaFailure", c.condition(rayv1.ConditionReplicaFailure), (*metav1.Condition)(nil))
}

func TestRefusedGroupDoesNotHoldUpOthers(t *testing.T) {
	s := newScene(t)
	c := s.createCluster(set(poolRay+"/volumeMounts", inline(`[{name: absent, mountPath: /data}]`)), addGroup("other", 2))
	c.waitNotReady(rayv1.ReasonAdmissionRefused, `"pool"`, "absent")
	c.waitGroup("other", 2)
	c.edit(remove(poolRay + "/volumeMounts"))
	c.waitReady()
}

func TestQuotaRefusalIsCheapShowsAndClears(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(replicas, 0))
	quota := s.fullQuota(1)
	s.api.forget()
	c.edit(set(replicas, 1000))
	c.waitNotReady(rayv1.ReasonQuotaExceeded, `"pool"`, "few-pods")
	c.waitCondition(rayv1.ConditionReplicaFailure, metav1.ConditionTrue, rayv1.ReasonFailedCreateWorkerPod, "exceeded quota")
	// Each retry costs one more request, so the bound leaves room for a slow machine.
	if made := s.api.requests(creates("pods")); len(made) > 15 {
		t.Errorf("1,000 refused Pods cost %d requests", len(made))
	}

	c.edit(set(replicas, 3))
	c.waitNotReady(rayv1.ReasonQuotaExceeded)
	s.must(s.client.Delete(t.Context(), quota))
	c.waitReady()
	s.equal("workers", len(c.group("pool")), 3)
}

// fullQuota writes a quota that is used up, with the status that the quota controller would give it.
func (s *scene) fullQuota(pods int) *corev1.ResourceQuota {
	s.Helper()
	limit := corev1.ResourceList{corev1.ResourcePods: resource.MustParse(strconv.Itoa(pods))}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "few-pods"}, Spec: corev1.ResourceQuotaSpec{Hard: limit}}
	s.must(s.client.Create(s.Context(), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: limit, Used: limit}
	s.must(s.client.Status().Update(s.Context(), quota))
	s.waitPodsRefused("exceeded quota")
	return quota
}

// waitPodsRefused waits for admission, which reads from a cache, to learn of a new rule.
func (s *scene) waitPodsRefused(phrase string) {
	s.Helper()
	s.eventually(func() error {
		err := s.client.Create(s.Context(), s.edited(plainPod, nil), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), phrase) {
			return fmt.Errorf("want a refusal with %q, got: %w", phrase, err)
		}
		return nil
	})
}

func TestAPIErrorShowsAndClears(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	broken, mend := switchedOn()
	s.api.inject(1<<30, func(r request) bool { return broken() && creates("pods")(r) }, dropRequest)
	c.edit(set(replicas, 3))
	c.waitNotReady(rayv1.ReasonAPIError, errInjected.Error())
	mend()
	c.waitReady()
}

func TestKstatusIsCurrentOnlyWhenReady(t *testing.T) {
	s := newIdleScene(t)
	s.kubelet.hold("pool", unready)
	c := s.createCluster()
	s.equal("kstatus before the operator has seen it", s.kstatus(c.get()), kstatus.InProgressStatus)

	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(c.kind)
	versions, err := admin.Watch(t.Context(), list, client.InNamespace(s.namespace))
	s.must(err)
	defer versions.Stop()
	s.startOperator()
	c.waitNotReady(rayv1.ReasonStarting, `"pool"`)
	held := c.get().GetResourceVersion()
	for event := range versions.ResultChan() {
		u := event.Object.(*unstructured.Unstructured)
		s.equal("kstatus while the workers start", s.kstatus(u), kstatus.InProgressStatus)
		if u.GetResourceVersion() == held {
			break
		}
	}
	s.kubelet.release("pool")
	c.waitReady()

	s.stopOperator()
	c.edit(set(replicas, 3))
	s.equal("kstatus after an edit that the operator has not seen", s.kstatus(c.get()), kstatus.InProgressStatus)
}

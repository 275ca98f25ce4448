package controller

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestSuspendAndResume(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	service := s.service("demo-head-svc").get()
	c.edit(set("/spec/suspend", true))
	c.waitNotReady(rayv1.ReasonSuspended)
	c.keeps(nil)
	s.equal("state", string(c.status().State), "suspended")
	c.waitCondition(rayv1.ConditionSuspended, metav1.ConditionTrue, rayv1.ConditionSuspended)
	c.waitCondition(rayv1.ConditionSuspending, metav1.ConditionFalse, rayv1.ConditionSuspending)
	c.waitCondition(rayv1.ConditionProvisioned, metav1.ConditionFalse, "")

	c.edit(set("/spec/suspend", false))
	c.waitReady()
	s.equal("Pods", len(c.pods()), 3)
	s.equal("state", string(c.status().State), "ready")
	c.waitCondition(rayv1.ConditionSuspended, metav1.ConditionFalse, rayv1.ConditionSuspended)
	s.equal("head Service", s.service("demo-head-svc").get().GetUID(), service.GetUID())
}

func TestClusterCreatedSuspendedGetsNoPod(t *testing.T) {
	s := newScene(t)
	s.createCluster(set("/spec/suspend", true)).waitNotReady(rayv1.ReasonSuspended)
	s.service("demo-head-svc").get()
	s.equal("Pods created", len(s.api.requests(creates("pods"))), 0)
}

func TestSuspensionCompletesThoughFlippedBack(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before, slow := c.pods(), c.group("pool")[:1]
	letGo := s.kubelet.linger(slow[0])
	c.edit(set("/spec/suspend", true))
	c.waitCondition(rayv1.ConditionSuspending, metav1.ConditionTrue, rayv1.ConditionSuspending)

	s.stopOperator()
	c.edit(set("/spec/suspend", false))
	s.startOperator()
	c.waitNotReady(rayv1.ReasonSuspending)
	c.waitGroup(rayv1.HeadGroupName, 0)
	c.waitGroup("pool", 1)
	s.waitCaughtUp()
	c.keeps(slow)

	letGo()
	c.waitReady()
	s.equal("Pods from before the suspension", shared(c.pods(), before), 0)
}

func TestInvalidClusterCanStillBeSuspended(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before := c.pods()
	c.edit(set(head+"/rayStartParams/num-cpus", "250m"))
	c.waitNotReady(rayv1.ReasonInvalidSpec)
	c.keeps(before)
	c.edit(set("/spec/suspend", true))
	c.waitCondition(rayv1.ConditionSuspended, metav1.ConditionTrue, "")
	c.keeps(nil)
}

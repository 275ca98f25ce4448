package controller

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestServiceEditsReachTheRunningCluster(t *testing.T) {
	s := newScene(t)
	v := s.readyService(autoscaledService)
	c := v.active()
	c.edit(set(replicas, 3))
	scaled := c.waitGroup("pool", 3)

	v.edit(set(servicePool+"/minReplicas", 2), set(servicePool+"/maxReplicas", 7), set(servicePool+"/replicas", 2))
	c.waitSize(2, 3, 7)
	v.edit(set("/metadata/labels/team", "web"), set(servicePool+"/template/spec/tolerations", inline(`[{key: spot, operator: Exists}]`)),
		set(clusterConfig+"/workerGroupSpecs/-", inline(
			`{groupName: extra, replicas: 1, minReplicas: 1, maxReplicas: 2, template: {spec: {containers: [{name: ray, image: rayproject/ray}]}}}`)))
	c.waitGroup("extra", 1)
	v.waitReady()
	c.waitSize(2, 3, 7)
	var spec rayv1.RayClusterSpec
	c.read("spec", &spec)
	s.equal("tolerations", len(spec.WorkerGroupSpecs[0].Template.Spec.Tolerations), 1)
	s.equal("the label", c.get().GetLabels()["team"], "web")
	s.equal("workers", identities(c.group("pool")), identities(scaled))
	s.wantClustersCreated(1)
}

func TestServiceReplicasReachAFixedClusterOnlyWhenEdited(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	c := v.active()
	v.edit(set(servicePool+"/replicas", 2))
	c.waitSize(1, 2, 10)
	c.edit(set(replicas, 3))
	v.edit(set(servicePool+"/maxReplicas", 8))
	c.waitSize(1, 3, 8)
	s.wantClustersCreated(1)
}

// grownService has three workers and four Serve replicas, where its spec asks for one of each.
func (s *scene) grownService(edits ...edit) rayService {
	s.Helper()
	v := s.readyService(append(edits, autoscaledService)...)
	v.first.says("RUNNING", "", 4)
	v.active().edit(set(replicas, 3))
	v.waitEndpoints(4)
	return v
}

func (d standIn) waitMinReplicas(want ...int) {
	d.s.Helper()
	d.s.eventually(func() error {
		var got []int
		for _, config := range d.sent() {
			got = append(got, config.Applications[0].Deployments[0].Autoscaling.MinReplicas)
		}
		return differ("min_replicas sent", slices.Compact(got), want)
	})
}

func TestServiceUpgradeMatchesTheOldSize(t *testing.T) {
	s := newScene(t)
	v := s.grownService()
	old, next := v.active(), s.listenServe()
	next.hold()
	v.edit(next.leadsHere()...)
	c := v.pending()
	c.waitGroup("pool", 3)
	c.waitSize(3, 3, 10)
	next.waitMinReplicas(1)
	next.run()
	next.waitMinReplicas(1, 4)
	next.waitPolls()
	v.waitServedBy(old)

	next.says("RUNNING", "", 4)
	v.waitServedBy(c)
	next.waitMinReplicas(1, 4, 1)
	c.waitSize(1, 3, 10)
	v.first.waitMinReplicas(1)
}

func TestServiceUpgradeWithoutMatchingStartsSmall(t *testing.T) {
	s := newScene(t)
	v := s.grownService(annotate(rayv1.AnnotationMatchSize, "false"))
	old, next := v.active(), s.listenServe()
	v.edit(next.leadsHere()...)
	old.waitGone()
	v.waitReady()
	v.active().waitSize(1, 1, 10)
	next.waitMinReplicas(1)
}

func TestServiceUpgradeShortOfQuotaNamesTheWayOut(t *testing.T) {
	s := newScene(t)
	v := s.grownService()
	old, next := v.active(), s.listenServe()
	// There is room for the new head, and for one of its three workers.
	quota := s.fullQuota(4)
	quota.Status.Hard = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("6")}
	s.must(s.client.Status().Update(t.Context(), quota))
	v.edit(next.leadsHere()...)
	c := v.pending()
	c.waitGroup("pool", 1)
	v.waitBusy(rayv1.ReasonQuotaExceeded, "few-pods", rayv1.AnnotationMatchSize)
	v.waitCondition(rayv1.ConditionUpgradeInProgress, metav1.ConditionTrue, rayv1.ReasonBothClusters, "few-pods")
	next.waitPolls()
	v.waitServedBy(old)
	v.edit(annotate(rayv1.AnnotationMatchSize, "false"))
	v.waitServedBy(c)
}

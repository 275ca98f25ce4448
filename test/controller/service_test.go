package controller

import (
	"regexp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestServiceFirstStart(t *testing.T) {
	s := newScene(t)
	d := s.listenServe()
	d.hold()
	d.SetProxyHealthy(false)
	v := s.createService(d, set("/metadata/labels/team", "web"), annotate("example.com/note", "kept"))
	c := v.pending()
	d.waitSent("v1:app")
	v.waitBusy(rayv1.ReasonServeDeploying, "web")
	v.waitNotReady(rayv1.ReasonInitializing, "web")
	c.waitHeadServes("false")
	s.equal("the active cluster", v.active().name, "")

	d.SetProxyHealthy(true)
	d.run()
	v.waitServedBy(c)
	v.waitReady()
	c.waitHeadServes("true")
	v.waitEndpoints(2)
	v.waitCondition(rayv1.ConditionUpgradeInProgress, metav1.ConditionFalse, rayv1.ReasonNoPendingCluster)
	status := v.status()
	s.equal("serviceStatus", status.ServiceStatus, rayv1.ServiceRunning)
	s.equal("the application", status.ActiveServiceStatus.ApplicationStatuses["web"].Status, "RUNNING")
	s.equal("the pending cluster", status.PendingServiceStatus, rayv1.ServeClusterStatus{})
	s.equal("the form of "+c.name, regexp.MustCompile(`^shop-[a-z0-9]{5}$`).MatchString(c.name), true)
	s.equal("inherited", []string{c.get().GetLabels()["team"], c.get().GetAnnotations()["example.com/note"]}, []string{"web", "kept"})
	for _, child := range []object{c.object, s.service("shop-head-svc"), s.service("shop-serve-svc")} {
		u := child.get()
		s.equal("owner of "+child.name, u.GetOwnerReferences(), v.ownerReference())
		s.equal("origin of "+child.name, []string{u.GetLabels()["ray.io/originated-from-crd"], u.GetLabels()["ray.io/originated-from-cr-name"]}, []string{"RayService", "shop"})
	}
	s.equal("the serve selector", s.serviceSpec("shop-serve-svc").Selector, map[string]string{rayv1.LabelCluster: c.name, "ray.io/serve": "true"})
	s.equal("the worker's serve label", labelValues(c.group("pool"), "ray.io/serve"), []string{"true"})

	s.waitQuiet(time.Second)
	s.api.forget()
	d.waitPolls()
	s.equal("requests when settled", s.api.requests(notWatch).String(), "")
	d.waitSent("v1:app")

	d.SetProxyHealthy(false)
	c.waitHeadServes("false")
	v.waitEndpoints(1)
}

func TestServiceCaseLabelOverride(t *testing.T) {
	s := newScene(t)
	d := s.listenServe()
	v := rayService{s.create(s.manifest(cases+"label-override.yaml"), d.leadsHere()...), d}
	v.waitReady()
	c := v.active()
	carried := labels.Set(c.head().Labels)
	s.equal("the head's name label", carried["app.kubernetes.io/name"], "storefront")
	for _, name := range []string{"relabel-head-svc", c.name + "-head-svc"} {
		if selector := s.serviceSpec(name).Selector; len(selector) == 0 || !labels.SelectorFromSet(selector).Matches(carried) {
			t.Errorf("%s selects %v, and the head has %v", name, selector, carried)
		}
	}
}

func TestServiceOldManifestOutlivesItsThresholds(t *testing.T) {
	s := newScene(t)
	v := s.readyService(set("/apiVersion", "ray.io/v1alpha1"),
		set("/spec/serviceUnhealthySecondThreshold", 1), set("/spec/deploymentUnhealthySecondThreshold", 1))
	v.first.says("UNHEALTHY", "the health check raised", 1)
	v.waitBusy(rayv1.ReasonServeFailed, "web", "the health check raised")
	v.first.waitPolls()
	v.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonServing, "the health check raised")
	v.first.run()
	v.waitReady()
	s.wantClustersCreated(1)
}

func TestServiceConfigChangesInPlace(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	c := v.active()
	pods := c.pods()
	v.first.hold()
	v.edit(serving("v2:app"))
	v.first.waitSent("v1:app", "v2:app")
	v.waitBusy(rayv1.ReasonServeDeploying, "web")
	v.waitServedBy(c)
	v.first.run()
	v.waitReady()
	c.keeps(pods)
	s.wantClustersCreated(1)
}

func TestServiceBadConfigLeavesThingsAlone(t *testing.T) {
	for name, tc := range map[string]struct {
		edit           edit
		reason, phrase string
	}{
		"malformed": {set(serveConfig, "applications: [unclosed"), rayv1.ReasonInvalidSpec, "spec.serveConfigV2"},
		"rejected":  {serving("v2:app"), rayv1.ReasonServeRejected, "route_prefix is taken"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			v := s.readyService()
			c := v.active()
			pods := c.pods()
			v.first.RejectDeploys("route_prefix is taken")
			v.edit(tc.edit)
			v.waitStalled(tc.reason, tc.phrase)
			v.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonServing, tc.phrase)
			v.waitServedBy(c)
			v.first.RejectDeploys("")
			v.edit(serving("v3:app"))
			v.waitReady()
			sent := v.first.sent()
			s.equal("the last config", sent[len(sent)-1].Applications[0].ImportPath, "v3:app")
			c.keeps(pods)
			s.wantClustersCreated(1)
		})
	}
}

func TestServiceConfigIsSentOncePerSession(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	s.restartOperator()
	v.first.waitPolls()
	v.first.waitSent("v1:app")
	v.first.SetSession("next")
	v.first.waitSent("v1:app", "v1:app")
	v.waitReady()
	v.first.waitPolls()
	v.first.waitSent("v1:app", "v1:app")
}

func TestServiceWorkerWithoutAReplicaIsNoFault(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold("pool", func(pod *corev1.Pod) corev1.PodStatus {
		status := unready(pod)
		status.PodIP = "127.1.2.4" // Serve lists no proxy there.
		return status
	})
	v := s.readyService()
	v.waitEndpoints(1)
	v.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonServing, "replica")
	v.active().waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, "", "replica")
	s.kubelet.release("pool")
	v.waitEndpoints(2)
}

func TestServiceCanExcludeItsHead(t *testing.T) {
	s := newScene(t)
	v := s.readyService(set("/spec/excludeHeadPodFromServeSvc", true))
	c := v.active()
	v.first.waitPolls()
	c.waitHeadServes("false")
	v.waitEndpoints(1)
	s.kubelet.report(&c.group("pool")[0], unready)
	v.waitNotReady(rayv1.ReasonNoEndpoints)
	s.equal("serviceStatus", v.status().ServiceStatus, rayv1.ServiceState(""))
	v.edit(set("/spec/excludeHeadPodFromServeSvc", false))
	c.waitHeadServes("true")
	v.waitServedBy(c)
}

func TestServiceSuspendsAndResumes(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	next := s.listenServe()
	next.hold()
	v.edit(next.leadsHere()...)
	children := []object{v.active().object, v.pending().object, s.service("shop-head-svc"), s.service("shop-serve-svc")}
	v.edit(set("/spec/suspend", true))
	v.waitCondition(rayv1.ConditionServiceSuspended, metav1.ConditionTrue, rayv1.ReasonSuspendComplete)
	v.waitCondition(rayv1.ConditionReady, metav1.ConditionFalse, rayv1.ReasonSuspendComplete)
	for _, child := range children {
		child.waitGone()
	}
	status := v.status()
	s.equal("clusters in status", []rayv1.ServeClusterStatus{status.ActiveServiceStatus, status.PendingServiceStatus}, make([]rayv1.ServeClusterStatus, 2))
	s.equal("numServeEndpoints", status.NumServeEndpoints, int32(0))

	v.edit(s.listenServe().leadsHere(set("/spec/suspend", false))...)
	v.waitReady()
	v.waitServedBy(v.active())
	v.waitCondition(rayv1.ConditionServiceSuspended, metav1.ConditionFalse, rayv1.ReasonResumed)
	s.equal("clusters", s.countClusters(), 1)
}

func TestServiceGivesUpInitializing(t *testing.T) {
	s := newScene(t)
	d := s.listenServe()
	d.hold()
	v := s.createService(d, annotate(rayv1.AnnotationInitializingTimeout, "1h"))
	c := v.pending()
	v.waitBusy(rayv1.ReasonServeDeploying)
	v.edit(annotate(rayv1.AnnotationInitializingTimeout, "1"))
	v.waitNotReady(rayv1.ReasonInitializingTimeout)
	c.waitGone()
	v.edit(serving("v2:app"))
	v.waitNotReady(rayv1.ReasonInitializingTimeout)
	s.waitQuiet(time.Second)
	s.wantClustersCreated(1)
}

func TestServiceManagedByAnotherIsLeftAlone(t *testing.T) {
	s := newScene(t)
	s.createService(s.listenServe(), set("/metadata/name", "theirs"), set("/spec/managedBy", "kueue.x-k8s.io/multikueue"))
	s.readyService(set("/spec/managedBy", "ray.io/kuberay-operator"))
	s.equal("writes", s.api.requests(isWrite, mentions("theirs")).String(), "")
}

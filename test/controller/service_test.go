package controller

import (
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The decisions of a RayService are tested in internal/controller/rayservice. These tests follow one
// path of each feature through the API server.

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
	s.equal("kubectl get shows the cause", strings.Contains(v.row(), `"web" is DEPLOYING`), true)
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
	s.equal("the inherited label", c.get().GetLabels()["team"], "web")
	s.equal("the inherited annotation", c.get().GetAnnotations()["example.com/note"], "kept")
	for _, child := range []object{c.object, s.service("shop-head-svc"), s.service("shop-serve-svc")} {
		u := child.get()
		origin := u.GetLabels()["ray.io/originated-from-crd"] + "/" + u.GetLabels()["ray.io/originated-from-cr-name"]
		s.equal("owner of "+child.name, u.GetOwnerReferences(), v.ownerReference())
		s.equal("origin of "+child.name, origin, "RayService/shop")
	}
	selector := s.serviceSpec("shop-serve-svc").Selector
	s.equal("the serve selector", selector, map[string]string{rayv1.LabelCluster: c.name, "ray.io/serve": "true"})
	s.equal("the worker's serve label", labelValues(c.group("pool"), "ray.io/serve"), []string{"true"})

	s.waitQuiet(time.Second)
	s.api.forget()
	d.waitPolls()
	s.equal("requests when settled", s.api.requests(notWatch).String(), "")
	d.waitSent("v1:app")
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

func TestServiceCaseNoServe(t *testing.T) {
	s := newScene(t)
	v := rayService{object: s.create(s.manifest(cases + "service-no-serve.yaml"))}
	s.equal("kstatus", s.kstatus(v.waitCondition(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonNoProxy)).String(), "Current")
	v.waitCondition(rayv1.ConditionSpecWarning, metav1.ConditionTrue, "", "spec.serveConfigV2")
	s.equal("the head Service's cluster", s.serviceSpec("ownserver-head-svc").Selector[rayv1.LabelCluster], v.active().name)
	s.waitQuiet(time.Second)
	s.equal("requests for a serve Service", s.api.requests(mentions("ownserver-serve-svc")).String(), "")
}

func TestServiceEditsReachTheRunningCluster(t *testing.T) {
	s := newScene(t)
	v := s.readyService(autoscaledService)
	c := v.active()
	c.edit(set(replicas, 2))
	scaled := c.waitGroup("pool", 2)

	v.edit(
		serving("v2:app"),
		set("/metadata/labels/team", "web"),
		set(servicePool+"/maxReplicas", 7),
		set(servicePool+"/template/spec/tolerations", inline(`[{key: spot, operator: Exists}]`)),
		set(clusterConfig+"/workerGroupSpecs/-", inline(`{groupName: extra, replicas: 1, minReplicas: 1, maxReplicas: 2,
			template: {spec: {containers: [{name: ray, image: rayproject/ray}]}}}`)),
	)
	c.waitGroup("extra", 1)
	v.first.waitSent("v1:app", "v2:app")
	v.waitReady()
	c.waitSize(1, 2, 7)
	s.equal("the label", c.get().GetLabels()["team"], "web")
	s.equal("workers", identities(c.group("pool")), identities(scaled))
	s.wantClustersCreated(1)
}

func TestServiceSuspensionDeletesItsChildren(t *testing.T) {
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
	s.equal("the roles", v.active().name+v.status().PendingServiceStatus.RayClusterName, "")
}

func TestServiceManagedByAnotherIsLeftAlone(t *testing.T) {
	s := newScene(t)
	s.createService(s.listenServe(), set("/metadata/name", "theirs"), set("/spec/managedBy", "kueue.x-k8s.io/multikueue"))
	s.readyService(set("/spec/managedBy", "ray.io/kuberay-operator"), set("/apiVersion", "ray.io/v1alpha1"))
	s.equal("writes", s.api.requests(isWrite, mentions("theirs")).String(), "")
}

func TestHeadServiceFollowsTheRunningHead(t *testing.T) {
	s := newScene(t)
	c := s.createCluster(set(head+"/rayStartParams/dashboard-port", "9265"))
	waitPorts := func(dashboard, gcs string) {
		s.Helper()
		c.waitReady()
		s.eventually(func() error {
			var status rayv1.RayClusterStatus
			c.read("status", &status)
			return differ("ports", []string{status.Endpoints["dashboard"], status.Endpoints["gcs-server"]}, []string{dashboard, gcs})
		})
	}
	waitPorts("9265", "6379")
	c.edit(set(head+"/rayStartParams/dashboard-port", "9266"), set(head+"/rayStartParams/port", "6380"), set(replicas, 5))
	for _, worker := range c.waitGroup("pool", 5) {
		s.equal(worker.Name+" dials the running GCS", strings.Contains(worker.Spec.Containers[0].Args[0], ":6379 "), true)
	}
	waitPorts("9265", "6379")
	s.object("v1", "Pod", c.head().Name).delete()
	waitPorts("9266", "6380")
}

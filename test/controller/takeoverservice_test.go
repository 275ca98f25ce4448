package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// serves runs a cluster for the service's present spec, on which the stand-in has that application.
func (s *takeoverScene) serves(v rayService, suffix string, d standIn, importPath string) cluster {
	s.Helper()
	d.SetApp("web", ray.ServeApp{Status: "RUNNING", Config: fmt.Appendf(nil, `{"name": "web", "import_path": %q}`, importPath)})
	return s.clusterOf(v.object, "rayClusterConfig", suffix, set("/metadata/annotations", map[string]string{
		kubeRayClusterKey: kubeRayHash, "ray.io/num-worker-groups": "1", "ray.io/kuberay-version": "v1.7.0",
	}))
}

// rayService is one that serves on its first cluster, and has no serve Service yet.
func (s *takeoverScene) rayService(name string, edits ...edit) rayService {
	s.Helper()
	finalizer := set("/metadata/finalizers", []string{"ray.io/rayservice-finalizer"})
	v := s.createService(s.listenServe(), append(slices.Clone(edits), nameIs(name), finalizer)...)
	c := s.serves(v, "aaaaa", v.first, "v1:app")
	s.headService(v.object, c)
	v.writeStatus(set("", map[string]any{
		"observedGeneration": 1, "serviceStatus": "Running", "numServeEndpoints": 2,
		"activeServiceStatus": map[string]any{"rayClusterName": c.name},
		"conditions": []any{
			kubeRayCondition("Ready", "True", "NonZeroServeEndpoints"), kubeRayCondition("UpgradeInProgress", "False", "NoPendingCluster"),
		},
	}))
	return v
}

func (s *takeoverScene) serving(name string, edits ...edit) rayService {
	s.Helper()
	v := s.rayService(name, edits...)
	s.serveService(v.object, v.active())
	return v
}

func (s *takeoverScene) beginUpgrade(v rayService, d standIn, importPath string, edits ...edit) cluster {
	s.Helper()
	v.edit(edits...)
	c := s.serves(v, "bbbbb", d, importPath)
	v.writeStatus(set("/observedGeneration", 2), set("/pendingServiceStatus/rayClusterName", c.name),
		remove("/conditions/1"), set("/conditions/-", kubeRayCondition("UpgradeInProgress", "True", "BothActivePendingClustersExist")))
	return c
}

func (s *takeoverScene) servicesGoOn() {
	plain, strict := s.serving("plain"), s.serving("strict", unstartable(clusterConfig))
	drifted, refused := s.serving("drifted"), s.serving("refused", set(serveConfig, "applications: [{name: web}]"))
	grown := plain.active()
	grown.edit(set(pool+"/maxReplicas", 7))
	drifted.active().edit(set(headPod+"/priorityClassName", "by-a-webhook"))
	exposed := s.service("drifted-serve-svc")
	exposed.edit(set("/spec/type", "NodePort"))
	spec, since := s.serviceSpec(exposed.name), plain.condition(rayv1.ConditionReady).LastTransitionTime

	before := s.takeOver(func() {
		for _, v := range []rayService{plain, strict, drifted} {
			v.first.waitSent("v1:app")
			v.waitReady()
		}
		refused.waitStalled(rayv1.ReasonInvalidSpec, "import_path")
		s.waitDeferred(plain.object, "earlier edits")
		s.waitDeferred(strict.object, "num-cpus")
		s.waitDeferred(drifted.object, "priorityClassName", "Service drifted-serve-svc")
	})
	s.wantChanges()
	s.equal("Pods", identities(s.pods()), identities(before))
	s.equal("the edited Service", s.serviceSpec(exposed.name), spec)
	s.equal("a Service in order is mentioned", strings.Contains(plain.condition(rayv1.ConditionDeferred).Message, "Service"), false)
	s.equal("ready since", plain.condition(rayv1.ConditionReady).LastTransitionTime, since)
	s.equal("endpoints", []int32{plain.status().NumServeEndpoints, refused.status().NumServeEndpoints}, []int32{2, 2})
	marks := grown.get().GetAnnotations()
	s.equal("KubeRay's marks", []string{marks[kubeRayClusterKey], marks[rayv1.AnnotationKubeRayVersion]}, []string{kubeRayHash, "v1.7.0"})
	s.restartOperator()
	drifted.first.waitPolls()
	s.waitQuiet(time.Second)
	s.wantChanges()
	s.wantNoStatusWrites(plain.object, drifted.object, refused.object)
	grown.waitSize(1, 1, 7)

	// Once the cluster is changed, KubeRay must not trust its hash.
	plain.edit(set(servicePool+"/maxReplicas", 20))
	grown.waitSize(1, 1, 20)
	s.equal("the version", grown.get().GetAnnotations()[rayv1.AnnotationKubeRayVersion], "raykeeper")
	drifted.edit(serving("v2:app"))
	drifted.waitServedBy(cluster{s.object("ray.io/v1", "RayCluster", s.successorOf(drifted))})
	plain.delete()
	plain.waitGone()
}

func (s *takeoverScene) successorOf(v rayService) (name string) {
	s.Helper()
	s.eventually(func() error {
		name = v.active().name
		return differ("the first cluster still serves", name == v.name+"-aaaaa", false)
	})
	return name
}

func (s *takeoverScene) upgradesGoOn() {
	v, second := s.serving("shop"), s.listenServe()
	second.hold()
	old, next := v.active(), s.beginUpgrade(v, second, "v2:app", second.leadsHere(serving("v2:app"))...)
	// KubeRay upgrades for this edit, which raykeeper would make in place.
	small := s.serving("small")
	smallNext := s.beginUpgrade(small, small.first, "v1:app", set(servicePool+"/template/metadata/name", "unused"))
	// This service has switched, and its old cluster waits out the delay.
	switched := s.serving("switched", set("/spec/rayClusterDeletionDelaySeconds", 3600))
	retired := s.serves(switched, "ooooo", s.listenServe(), "v0:app")
	stopping := s.serving("stopping", set("/spec/suspend", true))
	stopping.writeStatus(set("/conditions/-", kubeRayCondition("Suspending", "True", "SuspendInProgress")))

	s.takeOver(func() {
		second.waitSent("v2:app")
		v.waitBusy(rayv1.ReasonServeDeploying)
		v.first.waitSent("v1:app")
		small.waitServedBy(smallNext)
		s.object("ray.io/v1", "RayCluster", "small-aaaaa").waitGone()
		switched.waitReady()
		stopping.waitCondition(rayv1.ConditionServiceSuspended, metav1.ConditionTrue, "")
	})
	s.wantChanges("DELETE rayclusters/small-aaaaa", "DELETE rayclusters/stopping-aaaaa",
		"DELETE services/stopping-head-svc", "DELETE services/stopping-serve-svc")
	s.equal("Deferred", switched.condition(rayv1.ConditionDeferred), (*metav1.Condition)(nil))
	s.equal("the old cluster has a time to go", retired.get().GetAnnotations()[rayv1.AnnotationRetireAt] != "", true)
	v.waitServedBy(old)
	address := s.serviceSpec("shop-serve-svc").ClusterIP

	second.run()
	v.waitServedBy(next)
	s.wantClustersCreated(0)
	s.equal("the address", s.serviceSpec("shop-serve-svc").ClusterIP, address)
	s.equal("the old cluster got the new config", slices.Contains(v.first.importPaths(), "v2:app"), false)
}

func (s *takeoverScene) incrementalUpgradeGoesOn() {
	v := s.rayService("shop", incremental...)
	m := &shift{rayService: v, old: v.active(), second: s.listenServe()}
	m.next = s.beginUpgrade(v, m.second, "v2:app", m.second.leadsHere(serving("v2:app"))...)
	var backends []any
	atStage := func(status string, c cluster, capacity, traffic int) {
		v.writeStatus(set(status+"/targetCapacity", capacity), set(status+"/trafficRoutedPercent", traffic),
			set(status+"/lastTrafficMigratedTime", kubeRayTime(time.Hour)))
		backends = append(backends, map[string]any{"name": s.serveService(c.object, c).name, "port": 8000, "weight": traffic})
	}
	atStage("/activeServiceStatus", m.old, 100, 70)
	atStage("/pendingServiceStatus", m.next, 50, 30)
	s.child(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway,
		spec: {gatewayClassName: edge, listeners: [{name: http, protocol: HTTP, port: 80}]}}`, v.object, "shop-gateway", nil)
	s.child(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: shop-gateway}], rules: [{}]}}`,
		v.object, "shop-httproute", nil, set("/spec/rules/0/backendRefs", backends))
	v.program(metav1.ConditionTrue, "")

	s.takeOver(func() {
		m.first.waitSent("v1:app")
		m.second.waitSent("v2:app")
		m.next.waitReady()
	})
	s.wantChanges()
	s.equal("the backend is kept", s.service(m.next.name + "-serve-svc").get().GetLabels()[rayv1.LabelCreatedBy], rayv1.CreatedBy)
	m.drive(func(share int32) bool { return share > 30 })
	s.equal("traffic", m.shares, []int32{30, 50})
	s.equal("the new cluster's capacities", m.second.capacities(), []int32{50})
	s.equal("the old cluster's configs", slices.Compact(m.first.importPaths()), []string{"v1:app"})
	s.wantClustersCreated(0)
}

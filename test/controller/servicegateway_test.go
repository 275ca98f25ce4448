package controller

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var incremental = []edit{autoscaledService, set("/spec/upgradeStrategy", inline(`{type: NewClusterWithIncrementalUpgrade,
  clusterUpgradeOptions: {gatewayClassName: edge, maxSurgePercent: 50, stepSizePercent: 30, intervalSeconds: 1}}`))}

// installGatewayAPI takes the CRDs from their Go module, and removes them when the test ends.
func (s *scene) installGatewayAPI() {
	s.Helper()
	dir, err := exec.CommandContext(s.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	s.must(err)
	for _, resource := range []string{"gateways", "httproutes"} {
		file := fmt.Sprintf("%s/config/crd/standard/%s_%s.yaml", strings.TrimSpace(string(dir)), gatewayv1.GroupName, resource)
		crd := s.edited(s.manifest(file), nil)
		// Under -count, those of the run before may still be going.
		s.eventually(func() error { return admin.Create(s.Context(), crd) })
		s.Cleanup(func() { s.must(admin.Delete(context.Background(), crd)) })
	}
}

func (v rayService) gateway() object {
	return v.s.object(gatewayv1.GroupVersion.String(), "Gateway", v.name+"-gateway")
}

func (v rayService) route() object {
	return v.s.object(gatewayv1.GroupVersion.String(), "HTTPRoute", v.name+"-httproute")
}

func gatewayCondition(kind string, holds metav1.ConditionStatus, generation int64, message string) metav1.Condition {
	return metav1.Condition{
		Type: kind, Status: holds, Reason: kind, Message: message, ObservedGeneration: generation, LastTransitionTime: metav1.Now(),
	}
}

// program writes what a Gateway's controller would.
func (v rayService) program(holds metav1.ConditionStatus, message string) {
	v.s.Helper()
	v.s.eventually(func() error {
		u := v.gateway().get()
		return v.s.client.Status().Update(v.s.Context(), v.s.edited(u, []edit{set("/status/conditions", []metav1.Condition{
			gatewayCondition("Accepted", metav1.ConditionTrue, u.GetGeneration(), ""),
			gatewayCondition("Programmed", holds, u.GetGeneration(), message),
		})}))
	})
}

// readRoute returns the weight of each backend, and a function that accepts that version of the route.
func (v rayService) readRoute() (weights map[string]int32, accept func() error) {
	v.s.Helper()
	u := v.route().get()
	var route gatewayv1.HTTPRoute
	v.s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &route))
	weights = map[string]int32{}
	for _, backend := range route.Spec.Rules[0].BackendRefs {
		weights[strings.TrimSuffix(string(backend.Name), "-serve-svc")] = *backend.Weight
	}
	return weights, func() error {
		if parents := route.Status.Parents; len(parents) > 0 && parents[0].Conditions[0].ObservedGeneration == route.Generation {
			return nil
		}
		return v.s.client.Status().Update(v.s.Context(), v.s.edited(u, []edit{set("/status/parents", []gatewayv1.RouteParentStatus{{
			ParentRef: route.Spec.ParentRefs[0], ControllerName: "example.com/edge", Conditions: []metav1.Condition{
				gatewayCondition("Accepted", metav1.ConditionTrue, route.Generation, ""),
				gatewayCondition("ResolvedRefs", metav1.ConditionTrue, route.Generation, ""),
			},
		}})}))
	}
}

// capacities lists the changes of target_capacity. A config without one means 100.
func (d standIn) capacities() (list []int32) {
	for _, config := range d.sent() {
		list = append(list, 100)
		if config.TargetCapacity != nil {
			list[len(list)-1] = int32(*config.TargetCapacity)
		}
	}
	return slices.Compact(list)
}

func (d standIn) capacity() int32 {
	list := append([]int32{0}, d.capacities()...)
	return list[len(list)-1]
}

// shift is an incremental upgrade under way.
type shift struct {
	rayService
	old, next cluster
	second    standIn
	// shares lists the new cluster's shares of the traffic.
	shares []int32
}

// drive accepts each version of the route until done. The operator waits for that, so none is missed.
func (m *shift) drive(done func(share int32) bool) {
	m.s.Helper()
	m.s.eventually(func() error {
		oldBefore, nextBefore := m.first.capacity(), m.second.capacity()
		weights, accept := m.readRoute()
		old, next := weights[m.old.name], weights[m.next.name]
		if old+next != 100 || old > max(oldBefore, m.first.capacity()) || next > max(nextBefore, m.second.capacity()) {
			m.s.Fatalf("traffic is split %d to %d, with the capacities %v and %v", old, next, m.first.capacities(), m.second.capacities())
		}
		m.shares = slices.Compact(append(m.shares, next))
		if done(next) {
			return nil
		}
		return errors.Join(accept(), fmt.Errorf("the shares end at %v: %v", m.shares, m.status().Conditions))
	})
}

// One test holds all that needs the Gateway API, since its start needs an API server without it.
func TestServiceIncremental(t *testing.T) {
	s := newScene(t)
	largeSteps := set("/spec/upgradeStrategy/clusterUpgradeOptions/stepSizePercent", 50)
	v := s.createService(s.listenServe(), append(slices.Clone(incremental), largeSteps)...)
	v.waitBusy(rayv1.ReasonGatewayNotReady, "Gateway API")
	s.installGatewayAPI()
	v.program(metav1.ConditionFalse, "no address is free")
	v.waitBusy(rayv1.ReasonGatewayNotReady, "shop-gateway", "no address is free")
	v.program(metav1.ConditionTrue, "")
	v.waitBusy(rayv1.ReasonGatewayNotReady, "shop-httproute")
	weights, accept := v.readRoute()
	s.must(accept())
	v.waitReady()
	s.equal("weights", weights, map[string]int32{v.active().name: 100})
	var gateway gatewayv1.GatewaySpec
	v.gateway().read("spec", &gateway)
	s.equal("the class", string(gateway.GatewayClassName), "edge")
	s.equal("the route's owner", v.route().get().GetOwnerReferences(), v.ownerReference())
	s.equal("the backend's selector", s.serviceSpec(v.active().name + "-serve-svc").Selector[rayv1.LabelCluster], v.active().name)

	m := &shift{rayService: v, old: v.active(), second: s.listenServe(), shares: []int32{0}}
	v.edit(m.second.leadsHere(serving("v2:app"))...)
	m.next = v.pending()
	m.drive(func(int32) bool { return v.active().name == m.next.name })
	s.equal("traffic", m.shares, []int32{0, 50, 100})
	s.equal("the old cluster's first capacities", m.first.capacities()[:2], []int32{100, 50})
	s.equal("the old cluster's configs", slices.Compact(m.first.importPaths()), []string{"v1:app"})

	v.edit(remove("/spec/upgradeStrategy"))
	v.route().waitGone()
	v.gateway().waitGone()
	v.waitServedBy(m.next)
	m.old.waitGone()
}

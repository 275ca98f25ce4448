package controller

import (
	"strings"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestOpenShiftGetsRoutes(t *testing.T) {
	s := newIdleScene(t)
	exposed := func(name string, more ...edit) cluster {
		return s.createCluster(append(more, nameIs(name), set(head+"/enableIngress", true), remove(groups))...)
	}
	ingress := func(name string) object { return s.object("networking.k8s.io/v1", "Ingress", name+"-head-ingress") }
	route := func(name string) object { return object{s, desired.OpenShiftRouteKind, name} }
	s.config.Pods.IngressOnOpenShift = false
	s.startOperator()
	exposed("older").waitReady()
	ingress("older").get()

	s.stopOperator()
	s.serveSmallKind(desired.OpenShiftRouteKind, openShiftRouteSchema)
	const proxied inline = `{host: chosen.example, to: {kind: Service, name: proxy}, port: {targetPort: https}}`
	found := exposed("found")
	labels := set("/metadata/labels", map[string]string{rayv1.LabelCluster: "found", rayv1.LabelCreatedBy: rayv1.CreatedBy})
	const foundRoute = `{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: found-head-route}}`
	s.create(foundRoute, labels, ownerIs(found.object), set("/spec", proxied))
	s.startOperator()
	c, ours := exposed("demo", annotate("team", "a")), route("demo-head-route")
	const unchanged = `host: chosen.example, port: {targetPort: 8265}, wildcardPolicy: None`
	ours.waitWholeSpec(`{` + unchanged + `, to: {kind: Service, name: demo-head-svc, weight: 100}}`)
	s.equal("owner", ours.get().GetOwnerReferences(), c.ownerReference())
	s.equal("annotation", ours.get().GetAnnotations()["team"], "a")
	ours.edit(set("/spec/tls", inline("{termination: edge}")))
	c.edit(set(head+"/headService", inline("{metadata: {name: front}}")))
	ours.waitWholeSpec(`{` + unchanged + `, to: {kind: Service, name: front, weight: 100}, tls: {termination: edge}}`)

	// Both names are cut to the same.
	long := strings.Repeat("a", 45)
	exposed(long + "-1").waitReady()
	exposed(long + "-2").waitReady()
	found.waitReady()
	s.waitQuiet(time.Second)
	route("found-head-route").waitWholeSpec(proxied)
	s.equal("Routes made", len(s.api.requests(creates("routes"), succeeded)), 3)
	s.equal("Ingresses made", len(s.api.requests(creates("ingresses"))), 1)
	ingress("older").get()

	found.edit(set(head+"/enableIngress", false))
	route("found-head-route").waitGone()
	c.edit(set(head+"/ingressOptions", inline("{host: ray.example}")))
	ingress("demo").get()
	ours.waitGone()

	s.config.Pods.IngressOnOpenShift = true
	s.restartOperator()
	exposed("plain")
	ingress("plain").get()
}

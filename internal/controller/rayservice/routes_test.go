package rayservice

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func describeRoutes(r routes) string {
	var parts []string
	if r.held != nil {
		parts = append(parts, r.held.Message)
	}
	for _, service := range r.services {
		parts = append(parts, service.Name+" to "+service.Spec.Selector[rayv1.LabelCluster])
	}
	for _, object := range r.gateway {
		parts = append(parts, object.GetKind()+weights(object))
	}
	for _, service := range r.obsoleteServices {
		parts = append(parts, "no "+service.Name)
	}
	for _, object := range r.obsoleteGateway {
		parts = append(parts, "no "+object.GetKind())
	}
	return strings.NewReplacer("shop-", "", "-svc", "").Replace(strings.Join(parts, ", "))
}

func weights(route *unstructured.Unstructured) (text string) {
	if route.GetKind() != desired.HTTPRouteKind.Kind {
		return ""
	}
	rules, _, _ := unstructured.NestedSlice(route.Object, "spec", "rules")
	for _, backend := range rules[0].(map[string]any)["backendRefs"].([]any) {
		fields := backend.(map[string]any)
		text += fmt.Sprint(" ", strings.TrimSuffix(fields["name"].(string), "-serve-svc"), "=", fields["weight"])
	}
	return text
}

func TestRoutesFollowTheStoredStatus(t *testing.T) {
	renamed := edit(func(spec *rayv1.RayServiceSpec) {
		spec.ServeService = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "front"}}
	})
	incremental := []change{inSteps}
	const gateway = "head to old, Gateway, HTTPRoute "
	for name, tc := range map[string]struct {
		world func(*testing.T, ...change) *world
		// spec holds from the start, and changes come afterwards.
		spec, changes []change
		want          string
	}{
		"no active cluster":   {starting, nil, nil, ""},
		"at rest":             {running, nil, nil, "head to old, serve to old"},
		"without Serve":       {running, []change{serveConfig("")}, nil, "head to old"},
		"a renamed Service":   {running, nil, []change{renamed}, "head to old, front to old, no serve"},
		"an invalid spec":     {running, nil, []change{invalid}, ""},
		"about to promote":    {upgrading, nil, nil, "head to old, serve to old"},
		"after the promotion": {upgrading, nil, []change{onePass}, "head to new, serve to new"},
		"promoted, and then failed": {
			upgrading, nil, []change{onePass, onNew(loseAllPods)}, "RayCluster new has lost its endpoints, so old keeps the traffic",
		},

		"incremental":               {running, incremental, nil, gateway + "old=100"},
		"about to move traffic":     {upgrading, incremental, []change{at(100, 50, 0), rested}, gateway + "old=100 new=0"},
		"after the move":            {upgrading, incremental, []change{at(100, 50, 0), rested, onePass}, gateway + "old=70 new=30"},
		"traffic given back":        {upgrading, incremental, []change{at(0, 100, 100), onNew(loseAllPods), onePass}, gateway + "old=100"},
		"the old has no endpoint":   {upgrading, incremental, []change{at(0, 100, 100), onOld(loseAllPods)}, gateway + "new=100"},
		"the pending one is gone":   {upgrading, incremental, []change{at(100, 50, 30), gone("shop-new")}, gateway + "old=100"},
		"it is being abandoned":     {upgrading, incremental, []change{revert}, gateway + "old=100"},
		"invalid in an upgrade":     {upgrading, incremental, []change{at(100, 50, 30), invalid}, "HTTPRoute old=70 new=30"},
		"changed to incremental":    {running, nil, []change{inSteps}, "head to old, serve to old, Gateway, HTTPRoute old=100"},
		"changed from incremental":  {running, incremental, []change{allAtOnce}, "head to old, serve to old, no HTTPRoute, no Gateway"},
		"once the Gateway has gone": {running, incremental, []change{allAtOnce, onePass}, "head to old, serve to old"},
		"suspended":                 {running, incremental, []change{suspend, onePass}, "no HTTPRoute, no Gateway"},
	} {
		t.Run(name, func(t *testing.T) {
			w := tc.world(t, tc.spec...).change(tc.changes...)
			w.equal("routes", describeRoutes(w.plan().routes), tc.want)
		})
	}
}

func TestUnaccepted(t *testing.T) {
	const accepted = "{type: Accepted, status: 'True'}"
	for _, tc := range []struct{ kind, status, reason, message string }{
		{"Gateway", "{}", rayv1.ReasonGatewayNotReady, "Gateway a is not Accepted yet"},
		{"Gateway", "{conditions: [" + accepted + ", {type: Programmed, status: 'True', observedGeneration: 2}]}", "", ""},
		{
			"Gateway", "{conditions: [" + accepted + ", {type: Programmed, status: 'False', message: no address}]}",
			rayv1.ReasonGatewayNotReady, "Gateway a is not Programmed: no address",
		},
		{"HTTPRoute", "{parents: [{conditions: [" + accepted + "]}]}", rayv1.ReasonGatewayNotReady, "HTTPRoute a is not ResolvedRefs yet"},
		{
			"HTTPRoute", "{parents: [{conditions: [{type: Accepted, status: 'True', observedGeneration: 1}]}]}",
			rayv1.ReasonShiftingTraffic, "HTTPRoute a is not Accepted in its new form yet",
		},
	} {
		var object unstructured.Unstructured
		text := fmt.Sprintf("{kind: %s, metadata: {name: a, generation: 2}, status: %s}", tc.kind, tc.status)
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		if got := ptr.Deref(unaccepted(&object), diagnose.Finding{}); got.Reason != tc.reason || got.Message != tc.message {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

package validate

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestTLSErrors(t *testing.T) {
	const on, atPod = "tlsOptions: {enabled: true}", atHead + "template.spec."
	expectEach(t, map[manifest]string{
		{spec: on}: "",
		{spec: "tlsOptions: {enabled: false}", ray: "env: [{name: RAY_USE_TLS}]"}:    "",
		{spec: on, ray: "volumeMounts: [{name: a, mountPath: /etc/ray/tls-other}]"}:  "",
		{spec: on, ray: "env: [{name: A}, {name: RAY_TLS_CA_CERT}]"}:                 atHead + atRay + "env[1].name",
		{spec: on, ray: "volumeMounts: [{name: a, mountPath: /etc/ray/tls/}]"}:       atHead + atRay + "volumeMounts[0].mountPath",
		{spec: on, ray: "volumeMounts: [{name: a, mountPath: /etc/ray/tls/ca.crt}]"}: atHead + atRay + "volumeMounts[0].mountPath",
		{spec: on, pod: "volumes: [{name: ray-tls}]"}:                                atPod + "volumes[0].name",
		{spec: on, pod: "initContainers: [{name: wait-for-tls-ip-san}]"}:             atPod + "initContainers[0].name",
		{spec: on + ", autoscalerOptions: {env: [{name: RAY_USE_TLS, value: '0'}]}"}: "spec.autoscalerOptions.env[0].name",
	})
}

func TestEveryNameThatClashesWithTLSIsReported(t *testing.T) {
	for list, name := range map[string]string{"volumes": "ray-tls", "initContainers": "wait-for-tls-ip-san"} {
		m := manifest{spec: "tlsOptions: {enabled: true}", pod: fmt.Sprintf("%s: [{name: %s}, {name: %[2]s}]", list, name)}
		errs := Cluster(m.cluster(t))
		for i := range 2 {
			at := fmt.Sprintf("%stemplate.spec.%s[%d].name", atHead, list, i)
			if !slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Field == at && e.Detail == setByTLS }) {
				t.Errorf("no clash is reported at %s: %v", at, errs)
			}
		}
	}
}

func TestNetworkPolicyErrors(t *testing.T) {
	const at, atRule = "spec.networkPolicy.", "spec.networkPolicy.head.egressRules[0]."
	rule := func(text string) string { return "head: {egressRules: [{" + text + "}]}" }
	for policy, want := range map[string]string{
		"": "",
		"mode: DenyAllIngress, head: {ingressRules: [{}]}":                           "",
		"mode: DenyAllIngress, worker: {egressRules: [{}]}":                          at + "worker.egressRules",
		"mode: DenyAllEgress, workerGroups: [{groupName: pool, ingressRules: [{}]}]": at + "workerGroups[0].ingressRules",
		"workerGroups: [{groupName: typo}]":                                          at + "workerGroups[0].groupName",
		"worker: {ingressRules: [{from: [{}]}]}":                                     at + "worker.ingressRules[0].from[0]",

		rule("to: [{ipBlock: {cidr: '::/0', except: ['fd00::/8']}}, {podSelector: {}}], " +
			"ports: [{port: 1, endPort: 9}, {port: dns}, {}]"): "",

		rule("to: [{ipBlock: {cidr: 10.0.0.1}}]"):                          atRule + "to[0].ipBlock.cidr",
		rule("to: [{ipBlock: {cidr: 10.0.0.0/8, except: [11.0.0.0/16]}}]"): atRule + "to[0].ipBlock.except[0]",
		rule("to: [{ipBlock: {cidr: 10.0.0.0/8}, podSelector: {}}]"):       atRule + "to[0].ipBlock",
		rule("to: [{podSelector: {matchLabels: {a: 'b c'}}}]"):             atRule + "to[0].podSelector.matchLabels",
		rule("ports: [{protocol: tcp}]"):                                   atRule + "ports[0].protocol",
		rule("ports: [{port: 65536}]"):                                     atRule + "ports[0].port",
		rule("ports: [{port: '53'}]"):                                      atRule + "ports[0].port",
		rule("ports: [{endPort: 9}]"):                                      atRule + "ports[0].endPort",
		rule("ports: [{port: 10, endPort: 9}]"):                            atRule + "ports[0].endPort",
	} {
		m := manifest{spec: "networkPolicy: {" + policy + "}"}
		expect(t, m, Cluster(m.cluster(t)), want)
	}
	m := manifest{spec: "networkPolicy: {}", groupName: "GPU_pool"}
	expect(t, m, Cluster(m.cluster(t)), atGroup+"groupName")
}

func TestNetworkPolicyWarnings(t *testing.T) {
	const (
		at      = "spec.networkPolicy."
		dns     = "{ports: [{port: 53, protocol: UDP}, {port: 53}]}"
		sidecar = "enableInTreeAutoscaling: true, networkPolicy: {worker: {egressRules: [{}]}, "
	)
	for spec, want := range map[string]string{
		"networkPolicy: {mode: DenyAllIngress}":                                  "",
		"networkPolicy: {}":                                                      at + "worker.egressRules",
		"networkPolicy: {worker: {egressRules: [{ports: [{port: 53}]}]}}":        at + "worker.egressRules",
		"networkPolicy: {worker: {egressRules: [" + dns + "]}}":                  "",
		"networkPolicy: {workerGroups: [{groupName: pool}]}":                     at + "workerGroups[0].egressRules",
		sidecar + "head: {egressRules: [" + dns + "]}}":                          at + "head.egressRules",
		sidecar + "head: {egressRules: [" + dns + ", {ports: [{port: 6443}]}]}}": "",
	} {
		c := newClusterCheck(manifest{spec: spec}.cluster(t), newSpec())
		c.warnNetworkPolicy()
		expectNotes(t, spec, c.notes, want)
	}
}

func TestIsolationExamplesAreClean(t *testing.T) {
	for _, name := range []string{"tls", "network-policy"} {
		c := load[rayv1.RayCluster](t, "../../../examples/raycluster-"+name+".yaml")
		expect(t, name, Cluster(c), "")
		expectNotes(t, name, append(Warnings(c), Unsupported(c)...), "")
	}
}

package tls

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	enabled = `spec: {tlsOptions: {enabled: true}}`
	withTLS = `spec: {initContainers: [{name: ` + desired.TLSWaitContainerName + `}]}`
	pending = `status: {phase: Pending}`
)

func at(address string) string { return `status: {podIP: "` + address + `"}` }

func TestPodsOfTheOtherSetting(t *testing.T) {
	for name, tc := range map[string]struct {
		spec     string
		head     *corev1.Pod
		mismatch string
		remove   bool
	}{
		"never on":              {"", clustertest.Head(), "", true},
		"on":                    {enabled, clustertest.Head(withTLS), "", false},
		"turned on":             {enabled, clustertest.Head(), "TLSMismatch: is on, but Pod head runs without TLS", false},
		"turned off":            {"", clustertest.Head(withTLS), "TLSMismatch: is off, but Pod head runs with TLS", false},
		"off, and the Pod goes": {"", clustertest.Head(withTLS, clustertest.Terminating), "", true},
		"off, under Recreate":   {`spec: {upgradeStrategy: {type: Recreate}}`, clustertest.Head(withTLS), "", false},
		"a reserved Pod":        {enabled, clustertest.Head(clustertest.Reserved), "", false},
	} {
		plan := makePlan(clustertest.Cluster(tc.spec, tc.head))
		clustertest.Expect(t, name, plan.mismatch, tc.mismatch)
		if plan.remove != tc.remove {
			t.Errorf("%s: remove is %t", name, plan.remove)
		}
	}
}

func TestCertificateNamesThePodsThatHoldAnAddress(t *testing.T) {
	workers := makePlan(clustertest.Cluster(enabled,
		clustertest.Head(withTLS, at("10.0.0.1")),
		clustertest.Worker("runs", withTLS, at("10.0.0.2")),
		clustertest.Worker("waits", withTLS, pending, at("10.0.0.3")),
		clustertest.Worker("told", withTLS, pending, at("10.0.0.4"), clustertest.Annotation(rayv1.AnnotationCertified, "10.0.0.4")),
		clustertest.Worker("ended", withTLS, clustertest.Failed, at("10.0.0.5")),
		clustertest.Worker("unscheduled", withTLS, pending, at("")),
	)).nodes[1]
	addresses := slices.DeleteFunc(desired.CertifiedAddresses(workers.want), func(ip string) bool { return !strings.HasPrefix(ip, "10.") })
	if want := []string{"10.0.0.2", "10.0.0.3", "10.0.0.4"}; !slices.Equal(addresses, want) {
		t.Errorf("the workers' certificate names %v, want %v", addresses, want)
	}
	if toTell := workers.newlyCertified(workers.want); len(toTell) != 1 || toTell[0].Name != "waits" {
		t.Errorf("%d Pods are to be told, want only the one that waits", len(toTell))
	}
	if early := workers.newlyCertified(makePlan(clustertest.Cluster(enabled)).nodes[1].want); len(early) > 0 {
		t.Errorf("Pod %s is told of a certificate that does not name it", early[0].Name)
	}
}

func TestWhatAnIssuanceHoldsUp(t *testing.T) {
	issuance := func(name, status string) diagnose.Issuance {
		return diagnose.IssuanceOf(clustertest.Decode[unstructured.Unstructured](
			`{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: ` + name + `}, status: {` + status + `}}`))
	}
	const (
		issued   = `conditions: [{type: Ready, status: "True"}]`
		renewing = `conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "True"}]`
		refused  = `conditions: [{type: Issuing, status: "False", reason: Failed}]`
	)
	for name, tc := range map[string]struct {
		ca, own string
		waiting int
		usable  bool
		cause   string
	}{
		"issued":                     {issued, issued, 1, true, ""},
		"not yet issued":             {issued, "", 0, false, `CertificatePending: "node"`},
		"the CA comes first":         {"", "", 0, false, `CertificatePending: "ca"`},
		"a failure outranks a wait":  {"", refused, 0, false, `CertificateFailed: "node"`},
		"a renewal":                  {issued, renewing, 0, true, ""},
		"a renewal that a Pod needs": {issued, renewing, 1, true, `CertificatePending: "node"`},
	} {
		node := nodeCertificate{waiting: make([]*corev1.Pod, tc.waiting)}
		usable, causes := node.judge([]diagnose.Issuance{issuance("ca", tc.ca)}, issuance("node", tc.own), clustertest.Now)
		clustertest.Expect(t, name, diagnose.First(causes), tc.cause)
		if usable != tc.usable {
			t.Errorf("%s: usable is %t", name, usable)
		}
	}
}

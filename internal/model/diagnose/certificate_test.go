package diagnose

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestIssuance(t *testing.T) {
	type verdict struct {
		usable bool
		reason string // Empty when it is current.
	}
	const (
		pending, failed = rayv1.ReasonCertificatePending, rayv1.ReasonCertificateFailed
		valid           = `notAfter: "2031-01-01T00:00:00Z", `
		ready           = `{type: Ready, status: "True", observedGeneration: 2}`
	)
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for status, want := range map[string]verdict{
		"":                            {false, pending},
		"conditions: 7":               {false, pending},
		valid:                         {false, pending},
		valid + "revision: 1":         {true, pending},
		"conditions: [" + ready + "]": {true, ""},

		`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`:                  {true, pending},
		`conditions: [{type: Issuing, status: "True"}, ` + ready + "]":                        {true, pending},
		valid + `revision: 1, conditions: [{type: Issuing, status: "False", reason: Issued}]`: {true, pending},
		valid + `revision: 1, conditions: [{type: Issuing, status: "False", reason: Failed}]`: {true, failed},
		`revision: 1, notAfter: "2029-01-01T00:00:00Z"`:                                       {false, failed},
	} {
		var object unstructured.Unstructured
		text := "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {generation: 2}, status: {" + status + "}}"
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		issuance := IssuanceOf(&object)
		got := verdict{usable: issuance.Usable(now)}
		if !issuance.Current() {
			got.reason = issuance.Cause(now).Reason
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", status, got, want)
		}
	}
}

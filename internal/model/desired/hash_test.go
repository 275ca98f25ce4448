package desired_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// hashed has places, in capitals, where a test can add a field.
const hashed = `{CLUSTER rayVersion: 2.54.0,
  headGroupSpec: {template: {spec: {POD containers: [{name: ray, resources: {limits: {cpu: 1000m}}}]}}},
  workerGroupSpecs: [{GROUP groupName: a, template: {spec: {POD containers: [{name: ray, ports: [{PORT containerPort: 80}]}]}}}]}`

func hashWith(t *testing.T, place, field string) string {
	t.Helper()
	text := strings.NewReplacer(place, field+",", "CLUSTER", "", "GROUP", "", "POD", "", "PORT", "").Replace(hashed)
	return desired.SpecHash(decode[rayv1.RayClusterSpec](t, text))
}

// A different result would restart every cluster that uses Recreate: change HashVersion with it.
func TestSpecHashIsPinned(t *testing.T) {
	const canonical = `{"headGroupSpec":{"template":{"spec":{"containers":[{"name":"ray","resources":{"limits":{"cpu":"\"1\""}}}]}}},` +
		`"rayVersion":"2.54.0","workerGroupSpecs":[{"groupName":"a",` +
		`"template":{"spec":{"containers":[{"name":"ray","ports":[{"containerPort":80}]}]}}}]}`
	sum := sha256.Sum256([]byte(canonical))
	equal(t, "hash", hashWith(t, "nowhere", ""), fmt.Sprintf("v1:%x", sum[:16]))
}

func TestSpecHashChanges(t *testing.T) {
	base := hashWith(t, "nowhere", "")
	for _, tt := range []struct {
		place, field string
		changes      bool
	}{
		{"CLUSTER", "suspend: true, managedBy: x, upgradeStrategy: {type: Recreate}", false},
		{"CLUSTER", "enableInTreeAutoscaling: false, headServiceAnnotations: {}", false},
		{"GROUP", "replicas: 3, minReplicas: 1, maxReplicas: 9, suspend: true, scaleStrategy: {workersToDelete: [a]}", false},
		{"GROUP", "numOfHosts: 1, priority: 0, rayStartParams: {}", false},
		{"POD", "tolerations: [{key: a}], schedulingGates: [{name: a}], securityContext: {}, volumes: []", false},
		{"PORT", "protocol: TCP", false},
		{"PORT", "protocol: UDP", true},
		{"CLUSTER", "networkPolicy: {}", true},
		{"GROUP", "numOfHosts: 2", true},
		{"GROUP", "rayStartParams: {replicas: ''}", true},
		{"POD", "securityContext: {runAsUser: 0}", true},
		{"POD", "automountServiceAccountToken: false", true},
		{"POD", "volumes: [{name: a, configMap: {name: b}}]", true},
	} {
		equal(t, tt.field, hashWith(t, tt.place, tt.field) != base, tt.changes)
	}
	equal(t, "default mode", hashWith(t, "CLUSTER", "networkPolicy: {}"), hashWith(t, "CLUSTER", "networkPolicy: {mode: DenyAll}"))
}

func BenchmarkWorkerPod(b *testing.B) {
	c := newCluster()
	for b.Loop() {
		worker(c)
	}
}

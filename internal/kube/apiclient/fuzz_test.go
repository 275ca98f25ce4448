package apiclient

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const fuzzedCluster = `{"metadata": {"name": "a"},
"spec": {"suspend": true, "headGroupSpec": {"template": {"spec": {"containers": [%s]}}}}}`

// decodeFuzzed fails unless the object decodes, with all that lies outside its container.
func decodeFuzzed(t *testing.T, container any) (cluster RayCluster) {
	text, err := json.Marshal(container) // As the API server would write it.
	if err != nil {
		t.Skip(err)
	}
	err = json.Unmarshal(fmt.Appendf(nil, fuzzedCluster, text), &cluster)
	if err != nil || cluster.Name != "a" || cluster.Spec.Suspend == nil {
		t.Fatalf("%s spoils the whole object: %v", text, err)
	}
	return cluster
}

func FuzzDecodeHarmsOnlyTheBadField(f *testing.F) {
	for _, seed := range []string{
		`{"image": "ray", "ports": [{"containerPort": 1e12}], "stdin": "y"}`, `{"resources": {"limits": {"cpu": "1e1.5", "memory": []}}}`,
		`{"livenessProbe": {"httpGet": {"port": 4294967296}}}`, `{"env": [null, 1, {"valueFrom": {"secretKeyRef": {"name": 1}}}]}`, `7`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var container any
		if json.Unmarshal([]byte(text), &container) != nil {
			t.Skip("the API server sends only JSON")
		}
		cluster := decodeFuzzed(t, container)
		for _, err := range cluster.Unreadable {
			if !strings.HasPrefix(err.Field, "spec.headGroupSpec.template.spec.containers[0]") {
				t.Fatalf("%s is blamed on %s", text, err.Field)
			}
		}
		if again := decodeFuzzed(t, cluster.Spec.HeadGroupSpec.Template.Spec.Containers[0]); len(again.Unreadable) > 0 {
			t.Fatalf("what was kept of %s is unreadable: %v", text, again.Unreadable)
		}
	})
}

func FuzzDecodeRefusesCostlyQuantities(f *testing.F) {
	long := strings.Repeat("9", 200)
	seeds := []string{"500m", "1e99", "1e999", "-.1E-999", "e999", "E-999", " 1e-999", "1e999 ", "\u00a01e999", long, " " + long}
	for _, seed := range seeds {
		f.Add(seed)
	}
	costly := regexp.MustCompile(`[eE][-+]?[1-9]\d\d|\d{65}`)
	f.Fuzz(func(t *testing.T, quantity string) {
		cluster := decodeFuzzed(t, map[string]any{"resources": map[string]any{"limits": map[string]string{"cpu": quantity}}})
		if costly.MatchString(quantity) && len(cluster.Unreadable) == 0 {
			t.Fatalf("%q was parsed as a quantity", quantity)
		}
	})
}

package redact

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func BenchmarkText(b *testing.B) {
	for _, c := range []struct{ name, text string }{
		{"message", `worker group "gpu": 2 of 4 Pods cannot be scheduled: no node has nvidia.com/gpu free. ` +
			`Add GPU nodes or lower replicas.`},
		{"message on a Secret", `Ray in Pod demo-head-x7k2p refuses the token in Secret "demo-token": ` +
			`put the old token back, or delete the head Pod.`},
		{"log", strings.Repeat("2026-01-31 09:00:00 INFO train.py:71 -- step=100 loss=0.31 tokens=51200\n", 56) +
			"postgres://app:zq7@db/a"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Text(c.text)
			}
		})
	}
}

// The time for each byte must not grow with the size.
func BenchmarkTextOfOnePhrase(b *testing.B) {
	for _, phrase := range []string{
		"token=", "token: ", "token=$A,", "password:", `token="$A`, "://a:", "curl -u ", "sk-", "eyJ.", "token ", " ",
		"Authorization: ", endKey,
	} {
		for _, size := range []int{16 << 10, 256 << 10} {
			text := strings.Repeat(phrase, size/len(phrase))
			b.Run(fmt.Sprintf("%.12s/%d", phrase, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Text(text)
				}
			})
		}
	}
}

// This is the cost of each write of a status. A pass that writes none does not pay it.
func BenchmarkStatus(b *testing.B) {
	manifest, err := os.ReadFile("../../../examples/raycluster.yaml")
	if err != nil {
		b.Fatal(err)
	}
	for name, annotations := range map[string]map[string]string{"no secret": nil, "a secret": {"token": strings.Repeat("zq7wx-Jk2m", 4)}} {
		var cluster rayv1.RayCluster
		if err := yaml.Unmarshal(manifest, &cluster); err != nil {
			b.Fatal(err)
		}
		cluster.Annotations = annotations
		cluster.Status.Reason = `worker group "gpu": 2 of 4 Pods cannot be scheduled`
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Of(&cluster).Fields(&cluster.Status)
			}
		})
	}
}

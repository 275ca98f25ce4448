package lastcopy

import (
	"testing"

	"k8s.io/client-go/rest"
)

func TestProxyLeadsToTheServersService(t *testing.T) {
	for direct, want := range map[string]string{
		"http://history.ops.svc:8889":                "ops/services/history:8889",
		"http://history.ops.svc.cluster.local:8889/": "ops/services/history:8889",
		"http://history":                             "own/services/history:80",
	} {
		want = "https://api.example.test/prefix/api/v1/namespaces/" + want + "/proxy" + Path
		g := NewGate(direct)
		if err := g.UseProxy(&rest.Config{Host: "https://api.example.test/prefix"}, "own"); err != nil || g.url != want {
			t.Errorf("%s: got %s and %v, want %s", direct, g.url, err, want)
		}
	}
}

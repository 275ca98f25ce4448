package ray_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestMemoryInUse(t *testing.T) {
	const alive = `{"mem": [100, 70, 30.0, 30], "raylet": {"state": "ALIVE"}}`
	for nodes, want := range map[string]string{
		alive + "," + alive: "60 <nil>",
		alive + `, {"mem": [100, 0, 100, 100], "raylet": {"state": "DEAD"}}`: "30 <nil>",
		alive + `, {"raylet": {"state": "ALIVE"}}`:                           "0 1 of 2 nodes have not reported",
		"": "0 the dashboard lists no live node",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"data": {"summary": [%s]}}`, nodes)
		}))
		if got := fmt.Sprint(ray.NewRemoteWork(ray.Route{URL: server.URL}).MemoryInUse(t.Context())); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", nodes, got, want)
		}
		server.Close()
	}
}

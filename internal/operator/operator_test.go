package operator

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/operator/config"
)

func TestReplicaThatCouldNeverWorkDoesNotStandBy(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusNotFound:     "CRDs are not installed",
		http.StatusUnauthorized: "connecting to the API server",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		c := config.Default()
		c.MetricsAddr, c.ProbeAddr = "0", "0"
		if err := Run(t.Context(), &rest.Config{Host: server.URL}, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("status %d: got %v, want %q", status, err, want)
		}
	}
}

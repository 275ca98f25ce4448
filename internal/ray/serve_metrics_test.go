package ray

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func series(name, proxy, application, status, value string) string {
	const line = `ray_serve_num_%s{WorkerId=%q,application=%q,route="/{a}",status_code=%q} %s` + "\n"
	return fmt.Sprintf(line, name, proxy, application, status, value)
}

var nodeMetrics = "# TYPE ray_serve_num_http_requests_total counter\n" +
	"ray_node_cpu_utilization{ip=\"a\"} 3.5\n" +
	series("http_requests_total", "a", "web", "200", "1e+03") +
	series("http_requests_total", "a", "web", "404", "100.0") +
	series("http_requests_total", "a", "web", "500", "10.0") +
	series("http_requests_total", "a", "web", "408", "1.0") +
	series("http_requests_total", "a", "web", "503", "NaN") +
	series("http_requests_total", "a", "", "503", "7.0") +
	series("http_requests", "a", "web", "500", "10.0") + // Ray 2.39 repeats each counter under this name.
	series("grpc_requests_total", "b", "web", "StatusCode.OK", "20.0") +
	series("grpc_requests_total", "b", "web", "StatusCode.NOT_FOUND", "3.0") +
	series("grpc_requests_total", "b", "web", "StatusCode.INTERNAL", "2.0")

func TestOnlyTheServersFaultsInApplicationsCount(t *testing.T) {
	got, err := readRequests(strings.NewReader(nodeMetrics))
	if want := (map[string]Requests{"a": {1111, 11}, "b": {25, 2}}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestMetricsThatSayNothingOfRequestsAreAnError(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "lack ray_serve_num_http_requests_total",
		"<html>\xff":                          "lack",
		"ray_serve_num_http_requests_total{a": "not Ray's",
		strings.Repeat(nodeMetrics, 6000):     "longer than",
	} {
		if _, err := readRequests(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzServeRequests(f *testing.F) {
	f.Add(nodeMetrics)
	f.Fuzz(func(t *testing.T, text string) {
		proxies, _ := readRequests(strings.NewReader(text))
		for proxy, requests := range proxies {
			if requests.Failed < 0 || requests.Failed > requests.Total {
				t.Errorf("proxy %q has %+v", proxy, requests)
			}
		}
	})
}

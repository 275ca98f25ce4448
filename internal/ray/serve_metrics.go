package ray

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	// maxMetrics bounds all of a node's metrics, which are only skimmed, and maxRequestMetrics the lines that are kept.
	maxMetrics, maxRequestMetrics = 64 << 20, 4 << 20
	// maxRequestCount is the highest whole number that a sample's float holds exactly.
	maxRequestCount = 1 << 53
)

// requestCounters count what a node's Serve proxy has answered. Ray updates them every ten seconds.
var requestCounters = []string{"ray_serve_num_http_requests_total", "ray_serve_num_grpc_requests_total"}

// serverFaults are the failures beside HTTP's 5xx: Serve's own timeout, a WebSocket's internal error, and gRPC's
// codes for the same. A caller's own mistake, such as a 404, is none.
var serverFaults = []string{
	"408", "1011", "UNKNOWN", "INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "UNIMPLEMENTED", "DATA_LOSS",
}

// Requests is how many requests a Serve proxy has passed to applications since it started, and how many of them failed.
type Requests struct{ Total, Failed int64 }

// ServeRequests reads the metrics of the node at HOST:PORT. The result is by proxy process, since a node goes on
// showing one that has been replaced. It keeps no connection.
func ServeRequests(ctx context.Context, address string, options ...Option) (map[string]Requests, error) {
	node := newDashboard(address, options)
	node.token = nil // The metrics ask for no token.
	node.transport.DisableKeepAlives = true
	body, err := node.open(ctx, http.MethodGet, "/metrics", nil)
	if reply, answered := errors.AsType[*statusError](err); answered {
		return nil, fmt.Errorf("its metrics port answered %d", reply.code)
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return readRequests(body)
}

func readRequests(metrics io.Reader) (map[string]Requests, error) {
	kept, err := requestLines(metrics)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(kept)
	if err != nil {
		return nil, fmt.Errorf("its metrics are not Ray's: %s", firstBytes(err.Error(), maxErrorText))
	}
	if len(families) == 0 {
		// Health checks are counted too, so a proxy that reports at all has some.
		return nil, errors.New("its metrics lack " + requestCounters[0])
	}
	proxies := map[string]Requests{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			labels, count := map[string]string{}, series.GetUntyped().GetValue()
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			// Health checks, and paths with no route, belong to no application.
			if plausible := count >= 0 && count <= maxRequestCount; plausible && labels["application"] != "" {
				proxies[labels["WorkerId"]] = proxies[labels["WorkerId"]].plus(int64(count), labels["status_code"])
			}
		}
	}
	return proxies, nil
}

// requestLines spares the parser the hundreds of kilobytes that a node's other metrics take.
func requestLines(metrics io.Reader) (*bytes.Buffer, error) {
	var kept bytes.Buffer
	limited := &io.LimitedReader{R: metrics, N: maxMetrics}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxRequestMetrics)
	for lines.Scan() && kept.Len() < maxRequestMetrics {
		name, _, _ := bytes.Cut(lines.Bytes(), []byte("{"))
		if slices.Contains(requestCounters, string(name)) {
			kept.Write(lines.Bytes())
			kept.WriteByte('\n')
		}
	}
	if limited.N == 0 || kept.Len() >= maxRequestMetrics {
		return nil, fmt.Errorf("its metrics are longer than %d MiB, or %d MiB for requests", maxMetrics>>20, maxRequestMetrics>>20)
	}
	return &kept, lines.Err()
}

func (r Requests) plus(count int64, status string) Requests {
	r.Total += count
	if (len(status) == 3 && status[0] == '5') || slices.Contains(serverFaults, strings.TrimPrefix(status, "StatusCode.")) {
		r.Failed += count
	}
	return r
}

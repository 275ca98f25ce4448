package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/raykeeper/raykeeper/internal/operator/leader"
)

var heldBack = Metric{
	"raykeeper_held_back", Gauge, []string{"namespace", "holder"},
	"1 for each operator that keeps this one from acting, by the namespace and the holder of its Lease.",
}

// HeldBack returns a collector that asks for the rivals at each scrape.
func HeldBack(rivals func() []leader.Rival) prometheus.Collector {
	desc := heldBack.desc()
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, rival := range rivals() {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, 1, rival.Namespace, strings.ToValidUTF8(rival.Holder, "?"))
		}
	})
}

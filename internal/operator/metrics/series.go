package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// one is the value of most series.
var one = &dto.Gauge{Value: new(1.0)}

// send exports one series. It shares what it can with the series before it: a scrape has them all in
// memory at once, and neighbours repeat most of their labels and values.
func (s scrape) send(f *family, value float64, labels ...string) {
	kind := prometheus.GaugeValue
	if f.Type == Counter {
		kind = prometheus.CounterValue
	}
	// A series that Prometheus refuses, as for a label that is not UTF-8, must cost no other series.
	var parts dto.Metric
	metric, err := prometheus.NewConstMetric(f.described, kind, value, labels...)
	if err != nil || metric.Write(&parts) != nil {
		return
	}
	for i, pair := range parts.Label {
		if recent := s.pairs[pair.GetName()]; recent != nil && recent.GetValue() == pair.GetValue() {
			parts.Label[i] = recent
		}
		s.pairs[pair.GetName()] = parts.Label[i]
	}
	if parts.Gauge.GetValue() == 1 {
		parts.Gauge = one
	}
	s.out <- &series{f.described, parts.Label, parts.Gauge, parts.Counter}
}

// series is a gauge or a counter.
type series struct {
	desc    *prometheus.Desc
	labels  []*dto.LabelPair
	gauge   *dto.Gauge
	counter *dto.Counter
}

// Desc implements prometheus.Metric.
func (s *series) Desc() *prometheus.Desc { return s.desc }

// Write implements prometheus.Metric.
func (s *series) Write(out *dto.Metric) error {
	out.Label, out.Gauge, out.Counter = s.labels, s.gauge, s.counter
	return nil
}

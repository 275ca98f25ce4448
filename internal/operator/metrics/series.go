package metrics

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// one is the value of most series.
var one = &dto.Gauge{Value: new(1.0)}

// send exports one series. It shares what it can with the series before it: a scrape has them all in
// memory at once, and neighbours repeat most of their labels and values.
func (s scrape) send(f *family, value float64, labels ...string) {
	out := &series{desc: f.described, labels: make([]*dto.LabelPair, len(labels)), gauge: one}
	for i, name := range f.Labels {
		if !utf8.ValidString(labels[i]) {
			return // Prometheus would refuse it, and that must cost no other series.
		}
		if recent := s.pairs[name]; recent == nil || recent.GetValue() != labels[i] {
			s.pairs[name] = &dto.LabelPair{Name: &f.Labels[i], Value: new(labels[i])}
		}
		out.labels[i] = s.pairs[name]
	}
	slices.SortFunc(out.labels, func(a, b *dto.LabelPair) int { return strings.Compare(a.GetName(), b.GetName()) })
	if f.Type == Counter {
		out.gauge, out.counter = nil, &dto.Counter{Value: new(value)}
	} else if value != 1 {
		out.gauge = &dto.Gauge{Value: new(value)}
	}
	s.out <- out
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

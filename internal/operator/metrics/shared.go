package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// sharedParts lets the series of one scrape share what they have in common. A scrape has them all in
// memory at once, and neighbouring series repeat most of their labels and values.
type sharedParts struct {
	// pairs holds the last pair that was made for each label name.
	pairs map[string]*dto.LabelPair
	// one is the value of most series.
	one *dto.Gauge
}

func newSharedParts() sharedParts {
	return sharedParts{pairs: map[string]*dto.LabelPair{}, one: &dto.Gauge{Value: new(1.0)}}
}

// share returns an equal series that is made of the shared parts where it can be.
func (s sharedParts) share(metric prometheus.Metric) (prometheus.Metric, error) {
	var parts dto.Metric
	if err := metric.Write(&parts); err != nil {
		return nil, err
	}
	for i, pair := range parts.Label {
		if recent := s.pairs[pair.GetName()]; recent != nil && recent.GetValue() == pair.GetValue() {
			parts.Label[i] = recent
		}
		s.pairs[pair.GetName()] = parts.Label[i]
	}
	if parts.Gauge.GetValue() == 1 {
		parts.Gauge = s.one
	}
	return &series{metric.Desc(), parts.Label, parts.Gauge, parts.Counter}, nil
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

package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// recentLabels holds the last pair that a scrape made for each label name. A scrape has all its
// series in memory at once, their labels are most of that, and neighbouring series repeat them.
type recentLabels map[string]*dto.LabelPair

// share returns the pairs, with the recent one in place of each that is equal to it.
func (r recentLabels) share(pairs []*dto.LabelPair) []*dto.LabelPair {
	for i, pair := range pairs {
		if recent := r[pair.GetName()]; recent != nil && recent.GetValue() == pair.GetValue() {
			pairs[i] = recent
		}
		r[pair.GetName()] = pairs[i]
	}
	return pairs
}

// relabelled is a series with other label pairs than its own.
type relabelled struct {
	prometheus.Metric
	pairs []*dto.LabelPair
}

// Write implements prometheus.Metric.
func (m relabelled) Write(out *dto.Metric) error {
	err := m.Metric.Write(out)
	out.Label = m.pairs
	return err
}

package metrics

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// The types of a Metric.
const (
	Gauge     = "gauge"
	Counter   = "counter"
	Histogram = "histogram"
)

// Metric describes one metric to people.
type Metric struct {
	Name, Type string
	Labels     []string
	Help       string
}

func (m Metric) desc() *prometheus.Desc { return prometheus.NewDesc(m.Name, m.Help, m.Labels, nil) }

// Other packages collect these two. A test compares them with the originals.
var (
	permissionMissing = Metric{
		"raykeeper_permission_missing", Gauge, []string{"verb", "group", "resource", "namespace", "feature"},
		"1 for each permission that the operator needs and lacks. An empty namespace means all.",
	}
	roundTime = Metric{
		"raykeeper_autoscaler_round_duration_seconds", Histogram, nil,
		"Time that the native autoscaler takes to read one cluster's demand and plan for it.",
	}
)

// objectMetrics lists what Objects collects. It is complete once the package is initialized.
var objectMetrics []Metric

// family is a metric that Objects collects.
type family struct {
	Metric
	described *prometheus.Desc
}

func declare(kind, name, help string, labels ...string) *family {
	m := Metric{name, kind, labels, help}
	objectMetrics = append(objectMetrics, m)
	return &family{m, m.desc()}
}

// Catalog returns every raykeeper_* and kuberay_* metric, by name.
func Catalog() []Metric {
	all := slices.Concat(objectMetrics, []Metric{heldBack, permissionMissing, roundTime})
	slices.SortFunc(all, func(a, b Metric) int { return strings.Compare(a.Name, b.Name) })
	return all
}

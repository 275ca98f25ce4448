package top

import (
	"math"

	"k8s.io/utils/ptr"
)

// Total adds up clusters. An amount's Used is nil if no cluster with Pods has told it.
type Total struct {
	// Namespace is empty in the total of all.
	Namespace string `json:"namespace,omitempty"`
	Usage
	// LeftOut names, as NAMESPACE/NAME, the clusters of which some use is not known, and so not counted.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Summarize needs the clusters in the order of their namespaces.
func Summarize(clusters []Cluster) *Report {
	report := &Report{Clusters: clusters, Namespaces: []Total{}, Total: total(clusters)}
	for start, end := 0, 1; end <= len(clusters); end++ {
		if end == len(clusters) || clusters[end].Namespace != clusters[start].Namespace {
			sum := total(clusters[start:end])
			sum.Namespace = clusters[start].Namespace
			report.Namespaces = append(report.Namespaces, sum)
			start = end
		}
	}
	return report
}

func total(clusters []Cluster) (sum Total) {
	for _, cluster := range clusters {
		if cluster.Pods == 0 {
			continue
		}
		sum.Pods += cluster.Pods
		whole := true
		for i, amount := range cluster.Amounts() {
			into := sum.Amounts()[i]
			into.Held = add(into.Held, amount.Held)
			if amount.Used == nil {
				whole = false
			} else {
				into.Used = new(add(ptr.Deref(into.Used, 0), *amount.Used))
			}
		}
		if !whole {
			sum.LeftOut = append(sum.LeftOut, cluster.Namespace+"/"+cluster.Name)
		}
	}
	if sum.Pods == 0 {
		sum.useNothing()
	}
	return sum
}

func (u *Usage) useNothing() {
	for _, amount := range u.Amounts() {
		amount.Used = new(0.0)
	}
}

// add rounds to Ray's smallest share of a resource, so that 0.1 and 0.2 make 0.3.
func add(a, b float64) float64 { return math.Round((a+b)*1e4) / 1e4 }

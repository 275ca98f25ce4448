// Package validate finds what is wrong with a manifest that its CRD's schema admits. It is pure.
//
// Functions whose names start with "check" refuse a manifest, and those with "warn" note what is accepted but
// unwise. Both report to a place in the manifest. Each file holds both for one feature.
package validate

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Limits on one cluster.
const (
	// MaxNameLength leaves room for "-serve-svc" in a Service's 63 characters.
	MaxNameLength = 53
	// MaxGroups is the most worker groups.
	MaxGroups = 1000
	// MaxPods is the most worker Pods wanted at once. It does not limit maxReplicas.
	MaxPods = 100_000
	// MaxHosts is the largest numOfHosts.
	MaxHosts = 4096
	// MaxParams is the most rayStartParams in a group.
	MaxParams = 256
	// MaxParamBytes is the most text in a group's rayStartParams. Linux limits an argument to 128 KiB.
	MaxParamBytes = 32 << 10
)

// clusterCheck is a cluster, and the place of its spec in a manifest of any kind.
type clusterCheck struct {
	*rayv1.RayCluster
	place
	head group
	// groups holds the head group, then the worker groups up to the limit.
	groups []group
	// autoscaler is the chosen one, or "" for none. scaling holds its options, and is never nil.
	autoscaler string
	scaling    *rayv1.AutoscalerOptions
}

func newClusterCheck(c *rayv1.RayCluster, at place) clusterCheck {
	groups := []group{{Group: desired.HeadGroup(&c.Spec, c.Annotations), place: at.field("headGroupSpec")}}
	for i := range min(len(c.Spec.WorkerGroupSpecs), MaxGroups) {
		g := &c.Spec.WorkerGroupSpecs[i]
		groups = append(groups, group{desired.WorkerGroup(g, c.Annotations), at.item("workerGroupSpecs", i), g})
	}
	scaling := cmp.Or(c.Spec.AutoscalerOptions, &rayv1.AutoscalerOptions{})
	return clusterCheck{c, at, groups[0], groups, rayspec.AutoscalerMode(c), scaling}
}

// asCluster views a spec as a RayCluster. It is no deep copy, so it must not be changed.
func asCluster(spec *rayv1.RayClusterSpec, annotations map[string]string) *rayv1.RayCluster {
	return &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Spec: *spec}
}

// Cluster returns the reasons to refuse a RayCluster.
func Cluster(c *rayv1.RayCluster) field.ErrorList { return ClusterUnder(c, desired.Options{}) }

// ClusterUnder is Cluster for an operator with these settings.
func ClusterUnder(cluster *rayv1.RayCluster, o desired.Options) field.ErrorList {
	c := newClusterCheck(cluster, newSpec())
	gates{o.Gates}.checkCluster(&c.Spec, c.place)
	checkParentName(c.Name, MaxNameLength, "Services", validation.DNS1035LabelMaxLength, c.place)
	c.check()
	name := desired.HeadServiceName(cluster)
	if name == desired.ServeServiceName(cluster) || name == desired.HeadlessServiceName(cluster) {
		c.head.field("headService", "metadata", "name").invalid(name,
			"is reserved for another of the cluster's Services; choose a different name")
	}
	if hasOwner(cluster) {
		c.forbidUpgradeType(
			"the " + c.Labels[rayv1.LabelOriginKind] + " that made this cluster decides when it is replaced; remove the field")
	}
	checkGang(&c.ObjectMeta, o, c.place)
	return c.errors()
}

// hasOwner reports whether a RayJob or a RayService made the cluster.
func hasOwner(c *rayv1.RayCluster) bool {
	origin := c.Labels[rayv1.LabelOriginKind]
	return origin == "RayJob" || origin == "RayService"
}

// forbidUpgradeType is for a cluster whose owner decides when it is replaced.
func (c clusterCheck) forbidUpgradeType(why string) {
	if strategy := c.Spec.UpgradeStrategy; strategy != nil && strategy.Type != "" {
		c.field("upgradeStrategy", "type").forbid(why)
	}
}

// ClusterSpec returns the reasons to refuse the spec at path, for a cluster with these annotations.
func ClusterSpec(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) field.ErrorList {
	c := newClusterCheck(asCluster(spec, annotations), place{path, &findings{}})
	c.check()
	return c.errors()
}

func (c clusterCheck) check() {
	if !c.withinLimits() {
		return
	}
	c.checkGroupNames()
	for _, g := range c.groups {
		if len(c.errs) >= MaxErrors {
			break
		}
		g.checkReplicas()
		g.checkTemplate()
		g.checkResources()
		g.checkParams()
	}
	c.checkNetwork()
	c.refuse(annotation.Errors(annotation.RayCluster, c.Annotations)...)
	c.checkChanges()
	c.checkAutoscaler()
	c.checkFaultTolerance()
	c.checkCollector()
	c.checkAuth()
	c.checkTLS()
	c.checkNetworkPolicy()
}

// checkParentName checks a name that starts those of its children, which have at most room characters.
func checkParentName(name string, longest int, children string, room int, spec place) {
	at := spec.top("metadata").field("name")
	if len(name) > longest {
		at.invalidf(name,
			"has %d characters; use at most %d, so that the names of its %s fit in %d", len(name), longest, children, room)
	} else if len(validation.IsDNS1035Label(name)) > 0 {
		at.invalid(name,
			"starts the names of "+children+", so it must "+dnsLabelRule+"; choose a name without dots or a leading digit")
	}
}

const dnsLabelRule = "hold only lower-case letters, digits and '-', start with a letter and end with a letter or digit"

// withinLimits looks only at counts, so that refusing a huge spec costs little.
func (c clusterCheck) withinLimits() bool {
	if n := len(c.Spec.WorkerGroupSpecs); n > MaxGroups {
		c.field("workerGroupSpecs").invalidf(n, "a cluster has at most %d worker groups; merge some, or split the cluster", MaxGroups)
		return false
	}
	var pods int64
	for _, g := range c.groups[1:] {
		// Go reads an absent numOfHosts as 0, so 0 means the default.
		if hosts := g.worker.NumOfHosts; hosts < 0 || hosts > MaxHosts {
			g.field("numOfHosts").invalidf(hosts, "must be from 1 to %d", MaxHosts)
			return false
		}
		replicas := rayspec.Replicas(g.worker)
		pods += int64(replicas) * int64(rayspec.Hosts(g.worker))
		if pods > MaxPods {
			name := "replicas"
			if replicas == rayspec.MinReplicas(g.worker) {
				name = "minReplicas"
			}
			g.field(name).invalidf(replicas,
				"brings the cluster to %d worker Pods (replicas x numOfHosts); lower it to stay within %d", pods, MaxPods)
			return false
		}
	}
	return true
}

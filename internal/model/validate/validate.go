// Package validate finds what is wrong with a manifest that its CRD's schema admits. It is pure.
//
// Errors refuse a manifest, and come from functions named ...Errors. Notes warn of what is accepted, and
// come from the methods of notes. Each file holds both for one feature.
package validate

import (
	"fmt"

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

// Cluster returns the reasons to refuse a RayCluster.
func Cluster(c *rayv1.RayCluster) field.ErrorList {
	spec := field.NewPath("spec")
	errs := clusterName(c.Name)
	errs.add(ClusterSpec(&c.Spec, c.Annotations, spec))
	if name := desired.HeadServiceName(c); name == desired.ServeServiceName(c) || name == desired.HeadlessServiceName(c) {
		errs.invalid(spec.Child("headGroupSpec", "headService", "metadata", "name"), name,
			"is reserved for another of the cluster's Services; choose a different name")
	}
	if setsUpgradeType(&c.Spec) && hasOwner(c) {
		errs.forbid(spec.Child("upgradeStrategy", "type"),
			"the "+c.Labels[rayv1.LabelOriginKind]+" that made this cluster decides when it is replaced; remove the field")
	}
	return bounded(errs)
}

// hasOwner reports whether a RayJob or a RayService made the cluster.
func hasOwner(c *rayv1.RayCluster) bool {
	origin := c.Labels[rayv1.LabelOriginKind]
	return origin == "RayJob" || origin == "RayService"
}

func setsUpgradeType(spec *rayv1.RayClusterSpec) bool {
	return spec.UpgradeStrategy != nil && spec.UpgradeStrategy.Type != ""
}

// ClusterSpec returns the reasons to refuse the spec at path, for a cluster with these annotations.
func ClusterSpec(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) field.ErrorList {
	if errs := limitErrors(spec, path); len(errs) > 0 {
		return bounded(errs)
	}
	errs := groupNames(spec, path)
	for _, g := range groupsOf(spec, annotations, path) {
		if len(errs) >= MaxErrors {
			break
		}
		errs.add(g.replicaErrors(), g.templateErrors(), g.resourceErrors(), g.paramErrors())
	}
	return bounded(errs,
		networkErrors(spec, annotations, path),
		annotation.Errors(annotation.RayCluster, annotations),
		autoscalerErrors(spec, annotations, path),
		faultToleranceErrors(spec, annotations, path),
		collectorErrors(spec, path),
		authErrors(spec, path),
		tlsErrors(spec, path),
		networkPolicyErrors(spec, path),
	)
}

func clusterName(name string) errorList {
	return parentName(name, MaxNameLength, "Services", validation.DNS1035LabelMaxLength)
}

// parentName checks a name that starts those of its children, which have at most room characters.
func parentName(name string, longest int, children string, room int) errorList {
	path := field.NewPath("metadata", "name")
	if len(name) > longest {
		return errorList{field.Invalid(path, name, fmt.Sprintf(
			"has %d characters; use at most %d, so that the names of its %s fit in %d", len(name), longest, children, room))}
	}
	if len(validation.IsDNS1035Label(name)) > 0 {
		return errorList{field.Invalid(path, name,
			"starts the names of "+children+", so it must "+dnsLabelRule+"; choose a name without dots or a leading digit")}
	}
	return nil
}

const dnsLabelRule = "hold only lower-case letters, digits and '-', start with a letter and end with a letter or digit"

// limitErrors looks only at counts, so that refusing a huge spec costs little.
func limitErrors(spec *rayv1.RayClusterSpec, path *field.Path) (errs errorList) {
	path = path.Child("workerGroupSpecs")
	if n := len(spec.WorkerGroupSpecs); n > MaxGroups {
		errs.invalidf(path, n, "a cluster has at most %d worker groups; merge some, or split the cluster", MaxGroups)
		return errs
	}
	var pods int64
	for i := range spec.WorkerGroupSpecs {
		g := &spec.WorkerGroupSpecs[i]
		// Go reads an absent numOfHosts as 0, so 0 means the default.
		if g.NumOfHosts < 0 || g.NumOfHosts > MaxHosts {
			errs.invalidf(path.Index(i).Child("numOfHosts"), g.NumOfHosts, "must be from 1 to %d", MaxHosts)
			return errs
		}
		replicas := rayspec.Replicas(g)
		pods += int64(replicas) * int64(rayspec.Hosts(g))
		if pods > MaxPods {
			name := "replicas"
			if replicas == rayspec.MinReplicas(g) {
				name = "minReplicas"
			}
			return errorList{field.Invalid(path.Index(i).Child(name), replicas, fmt.Sprintf(
				"brings the cluster to %d worker Pods (replicas x numOfHosts); lower it to stay within %d", pods, MaxPods))}
		}
	}
	return nil
}

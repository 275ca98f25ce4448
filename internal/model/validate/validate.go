// Package validate finds what is wrong with a manifest that its CRD's schema admits. It is pure.
package validate

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/redact"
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

// Limits on what is reported, which has to fit in a status.
const (
	// MaxErrors is the longest list of errors, and MaxNotes that of warnings or unsupported fields.
	MaxErrors = 20
	MaxNotes  = 20
	maxQuoted = 200
)

// Cluster returns the reasons to refuse a RayCluster.
func Cluster(c *rayv1.RayCluster) field.ErrorList {
	spec := field.NewPath("spec")
	errs := clusterName(c.Name)
	errs = append(errs, ClusterSpec(&c.Spec, c.Annotations, spec)...)
	if name := desired.HeadServiceName(c); name == desired.ServeServiceName(c) || name == desired.HeadlessServiceName(c) {
		errs = append(errs, field.Invalid(spec.Child("headGroupSpec", "headService", "metadata", "name"), name,
			"is reserved for another of the cluster's Services; choose a different name"))
	}
	origin := c.Labels[rayv1.LabelOriginKind]
	if strategy := c.Spec.UpgradeStrategy; strategy != nil && strategy.Type != "" && (origin == "RayJob" || origin == "RayService") {
		errs = append(errs, field.Forbidden(spec.Child("upgradeStrategy", "type"),
			"the "+origin+" that made this cluster decides when it is replaced; remove the field"))
	}
	return bounded(errs)
}

// ClusterSpec returns the reasons to refuse the spec at path, for a cluster with these annotations.
func ClusterSpec(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) field.ErrorList {
	if errs := limits(spec, path); len(errs) > 0 {
		return bounded(errs)
	}
	errs := groupNames(spec, path)
	for _, g := range groupsOf(spec, annotations, path) {
		if len(errs) >= MaxErrors {
			break
		}
		errs = slices.Concat(errs, g.replicaErrors(), g.templateErrors(), g.resourceErrors(), g.paramErrors())
	}
	for _, check := range []func(*rayv1.RayClusterSpec, map[string]string, *field.Path) field.ErrorList{
		network, autoscaler, faultTolerance, collector, auth, mutualTLS, networkPolicy,
	} {
		errs = append(errs, check(spec, annotations, path)...)
	}
	return bounded(errs)
}

func clusterName(name string) field.ErrorList {
	return parentName(name, MaxNameLength, "Services", validation.DNS1035LabelMaxLength)
}

// parentName checks a name that starts those of its children, which have at most room characters.
func parentName(name string, longest int, children string, room int) field.ErrorList {
	path := field.NewPath("metadata", "name")
	if len(name) > longest {
		return field.ErrorList{field.Invalid(path, name, fmt.Sprintf(
			"has %d characters; use at most %d, so that the names of its %s fit in %d", len(name), longest, children, room))}
	}
	if len(validation.IsDNS1035Label(name)) > 0 {
		return field.ErrorList{field.Invalid(path, name,
			"starts the names of "+children+", so it must "+dnsLabelRule+"; choose a name without dots or a leading digit")}
	}
	return nil
}

const dnsLabelRule = "hold only lower-case letters, digits and '-', start with a letter and end with a letter or digit"

// limits looks only at counts, so that refusing a huge spec costs little.
func limits(spec *rayv1.RayClusterSpec, path *field.Path) field.ErrorList {
	path = path.Child("workerGroupSpecs")
	if n := len(spec.WorkerGroupSpecs); n > MaxGroups {
		return field.ErrorList{field.Invalid(path, n, fmt.Sprintf("a cluster has at most %d worker groups; merge some, or split the cluster", MaxGroups))}
	}
	var pods int64
	for i := range spec.WorkerGroupSpecs {
		g := &spec.WorkerGroupSpecs[i]
		// Go reads an absent numOfHosts as 0, so 0 means the default.
		if g.NumOfHosts < 0 || g.NumOfHosts > MaxHosts {
			return field.ErrorList{field.Invalid(path.Index(i).Child("numOfHosts"), g.NumOfHosts, fmt.Sprintf("must be from 1 to %d", MaxHosts))}
		}
		replicas := rayspec.Replicas(g)
		pods += int64(replicas) * int64(rayspec.Hosts(g))
		if pods > MaxPods {
			name := "replicas"
			if replicas == rayspec.MinReplicas(g) {
				name = "minReplicas"
			}
			return field.ErrorList{field.Invalid(path.Index(i).Child(name), replicas, fmt.Sprintf(
				"brings the cluster to %d worker Pods (replicas x numOfHosts); lower it to stay within %d", pods, MaxPods))}
		}
	}
	return nil
}

// bounded cuts the list, and the user's text in it.
func bounded(errs field.ErrorList) field.ErrorList {
	errs = errs[:min(len(errs), MaxErrors)]
	for _, err := range errs {
		err.Field = shortened(err.Field)
		if text, ok := err.BadValue.(string); ok {
			err.BadValue = shortened(text)
		}
	}
	return errs
}

// shortened makes a user's text fit to quote. Secrets go first, since half of one may be past recognizing.
func shortened(text string) string {
	text = redact.Text(text)
	if len(text) <= maxQuoted {
		return text
	}
	return fmt.Sprintf("%.*s...", maxQuoted, text)
}

// keys gives a map's problems a stable order, so that the status that lists them settles.
func keys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

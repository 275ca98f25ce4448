// Package podgroup keeps the objects by which a batch scheduler starts a cluster's Pods together.
package podgroup

import (
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Feature holds Pods back until those objects exist, since they could not be scheduled.
// It remembers its last plan, because sizing a gang means building a Pod of every group.
type Feature struct {
	version string
	outside map[string]int
	objects []desired.Partial
}

// Reconcile implements feature.Feature.
func (f *Feature) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) (result feature.Result) {
	wanted, acts := f.plan(c)
	if !acts {
		return result
	}
	for _, object := range wanted {
		result.HoldsPods = result.HoldsPods || !pass.KeepPartial(ctx, object)
	}
	for _, kind := range gang.Kinds(c.Options) {
		pass.Prune(ctx, feature.ListOf(kind), func(child client.Object) bool {
			return slices.ContainsFunc(wanted, func(w desired.Partial) bool {
				return w.Object.GetKind() == kind.Kind && w.Object.GetName() == child.GetName()
			})
		})
	}
	return result
}

// plan returns the objects that should exist. acts is false if the stored ones are to stay as they
// are: a cluster that is being suspended gives up its quota only once its Pods have gone.
func (f *Feature) plan(c feature.Cluster) (wanted []desired.Partial, acts bool) {
	if len(gang.Kinds(c.Options)) == 0 || (c.Suspends() && len(c.Pods) > 0) {
		return nil, false
	}
	outside := map[string]int{}
	for pod := range c.Pods.All() {
		if !raypod.Reserved(pod) && !raypod.Terminating(pod) && gang.Outside(pod, c.Options) {
			outside[raypod.Group(pod)]++
		}
	}
	version := c.ResourceVersion + rayspec.AutoscalerMode(c.RayCluster)
	if f.version != version || !maps.Equal(f.outside, outside) {
		*f = Feature{version: version, outside: outside, objects: gang.ClusterObjects(c.RayCluster, outside, c.Options)}
	}
	return f.objects, true
}

package rayservice

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// source is stored as rayv1.AnnotationSource. The cluster's own spec cannot stand in for it, since
// autoscalers, queues and admission webhooks edit that.
type source struct {
	// Hash and Unplaced are the UpgradeHash and the UnplacedHash of the spec that the cluster follows,
	// which has so many Groups.
	Hash     string `json:"hash"`
	Unplaced string `json:"unplaced,omitempty"`
	Groups   int    `json:"groups"`
	// Proxy is what the Serve config that it follows says of the proxies, or nil if that is not known.
	Proxy *serveconfig.Proxy `json:"proxy,omitempty"`

	// Synced is a digest of all that was last copied to the cluster. The next five fields are parts of that.
	Synced      string               `json:"synced"`
	Replicas    map[string]int32     `json:"replicas,omitempty"`
	Labels      []string             `json:"labels,omitempty"`
	Annotations []string             `json:"annotations,omitempty"`
	Suspend     bool                 `json:"suspend,omitempty"`
	Placements  map[string]placement `json:"placements,omitempty"`

	// Floors holds the size of each group of the cluster that this one replaces.
	Floors map[string]int32 `json:"floors,omitempty"`

	// guessed means that the cluster has no record, so that its own spec has to stand in after all.
	guessed bool
	// short means that its record is one of version 0.1.0, without Unplaced, Proxy, Suspend and Placements.
	short bool
}

// sourceOf fills what the cluster's record lacks from its spec.
func sourceOf(cluster *apiclient.RayCluster) source {
	record, spec := readRecord[source](cluster, rayv1.AnnotationSource), &cluster.Spec
	switch {
	case !strings.HasPrefix(record.Hash, desired.HashVersion):
		// A missing hash, or one of another version, says nothing about the spec.
		record.Hash, record.Unplaced = desired.UpgradeHash(spec), desired.UnplacedHash(spec)
		record.Groups, record.guessed = len(spec.WorkerGroupSpecs), true
	case record.Unplaced == "":
		record.Unplaced, record.short = desired.UnplacedHash(record.front(spec)), true
		record.Suspend, record.Placements = ptr.Deref(spec.Suspend, false), placementsOf(spec)
	}
	return record
}

// front returns the spec without the groups that were appended since the record was made.
func (r *source) front(spec *rayv1.RayClusterSpec) *rayv1.RayClusterSpec {
	front := *spec
	front.WorkerGroupSpecs = spec.WorkerGroupSpecs[:max(0, min(r.Groups, len(spec.WorkerGroupSpecs)))]
	return &front
}

// fits reports whether a cluster can follow the service without being replaced.
func (f *facts) fits(s *side) bool {
	spec := s.source.front(&f.service.Spec.RayClusterConfig)
	if len(f.proxyChanges(s)) > 0 {
		return false
	}
	return desired.UpgradeHash(spec) == s.source.Hash || (f.replacesPods(s) && desired.UnplacedHash(spec) == s.source.Unplaced)
}

// proxyChanges names the edits of the Serve config that Ray does not apply while it runs.
func (f *facts) proxyChanges(s *side) []string {
	if s.source.Proxy == nil {
		return nil
	}
	return s.source.Proxy.Differences(f.proxy)
}

// asksSuspension reports whether rayClusterConfig.suspend is set, which is how Kueue queues and preempts a service.
func (f *facts) asksSuspension() bool {
	return ptr.Deref(f.service.Spec.RayClusterConfig.Suspend, false)
}

// paused reports whether that request stands. It does not once somebody else has resumed a cluster,
// as a queue does that admits RayClusters and knows nothing of their service.
func (f *facts) paused() bool {
	resumed := func(s *side) bool { return s.cluster != nil && s.source.Suspend && !s.suspended() }
	return f.asksSuspension() && !resumed(&f.active) && !resumed(&f.pending)
}

// replacesPods reports whether the service suspends the cluster, or has done so. Its next Pods may
// then be placed anew: Kueue edits the templates in the patches that preempt and admit.
func (f *facts) replacesPods(s *side) bool { return f.paused() || (s.source.Suspend && s.suspended()) }

// completeRecord makes a short record exact, if the service has not been edited since it was made.
func (f *facts) completeRecord(s *side) {
	if !s.source.short || f.invalid != nil {
		return
	}
	if _, record := f.wanted(s, s.source.Floors); record.Synced == s.source.Synced {
		s.source.Suspend, s.source.Placements = record.Suspend, record.Placements
	}
}

// awaitsStop reports whether the cluster is to resume with another placement, and may still have
// Pods of the old one.
func (f *facts) awaitsStop(s *side) bool {
	if f.asksSuspension() || !s.source.Suspend || !s.suspended() {
		return false
	}
	status := &s.cluster.Status
	stopped := status.ObservedGeneration == s.cluster.Generation && meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionSuspended)
	return !stopped && desired.UpgradeHash(s.source.front(&f.service.Spec.RayClusterConfig)) != s.source.Hash
}

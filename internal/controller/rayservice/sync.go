package rayservice

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// wanted is a cluster as the service asks for it, and the record of that.
func (f *facts) wanted(s *side, floors map[string]int32) (*rayv1.RayCluster, source) {
	want := desired.ServiceCluster(f.service, s.name)
	delete(want.Annotations, rayv1.AnnotationInherited) // A cluster that KubeRay made has a record of its own.
	record := source{
		Hash: desired.UpgradeHash(&want.Spec), Unplaced: desired.UnplacedHash(&want.Spec), Groups: len(want.Spec.WorkerGroupSpecs),
		Proxy: new(f.proxy), Replicas: map[string]int32{}, Suspend: f.asksSuspension(), Placements: placementsOf(&want.Spec),
		Labels: slices.Sorted(maps.Keys(want.Labels)), Annotations: slices.Sorted(maps.Keys(want.Annotations)),
	}
	if s == &f.pending {
		record.Floors = floors
	}
	for i := range want.Spec.WorkerGroupSpecs {
		group := &want.Spec.WorkerGroupSpecs[i]
		if group.Replicas != nil {
			record.Replicas[group.GroupName] = *group.Replicas
		}
		// An idle worker would be scaled away before traffic reaches it, so the floor is a minimum.
		if floor := min(floors[group.GroupName], rayspec.MaxReplicas(group)); f.matchesSize(s) && rayspec.Autoscaled(&want.Spec) && floor > rayspec.MinReplicas(group) {
			group.MinReplicas = &floor
		}
	}
	record.Synced = digest([]byte(encode([]any{want.Spec, want.Labels, want.Annotations})))
	return want, record
}

// newPending is the pending cluster to create.
func (f *facts) newPending() *rayv1.RayCluster {
	cluster, record := f.wanted(&f.pending, f.workerFloors())
	for i := range cluster.Spec.WorkerGroupSpecs {
		group := &cluster.Spec.WorkerGroupSpecs[i]
		if rayspec.Incremental(f.service) && f.active.cluster != nil {
			group.Replicas = nil // It grows with its capacity.
		}
		if rayspec.Autoscaled(&cluster.Spec) {
			group.Replicas = new(rayspec.Replicas(group))
		}
	}
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationSource, encode(record))
	takeover.HandDown(f.service, &cluster.ObjectMeta)
	return desired.WithServeProxy(cluster, f.service)
}

// synced returns a running cluster with the edits that need no new one, and with fresh records.
func (f *facts) synced(s *side) *rayv1.RayCluster {
	cluster := s.cluster.DeepCopy()
	if record := f.nextServeRecord(s); record.Config != "" {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationServe, encode(record))
	}
	// KubeRay gives each cluster of an incremental service its serve Service without being asked by annotation.
	if f.inherited != nil && rayspec.Incremental(f.service) && len(desired.ServePorts(cluster)) > 0 {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationServeService, "true")
	}
	follows, stops := f.follows(s) && !f.awaitsStop(s), f.paused() && !s.source.Suspend && !f.keepsSpec(s)
	if len(s.cluster.Unreadable) > 0 || (!follows && !stops) {
		return cluster
	}
	record := s.source
	if follows {
		record = f.copyEdits(s, cluster)
	}
	// Every cluster stops, whatever else the spec says: a queue gives the room to others.
	if stops {
		cluster.Spec.Suspend = new(true)
	}
	if stops && !follows {
		record.Suspend, record.Synced = true, ""
	}
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationSource, encode(record))
	return cluster
}

// copyEdits brings cluster, a copy of the side's, up to the service's spec, and returns its next record.
func (f *facts) copyEdits(s *side, cluster *rayv1.RayCluster) source {
	old, fits := s.source, f.fits(s)
	want, record := f.wanted(s, old.Floors)
	if !fits {
		record.Hash, record.Unplaced, record.Groups = old.Hash, old.Unplaced, old.Groups
		record.Proxy = cmp.Or(old.Proxy, record.Proxy)
	}
	// A cluster that is found without a record is taken as it is, until the next edit.
	appended := len(want.Spec.WorkerGroupSpecs) > len(cluster.Spec.WorkerGroupSpecs)
	if record.Synced == old.Synced || (old.guessed && !appended) {
		return record
	}
	if appended || !f.keepsSpec(s) {
		copyPlacement(&cluster.Spec, &want.Spec, old.Placements, f.replacesPods(s))
		copyInPlace(&cluster.Spec, &want.Spec, old, fits)
	}
	cluster.Labels = replaceKeys(cluster.Labels, old.Labels, want.Labels)
	cluster.Annotations = replaceKeys(cluster.Annotations, old.Annotations, want.Annotations)
	return record
}

// copyInPlace leaves suspend and replicas as others have set them, unless the service's own value
// has changed. replicas stays even then if an autoscaler owns it.
func copyInPlace(have, want *rayv1.RayClusterSpec, old source, mayAppend bool) {
	if ptr.Deref(want.Suspend, false) != old.Suspend {
		have.Suspend = want.Suspend
	}
	if have.AutoscalerOptions != nil || want.AutoscalerOptions != nil {
		var options, wanted rayv1.AutoscalerOptions
		if have.AutoscalerOptions != nil {
			options = *have.AutoscalerOptions
		}
		if want.AutoscalerOptions != nil {
			wanted = *want.AutoscalerOptions
		}
		options.IdleTimeoutSeconds, options.UpscalingMode = wanted.IdleTimeoutSeconds, wanted.UpscalingMode
		have.AutoscalerOptions = &options
	}
	for _, wanted := range want.WorkerGroupSpecs {
		i := slices.IndexFunc(have.WorkerGroupSpecs, func(g rayv1.WorkerGroupSpec) bool { return g.GroupName == wanted.GroupName })
		if i < 0 {
			if mayAppend {
				have.WorkerGroupSpecs = append(have.WorkerGroupSpecs, wanted)
			}
			continue
		}
		group := &have.WorkerGroupSpecs[i]
		group.MinReplicas, group.MaxReplicas, group.Suspend = wanted.MinReplicas, wanted.MaxReplicas, wanted.Suspend
		group.IdleTimeoutSeconds, group.Priority = wanted.IdleTimeoutSeconds, wanted.Priority
		replicas, known := old.Replicas[group.GroupName]
		if known && !rayspec.Autoscaled(have) && wanted.Replicas != nil && *wanted.Replicas != replicas {
			group.Replicas = wanted.Replicas
		}
	}
}

func (f *facts) nextServeRecord(s *side) serveRecord {
	record := s.serve
	if s == &f.pending {
		record.Floors = f.serveFloors()
	}
	switch w := s.word; {
	case w == nil || w.status == nil:
	case w.taken.digest != "":
		if w.taken.config != record.Config {
			record.Floors = nil
		}
		record.Config, record.Digest, record.Session = w.taken.config, w.taken.digest, w.taken.session
	case record.Config == "" && !f.follows(s) && len(w.status.Apps) > 0:
		// KubeRay keeps no record, and the spec's config is not for this cluster. Ray knows what it runs.
		var apps []json.RawMessage
		for _, name := range slices.Sorted(maps.Keys(w.status.Apps)) {
			apps = append(apps, w.status.Apps[name].Config)
		}
		record.Config = string(serveconfig.FromApps(apps))
	}
	return record
}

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

// wantedCluster returns a cluster as the service asks for it, and the record of that.
func (o *observation) wantedCluster(c *clusterState, floors map[string]int32) (*rayv1.RayCluster, sourceRecord) {
	want := desired.ServiceCluster(o.service, c.name)
	delete(want.Annotations, rayv1.AnnotationInherited) // A cluster that KubeRay made has a record of its own.
	record := sourceRecord{
		Hash:        desired.UpgradeHash(&want.Spec),
		Unplaced:    desired.UnplacedHash(&want.Spec),
		Groups:      len(want.Spec.WorkerGroupSpecs),
		Proxy:       new(o.proxy),
		Replicas:    map[string]int32{},
		Labels:      slices.Sorted(maps.Keys(want.Labels)),
		Annotations: slices.Sorted(maps.Keys(want.Annotations)),
		Suspend:     o.asksSuspension(),
		Placements:  placementsOf(&want.Spec),
		Replaces:    c.source.Replaces,
	}
	if c.role == rolePending && !o.returning() {
		record.Floors, record.Replaces = floors, o.active.name
	}
	for i := range want.Spec.WorkerGroupSpecs {
		group := &want.Spec.WorkerGroupSpecs[i]
		if group.Replicas != nil {
			record.Replicas[group.GroupName] = *group.Replicas
		}
		// An idle worker would be scaled away before traffic reaches it, so the floor becomes minReplicas.
		floor := min(floors[group.GroupName], rayspec.MaxReplicas(group))
		if o.matchesSize(c) && rayspec.Autoscaled(&want.Spec) && floor > rayspec.MinReplicas(group) {
			group.MinReplicas = &floor
		}
	}
	record.Synced = digest([]byte(encode([]any{want.Spec, want.Labels, want.Annotations})))
	return want, record
}

// newPending returns the pending cluster to create.
func (o *observation) newPending() *rayv1.RayCluster {
	cluster, record := o.wantedCluster(&o.pending, o.workerFloors())
	for i := range cluster.Spec.WorkerGroupSpecs {
		group := &cluster.Spec.WorkerGroupSpecs[i]
		if rayspec.Incremental(o.service) && o.active.cluster != nil {
			group.Replicas = nil // The group grows as the cluster is given capacity.
		}
		if rayspec.Autoscaled(&cluster.Spec) {
			group.Replicas = new(rayspec.Replicas(group))
		}
	}
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationSource, encode(record))
	takeover.HandDown(o.service, &cluster.ObjectMeta)
	return desired.WithServeProxy(cluster, o.service)
}

// synced returns a running cluster with the edits that need no new one, and with fresh records.
func (o *observation) synced(c *clusterState) *rayv1.RayCluster {
	cluster := c.cluster.DeepCopy()
	if record := o.nextServeRecord(c); record.Config != "" {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationServe, encode(record))
	}
	// KubeRay gives each cluster of an incremental service its serve Service without being asked by annotation.
	if o.inherited != nil && rayspec.Incremental(o.service) && len(desired.ServePorts(cluster)) > 0 {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationServeService, "true")
	}
	follows := o.follows(c) && !o.awaitsStop(c)
	stops := o.paused() && !c.source.Suspend && !o.keepsSpec(c)
	if len(c.cluster.Unreadable) > 0 || (!follows && !stops) {
		return cluster
	}
	record := c.source
	if follows {
		record = o.copyEdits(c, cluster)
	}
	// Every cluster stops, whatever else the spec says, since a queue gives the room to others.
	if stops {
		cluster.Spec.Suspend = new(true)
	}
	if stops && !follows {
		record.Suspend, record.Synced = true, ""
	}
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, rayv1.AnnotationSource, encode(record))
	return cluster
}

// copyEdits brings cluster, which is a copy of c's, up to the service's spec, and returns its next record.
func (o *observation) copyEdits(c *clusterState, cluster *rayv1.RayCluster) sourceRecord {
	old, fits := c.source, o.fits(c)
	want, record := o.wantedCluster(c, old.Floors)
	if !fits {
		record.Hash, record.Unplaced, record.Groups = old.Hash, old.Unplaced, old.Groups
		record.Proxy = cmp.Or(old.Proxy, record.Proxy)
	}
	// A cluster that is found without a record is taken as it is, until the next edit.
	appended := len(want.Spec.WorkerGroupSpecs) > len(cluster.Spec.WorkerGroupSpecs)
	if record.Synced == old.Synced || (old.guessed && !appended) {
		return record
	}
	if appended || !o.keepsSpec(c) {
		copyPlacement(&cluster.Spec, &want.Spec, old.Placements, o.replacesPods(c))
		copyInPlace(&cluster.Spec, &want.Spec, old, fits)
	}
	cluster.Labels = replaceKeys(cluster.Labels, old.Labels, want.Labels)
	cluster.Annotations = replaceKeys(cluster.Annotations, old.Annotations, want.Annotations)
	return record
}

// copyInPlace leaves suspend and replicas as others have set them, unless the service's own value
// has changed. replicas stays even then if an autoscaler owns it.
func copyInPlace(have, want *rayv1.RayClusterSpec, old sourceRecord, mayAppend bool) {
	if ptr.Deref(want.Suspend, false) != old.Suspend {
		have.Suspend = want.Suspend
	}
	if have.AutoscalerOptions != nil || want.AutoscalerOptions != nil {
		options := ptr.Deref(have.AutoscalerOptions, rayv1.AutoscalerOptions{})
		wanted := ptr.Deref(want.AutoscalerOptions, rayv1.AutoscalerOptions{})
		options.IdleTimeoutSeconds, options.UpscalingMode = wanted.IdleTimeoutSeconds, wanted.UpscalingMode
		have.AutoscalerOptions = &options
	}
	for _, wanted := range want.WorkerGroupSpecs {
		group := rayspec.Group(have, wanted.GroupName)
		if group == nil {
			if mayAppend {
				have.WorkerGroupSpecs = append(have.WorkerGroupSpecs, wanted)
			}
			continue
		}
		group.MinReplicas, group.MaxReplicas, group.Suspend = wanted.MinReplicas, wanted.MaxReplicas, wanted.Suspend
		group.IdleTimeoutSeconds, group.Priority = wanted.IdleTimeoutSeconds, wanted.Priority
		replicas, known := old.Replicas[group.GroupName]
		if known && !rayspec.Autoscaled(have) && wanted.Replicas != nil && *wanted.Replicas != replicas {
			group.Replicas = wanted.Replicas
		}
	}
}

// nextServeRecord adds to a cluster's record what its head has accepted since.
func (o *observation) nextServeRecord(c *clusterState) serveRecord {
	record, status := c.serve, c.serveStatus()
	if c.role == rolePending {
		record.Floors = o.serveFloors()
	}
	if status == nil {
		return record
	}
	switch accepted := c.reply.accepted; {
	case accepted.digest != "":
		if accepted.config != record.Config {
			record.Floors = nil
		}
		record.Config, record.Digest, record.Session = accepted.config, accepted.digest, accepted.session
	case record.Config == "" && !o.follows(c) && len(status.Apps) > 0:
		// KubeRay keeps no record, and the spec's config is not for this cluster, so Ray says what it runs.
		var apps []json.RawMessage
		for _, name := range slices.Sorted(maps.Keys(status.Apps)) {
			apps = append(apps, status.Apps[name].Config)
		}
		record.Config = string(serveconfig.FromApps(apps))
	}
	return record
}

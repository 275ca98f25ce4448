package rayservice

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
)

// Replaced returns the name of the cluster that a service's cluster was started to replace, or "".
func Replaced(cluster *rayv1.RayCluster) string {
	return readRecord[sourceRecord](&apiclient.RayCluster{RayCluster: *cluster}, rayv1.AnnotationSource).Replaces
}

// retiring returns the clusters that have lost their role, but could be given one again. They have no Pods filled in.
func (o *observation) retiring() (clusters []clusterState) {
	for i := range o.clusters {
		cluster := &o.clusters[i]
		hasRole := cluster.Name == o.active.name || cluster.Name == o.pending.name
		going := cluster.DeletionTimestamp != nil || cluster.Annotations[rayv1.AnnotationRetireAt] == abandonedMark
		c := clusterState{name: cluster.Name}
		if !hasRole && !going && !ptr.Deref(cluster.Spec.Suspend, false) {
			c.setCluster(cluster)
			clusters = append(clusters, c)
		}
	}
	slices.SortFunc(clusters, func(a, b clusterState) int { return strings.Compare(a.name, b.name) })
	return clusters
}

// findPrevious returns the retiring cluster that the active one has replaced, or the zero value.
func (o *observation) findPrevious() clusterState {
	wasReplaced := func(c clusterState) bool { return c.name == o.active.source.Replaces }
	return ptr.Deref(lookup.Find(o.retiring(), wasReplaced), clusterState{})
}

// reusable names a retiring cluster that the spec asks for again, or returns "". One that was rolled back is never
// used again, since a retry has to pick up what has been mended outside the spec.
func (o *observation) reusable() string {
	for _, c := range o.retiring() {
		o.completeRecord(&c)
		if o.fits(&c) && !metav1.HasAnnotation(c.cluster.ObjectMeta, rayv1.AnnotationRolledBack) {
			return c.name
		}
	}
	return ""
}

// returning reports whether the pending cluster is the one that the active cluster has replaced. Traffic goes back
// to it as fast as it can: it is not held, judged or first grown.
func (o *observation) returning() bool {
	return o.pending.name != "" && o.pending.name == o.active.source.Replaces
}

// retirement sets the time at which a cluster without a role is deleted.
type retirement struct {
	cluster *apiclient.RayCluster
	at      time.Time
}

// planRetirement deletes a cluster that the stored status does not name, some time after traffic has left it.
func (p *plan) planRetirement(seen *observation, cluster *apiclient.RayCluster) {
	if cluster.Name == seen.active.name || cluster.Name == seen.pending.name || cluster.DeletionTimestamp != nil {
		return
	}
	wantedAgain := cluster.Name == p.next.pendingStatus.RayClusterName
	wayBack := cluster.Name == seen.previous.name && seen.awaitedVerdict() != nil
	retireAt := cluster.Annotations[rayv1.AnnotationRetireAt]
	due, err := time.Parse(time.RFC3339, retireAt)
	switch {
	case retireAt == abandonedMark:
		p.deleteNow = append(p.deleteNow, cluster)
	case seen.paused() && seen.inherited == nil:
		// A paused service may keep no Pod running, and this cluster would never be resumed.
		p.deleteNow = append(p.deleteNow, cluster)
	case seen.Refusal != nil || slices.Contains(seen.stale, cluster.Name):
		// An invalid spec leaves the routes unchecked, and a stale copy may lack the time that was just set.
	case err != nil:
		p.retire = append(p.retire, retirement{cluster, seen.now.Add(deletionDelay(seen.service))})
	case seen.now.Before(due):
		p.due = reconcile.Earliest(p.due, due)
	case wantedAgain || wayBack:
	default:
		p.deleteOnceRouted = append(p.deleteOnceRouted, cluster)
	}
}

func deletionDelay(service *rayv1.RayService) time.Duration {
	seconds := ptr.Deref(service.Spec.RayClusterDeletionDelaySeconds, defaultDeletionDelaySeconds)
	return max(time.Duration(seconds)*time.Second, shortestDrain)
}

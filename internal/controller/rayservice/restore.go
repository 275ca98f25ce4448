package rayservice

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const (
	kubeRayHash = "ray.io/hash-without-replicas-and-workers-to-delete"
	// restoredWithin is how new an ownerless cluster must be to count as restored after its service.
	// An older one was released by somebody who wants to keep it.
	restoredWithin = time.Minute
)

// restore gives a service back the clusters and roles that a restore from backup, or an orphaning
// deletion, took from it. While that is unfinished the pass ends here, so that no other cluster is started.
func restore(ctx context.Context, pass *reconcile.Pass, service *apiclient.RayService, seen *observation) (unfinished bool, err error) {
	orphans, needed := seen.orphans()
	adopted, err := children.Adopt(ctx, pass.Client, service, orphans...)
	if adopted > 0 {
		pass.Note(ctx, "AdoptedRayCluster", "adopted %s that had no owner", diagnose.Count(adopted, "RayCluster"))
	}
	if needed {
		return true, err
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot adopt a restored RayCluster")
	}
	status := seen.restoredStatus()
	if status == nil {
		return false, nil
	}
	_, err = pass.Report(ctx, status)
	return true, err
}

// orphans returns the clusters to adopt, and whether the service needs one of them for a role.
func (o *observation) orphans() (orphans []client.Object, needed bool) {
	noRoles := o.active.name == "" && o.pending.name == ""
	for i := range o.labelled {
		cluster := &o.labelled[i]
		if !children.Ownerless(cluster) || !madeFor(o.service.Name, cluster) {
			continue
		}
		mayHaveRole := noRoles || cluster.Name == o.active.name || cluster.Name == o.pending.name
		if mayHaveRole || o.now.Sub(cluster.CreationTimestamp.Time) < restoredWithin {
			orphans = append(orphans, cluster)
		}
		needed = needed || mayHaveRole
	}
	return orphans, needed
}

// madeFor reports whether a cluster has a name that a service would give it, and the record of its
// spec that the operator or KubeRay leaves on it.
func madeFor(service string, cluster *apiclient.RayCluster) bool {
	recorded := cluster.Annotations[rayv1.AnnotationSource] != "" || cluster.Annotations[kubeRayHash] != ""
	return recorded && desired.HasSuffixAfter(cluster.Name, service+"-")
}

// restoredStatus gives roles to the clusters of a service that has never had a status. It returns nil for any other.
func (o *observation) restoredStatus() *rayv1.RayServiceStatus {
	if o.service.Status.ObservedGeneration > 0 || o.active.name != "" || o.pending.name != "" {
		return nil
	}
	active, pending := o.inferRoles()
	if active == "" {
		return nil
	}
	status := o.service.Status.DeepCopy()
	status.ActiveServiceStatus.RayClusterName, status.PendingServiceStatus.RayClusterName = active, pending
	if pending != "" && rayspec.Incremental(o.service) {
		status.PendingServiceStatus.TargetCapacity, status.PendingServiceStatus.TrafficRoutedPercent = new(int32(0)), new(int32(0))
	}
	return status
}

// inferRoles goes by the spec: of the two clusters of an upgrade, only the new one matches it. A
// cluster that was retiring gets no role, and is deleted.
func (o *observation) inferRoles() (active, pending string) {
	var matching, older []string
	for i := range o.clusters {
		cluster := &o.clusters[i]
		if cluster.DeletionTimestamp != nil || cluster.Annotations[rayv1.AnnotationRetireAt] != "" {
			continue
		}
		var c clusterState
		c.setCluster(cluster)
		o.completeRecord(&c)
		if o.Refusal == nil && o.fits(&c) {
			matching = append(matching, cluster.Name)
		} else {
			older = append(older, cluster.Name)
		}
	}
	switch {
	case len(older) > 0 && len(matching) > 0:
		return slices.Min(older), slices.Min(matching)
	case len(older)+len(matching) > 0:
		return slices.Min(append(older, matching...)), ""
	}
	return "", ""
}

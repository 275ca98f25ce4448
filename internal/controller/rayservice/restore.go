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
	// restoredWithin tells a cluster that is restored after its service from one that somebody has
	// set free to keep it.
	restoredWithin = time.Minute
)

// adoptClusters takes back the clusters that a restore, or an orphaning deletion, left without an
// owner. A service that lacks its cluster must wait for that, and not start another.
func (r *reconciler) adoptClusters(ctx context.Context, pass *reconcile.Pass, service *apiclient.RayService) (wait bool, err error) {
	var clusters apiclient.List[apiclient.RayCluster, *apiclient.RayCluster]
	origin := client.MatchingLabels{rayv1.LabelOriginKind: kindRayService, rayv1.LabelOriginName: service.Name}
	if err := r.client.List(ctx, &clusters, client.InNamespace(service.Namespace), origin, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	fresh := service.Status.ActiveServiceStatus.RayClusterName == "" && service.Status.PendingServiceStatus.RayClusterName == ""
	var orphans []client.Object
	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		named := cluster.Name == service.Status.ActiveServiceStatus.RayClusterName || cluster.Name == service.Status.PendingServiceStatus.RayClusterName
		if children.Ownerless(cluster) && madeFor(service.Name, cluster) && (fresh || named || pass.Now.Sub(cluster.CreationTimestamp.Time) < restoredWithin) {
			wait = wait || fresh || named
			orphans = append(orphans, cluster)
		}
	}
	adopted, err := children.Adopt(ctx, r.client, service, orphans...)
	if adopted > 0 {
		pass.Note(ctx, "AdoptedRayCluster", "adopted %s that had no owner", diagnose.Count(adopted, "RayCluster"))
	}
	if err != nil && !wait {
		log.FromContext(ctx).Error(err, "cannot adopt a restored RayCluster")
		return false, nil
	}
	return wait, err
}

// madeFor reports whether a cluster has a name that a service would give it, and the record of its
// spec that the operator or KubeRay leaves on it.
func madeFor(service string, cluster *apiclient.RayCluster) bool {
	recorded := cluster.Annotations[rayv1.AnnotationSource] != "" || cluster.Annotations[kubeRayHash] != ""
	return recorded && desired.HasSuffixAfter(cluster.Name, service+"-")
}

// restoreRoles stores the roles of a service that owns clusters and has never had a status. If it
// writes, the next pass goes on.
func (p *pass) restoreRoles(ctx context.Context) (wrote bool, err error) {
	if p.service.Status.ObservedGeneration > 0 || p.active.name != "" || p.pending.name != "" {
		return false, nil
	}
	status := p.service.Status.DeepCopy()
	active, pending := p.rolesOf(p.clusters.Items)
	if active == "" {
		return false, nil
	}
	status.ActiveServiceStatus.RayClusterName, status.PendingServiceStatus.RayClusterName = active, pending
	if pending != "" && rayspec.Incremental(p.service) {
		status.PendingServiceStatus.TargetCapacity, status.PendingServiceStatus.TrafficRoutedPercent = new(int32(0)), new(int32(0))
	}
	_, err = p.run.Report(ctx, status)
	return true, err
}

// rolesOf goes by the spec: of the two clusters of an upgrade, only the new one matches it. A
// cluster that was retiring gets no role, and is deleted.
func (f *facts) rolesOf(clusters []apiclient.RayCluster) (active, pending string) {
	var matching, older []string
	for i := range clusters {
		cluster := &clusters[i]
		if cluster.DeletionTimestamp != nil || cluster.Annotations[rayv1.AnnotationRetireAt] != "" {
			continue
		}
		var s side
		s.take(cluster.DeepCopyObject().(*apiclient.RayCluster))
		f.completeRecord(&s)
		if f.invalid == nil && f.fits(&s) {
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

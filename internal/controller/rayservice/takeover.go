package rayservice

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func stableNames(service *rayv1.RayService) []string {
	return []string{service.Name + "-head-svc", desired.StableServeName(service)}
}

// Revision implements takeover.Rules.
func (r *reconciler) Revision(service *apiclient.RayService, _ bool) string {
	return fmt.Sprint(service.Generation)
}

// LeftByKubeRay implements takeover.Rules. It also labels KubeRay's Services, which the cache would not show otherwise.
func (r *reconciler) LeftByKubeRay(ctx context.Context, service *apiclient.RayService) (left, settled bool, err error) {
	if !r.ranUnderKubeRay(ctx, service) {
		return false, false, nil
	}
	for _, name := range stableNames(&service.RayService) {
		if err := children.ClaimService(ctx, r.Client, service, name); err != nil {
			return false, false, fmt.Errorf("labelling Service %s: %w", name, err)
		}
	}
	status := &service.Status
	return true, status.ObservedGeneration == service.Generation && status.PendingServiceStatus.RayClusterName == "", nil
}

// ranUnderKubeRay reports whether the status names a cluster, and nothing shows that this operator has run
// the service: neither a condition of unfinished work, nor its record on a cluster.
func (r *reconciler) ranUnderKubeRay(ctx context.Context, service *apiclient.RayService) (found bool) {
	status := &service.Status
	// PermissionDenied proves nothing, since it is reported before the first whole pass.
	busy := meta.FindStatusCondition(status.Conditions, rayv1.ConditionReconciling)
	stalled := meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionStalled)
	if stalled || (busy != nil && busy.Reason != rayv1.ReasonPermissionDenied) {
		return false
	}
	for _, name := range []string{status.ActiveServiceStatus.RayClusterName, status.PendingServiceStatus.RayClusterName} {
		if name == "" {
			continue
		}
		var cluster apiclient.RayCluster
		err := r.Client.Fresh(ctx, children.Key(service, name), &cluster)
		if client.IgnoreNotFound(err) != nil || cluster.Annotations[rayv1.AnnotationSource] != "" {
			return false
		}
		found = found || err == nil || busy == nil
	}
	return found
}

// addClaimedServices adds KubeRay's Services whose new label the cache has yet to show.
func (r *reconciler) addClaimedServices(ctx context.Context, seen *observation) error {
	for _, name := range stableNames(seen.service) {
		if seen.inherited == nil || seen.hasService(name) {
			continue
		}
		var service corev1.Service
		err := r.Client.Fresh(ctx, children.Key(seen.service, name), &service)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if metav1.IsControlledBy(&service, seen.service) {
			seen.services = append(seen.services, service)
		}
	}
	return nil
}

// keepsSpec reports whether the cluster is spared the edits that KubeRay never copied to it.
func (o *observation) keepsSpec(c *clusterState) bool {
	return o.inherited != nil && takeover.Of(c.cluster, "RayCluster") != nil
}

// followKubeRay lets KubeRay's choice stand where a comparison of the specs would choose otherwise.
func (o *observation) followKubeRay() {
	if o.inherited == nil || o.active.cluster == nil {
		return
	}
	if o.activeFits && o.keepsSpec(&o.active) {
		edited := o.active.cluster.Spec.DeepCopy()
		copyPlacement(edited, &o.service.Spec.RayClusterConfig, nil, false)
		copyInPlace(edited, &o.service.Spec.RayClusterConfig, sourceRecord{}, false)
		if !equality.Semantic.DeepEqual(edited, &o.active.cluster.Spec) {
			o.Deferred = append(o.Deferred, "copying earlier edits, such as those to minReplicas, to RayCluster "+o.active.name)
		}
	}
	rollingBack := meta.IsStatusConditionTrue(o.service.Status.Conditions, rayv1.ConditionRollbackInProgress)
	switch {
	case !o.mayUpgrade():
	case o.pending.name == "" && o.inherited.Settled && !o.activeFits:
		// A webhook or a person has edited the cluster, or KubeRay ran with upgrades turned off.
		o.activeFits, o.pendingFits = true, false
		postponed := fmt.Sprintf("replacing RayCluster %s, which differs from the spec in %s", o.active.name, o.changedFields())
		o.Deferred = append(o.Deferred, postponed)
	case o.activeFits && o.pending.cluster != nil && o.fits(&o.pending) && !rollingBack:
		// KubeRay is upgrading for an edit that this operator would have made in place.
		o.activeFits, o.pendingFits = false, true
	}
}

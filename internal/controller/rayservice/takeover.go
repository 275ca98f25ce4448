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

const kindRayService = "RayService"

func stableNames(service *rayv1.RayService) []string {
	return []string{service.Name + "-head-svc", desired.StableServeName(service)}
}

// Revision implements takeover.Rules.
func (r *reconciler) Revision(service *apiclient.RayService, _ bool) string {
	return fmt.Sprint(service.Generation)
}

// LeftByKubeRay implements takeover.Rules. It also labels KubeRay's Services, which the cache would not show otherwise.
func (r *reconciler) LeftByKubeRay(ctx context.Context, service *apiclient.RayService) (left, settled bool, err error) {
	if !r.leftByKubeRay(ctx, service) {
		return false, false, nil
	}
	for _, name := range stableNames(&service.RayService) {
		if err := children.ClaimService(ctx, r.client, service, name); err != nil {
			return false, false, fmt.Errorf("labelling Service %s: %w", name, err)
		}
	}
	status := &service.Status
	return true, status.ObservedGeneration == service.Generation && status.PendingServiceStatus.RayClusterName == "", nil
}

// leftByKubeRay reports whether the status names a cluster, and nothing shows that we have been here:
// neither a condition of unfinished work, nor our record on a cluster that follows the spec.
func (r *reconciler) leftByKubeRay(ctx context.Context, service *apiclient.RayService) (found bool) {
	status := &service.Status
	// A missing permission is reported there before any pass of ours, too.
	busy := meta.FindStatusCondition(status.Conditions, rayv1.ConditionReconciling)
	if meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionStalled) || (busy != nil && busy.Reason != rayv1.ReasonPermissionDenied) {
		return false
	}
	for _, name := range []string{status.ActiveServiceStatus.RayClusterName, status.PendingServiceStatus.RayClusterName} {
		var cluster apiclient.RayCluster
		if name == "" {
			continue
		}
		err := r.client.Fresh(ctx, client.ObjectKey{Namespace: service.Namespace, Name: name}, &cluster)
		if client.IgnoreNotFound(err) != nil || cluster.Annotations[rayv1.AnnotationSource] != "" {
			return false
		}
		found = found || err == nil || busy == nil
	}
	return found
}

// addClaimed completes the list of Services with those whose new label the cache has yet to show.
func (p *pass) addClaimed(ctx context.Context) error {
	for _, name := range stableNames(p.service) {
		var service corev1.Service
		if p.inherited == nil || p.hasService(name) {
			continue
		}
		if err := p.client.Fresh(ctx, client.ObjectKey{Namespace: p.service.Namespace, Name: name}, &service); client.IgnoreNotFound(err) != nil {
			return err
		}
		if metav1.IsControlledBy(&service, p.service) {
			p.services.Items = append(p.services.Items, service)
		}
	}
	return nil
}

// ensureChild is children.Ensure, except that KubeRay's Services keep their spec until traffic moves.
func (p *pass) ensureChild(ctx context.Context, want client.Object) (client.Object, children.Action, error) {
	if service, isService := want.(*corev1.Service); isService && p.inherited != nil {
		found, differs, err := children.AsFound(ctx, p.client, service)
		if err != nil {
			return nil, children.Update, err
		}
		want = found
		if differs {
			p.deferred = append(p.deferred, "changing Service "+service.Name+" to what the spec says")
		}
	}
	return children.Ensure(ctx, p.client, want)
}

// keepsSpec reports whether the cluster is spared the edits that KubeRay never copied to it.
func (f *facts) keepsSpec(s *side) bool {
	return f.inherited != nil && takeover.Of(s.cluster, "RayCluster") != nil
}

// followKubeRay lets KubeRay's choice stand where a comparison of the specs would choose otherwise.
func (f *facts) followKubeRay() {
	if f.inherited == nil || f.invalid != nil || f.active.cluster == nil {
		return
	}
	if f.activeFits && f.keepsSpec(&f.active) {
		edited := f.active.cluster.Spec.DeepCopy()
		copyPlacement(edited, &f.service.Spec.RayClusterConfig, nil, false)
		copyInPlace(edited, &f.service.Spec.RayClusterConfig, source{}, false)
		if !equality.Semantic.DeepEqual(edited, &f.active.cluster.Spec) {
			f.deferred = append(f.deferred, "copying earlier edits, such as those to minReplicas, to RayCluster "+f.active.name)
		}
	}
	switch {
	case !f.upgrades():
	case f.pending.name == "" && f.inherited.Settled && !f.activeFits:
		// A webhook or a person has edited the cluster, or KubeRay ran with upgrades turned off.
		f.activeFits, f.pendingFits = true, false
		f.deferred = append(f.deferred, fmt.Sprintf("replacing RayCluster %s, which differs from the spec in %s", f.active.name, f.changedFields()))
	case f.activeFits && f.pending.cluster != nil && f.fits(&f.pending) &&
		!meta.IsStatusConditionTrue(f.service.Status.Conditions, rayv1.ConditionRollbackInProgress):
		// KubeRay is upgrading for an edit that we would have made in place.
		f.activeFits, f.pendingFits = false, true
	}
}

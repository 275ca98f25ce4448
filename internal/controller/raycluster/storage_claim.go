package raycluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// keepClaim keeps the claim of embedded storage. It never deletes one, nor changes its spec.
func (p *pass) keepClaim(ctx context.Context) (kept bool) {
	want := desired.StorageClaim(p.cluster)
	if want == nil {
		p.releaseNamedClaim(ctx)
		return true
	}
	return !p.try(ctx, "claim", "", func() *diagnose.Finding {
		have := &corev1.PersistentVolumeClaim{}
		made, err := p.findOrCreate(ctx, want, have)
		if made {
			p.event(ctx, corev1.EventTypeNormal, "CreatedPVC", "created PersistentVolumeClaim %s for the GCS's state", want.Name)
		} else if err == nil {
			err = p.mendClaim(ctx, have, want)
		}
		return diagnose.Refused(fmt.Sprintf("cannot keep PersistentVolumeClaim %q", want.Name), err)
	})
}

// findOrCreate reads the claim of want's name into have, or else creates want.
func (p *pass) findOrCreate(ctx context.Context, want, have *corev1.PersistentVolumeClaim) (made bool, err error) {
	key := client.ObjectKeyFromObject(want)
	err = p.client.Fresh(ctx, key, have)
	if apierrors.IsNotFound(err) {
		err = p.client.Live.Get(ctx, key, have) // The cache holds only labelled objects.
	}
	if !apierrors.IsNotFound(err) {
		return false, err
	}
	err = p.client.Create(ctx, want)
	if err == nil {
		p.client.Wrote(want)
	}
	return err == nil, err
}

// mendClaim makes the claim's owner follow the deletion policy. A claim with no controller is the
// cluster's if it has its label: an earlier cluster of this name retained it.
func (p *pass) mendClaim(ctx context.Context, have, want *corev1.PersistentVolumeClaim) error {
	controller, ours := metav1.GetControllerOf(have), metav1.IsControlledBy(have, p.cluster)
	if !ours && (controller != nil || have.Labels[rayv1.LabelCluster] != p.cluster.Name) {
		return &diagnose.Clash{Kind: "PersistentVolumeClaim", Name: have.Name, Controller: controller}
	}
	if have.DeletionTimestamp != nil {
		return errors.New("it is being deleted, and a new, empty one follows once no Pod uses it")
	}
	p.warnOfFixedClaim(ctx, have, want)
	if ours == (len(want.OwnerReferences) > 0) && have.Labels[rayv1.LabelCreatedBy] == rayv1.CreatedBy {
		return nil
	}
	metav1.SetMetaDataLabel(&have.ObjectMeta, rayv1.LabelCreatedBy, rayv1.CreatedBy)
	return p.setClaimOwners(ctx, have, want.OwnerReferences...)
}

// releaseNamedClaim lets go of the cluster's own claim once claimName names it, which makes it the user's.
func (p *pass) releaseNamedClaim(ctx context.Context) {
	options, key := p.cluster.Spec.GCSFaultToleranceOptions, client.ObjectKey{Namespace: p.cluster.Namespace, Name: desired.ClaimName(p.cluster)}
	if options == nil || options.Storage == nil || options.Storage.ClaimName != key.Name {
		return
	}
	p.try(ctx, "claim", "", func() *diagnose.Finding {
		var claim corev1.PersistentVolumeClaim
		err := p.client.Fresh(ctx, key, &claim)
		if err == nil && metav1.IsControlledBy(&claim, p.cluster) {
			err = p.setClaimOwners(ctx, &claim)
		}
		return diagnose.Refused(fmt.Sprintf("cannot hand over PersistentVolumeClaim %q", key.Name), client.IgnoreNotFound(err))
	})
}

// setClaimOwners replaces the cluster's own reference, and keeps any other.
func (p *pass) setClaimOwners(ctx context.Context, claim *corev1.PersistentVolumeClaim, ours ...metav1.OwnerReference) error {
	others := slices.DeleteFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.cluster.UID })
	claim.OwnerReferences = slices.Concat(others, ours)
	err := p.client.Update(ctx, claim)
	if err == nil {
		p.client.Wrote(claim)
	}
	return err
}

// claimDiffers keys the fields in which the claim was last said to differ from the spec.
type claimDiffers struct{}

func (p *pass) warnOfFixedClaim(ctx context.Context, have, want *corev1.PersistentVolumeClaim) {
	var fields []string
	if size := want.Spec.Resources.Requests.Storage(); size.Cmp(*have.Spec.Resources.Requests.Storage()) > 0 {
		fields = append(fields, "size "+size.String())
	}
	if class := want.Spec.StorageClassName; class != nil && *class != ptr.Deref(have.Spec.StorageClassName, "") {
		fields = append(fields, fmt.Sprintf("storageClassName %q", *class))
	}
	if !sets.New(have.Spec.AccessModes...).HasAll(want.Spec.AccessModes...) {
		fields = append(fields, fmt.Sprint("accessModes ", want.Spec.AccessModes))
	}
	differs := strings.Join(fields, ", ")
	if differs != "" && p.memory.notes[claimDiffers{}] != differs {
		p.event(ctx, corev1.EventTypeWarning, "PVCNotUpdated", "gcsFaultToleranceOptions.storage asks for %s, but PersistentVolumeClaim %s exists "+
			"and is never reconfigured. Edit the claim to grow it. Any other change takes a new claim, and loses the GCS's state.", differs, have.Name)
	}
	p.memory.notes[claimDiffers{}] = differs
}

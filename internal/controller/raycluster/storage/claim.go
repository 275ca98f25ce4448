package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// keepClaim keeps the claim of embedded storage. It never deletes one, nor changes its spec.
func (f *Feature) keepClaim(ctx context.Context, pass *feature.Pass, c feature.Cluster) (kept bool) {
	want := desired.StorageClaim(c.RayCluster)
	if want == nil {
		handOverNamedClaim(ctx, pass, c)
		return true
	}
	refusal := pass.Request(ctx, feature.CannotKeep(want), "", func() error {
		have := &corev1.PersistentVolumeClaim{}
		err := pass.Client.Find(ctx, client.ObjectKeyFromObject(want), have)
		if apierrors.IsNotFound(err) {
			return createClaim(ctx, pass, want)
		}
		if err != nil {
			return err
		}
		mended, err := planClaim(c, have, want)
		if err != nil {
			return err
		}
		f.warnOfDifferences(ctx, pass, have.Name, differences(have, want))
		if mended == nil {
			return nil
		}
		return pass.Client.Save(ctx, mended)
	})
	return refusal == nil
}

// planClaim returns the claim with the owner that the deletion policy asks for, or nil if it has that.
// A claim with no controller is the cluster's if it has its label: an earlier cluster of this name retained it.
func planClaim(c feature.Cluster, have, want *corev1.PersistentVolumeClaim) (*corev1.PersistentVolumeClaim, error) {
	controller, ours := metav1.GetControllerOf(have), metav1.IsControlledBy(have, c)
	switch {
	case !ours && (controller != nil || have.Labels[rayv1.LabelCluster] != c.Name):
		return nil, children.Clash(have)
	case have.DeletionTimestamp != nil:
		return nil, errors.New("it is being deleted, and a new, empty one follows once no Pod uses it")
	case ours == (len(want.OwnerReferences) > 0) && have.Labels[rayv1.LabelCreatedBy] == rayv1.CreatedBy:
		return nil, nil
	}
	mended := withoutOwner(have, c.UID)
	mended.OwnerReferences = append(mended.OwnerReferences, want.OwnerReferences...)
	metav1.SetMetaDataLabel(&mended.ObjectMeta, rayv1.LabelCreatedBy, rayv1.CreatedBy)
	return mended, nil
}

func withoutOwner(claim *corev1.PersistentVolumeClaim, uid types.UID) *corev1.PersistentVolumeClaim {
	claim = claim.DeepCopy()
	claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
	return claim
}

// differences lists what the spec asks for and the claim lacks.
func differences(have, want *corev1.PersistentVolumeClaim) string {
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
	return strings.Join(fields, ", ")
}

func (f *Feature) warnOfDifferences(ctx context.Context, pass *feature.Pass, claim, differences string) {
	if differences != "" && differences != f.warned {
		pass.Warn(ctx, "PVCNotUpdated", "gcsFaultToleranceOptions.storage asks for %s, but PersistentVolumeClaim %s exists "+
			"and is never reconfigured. Edit the claim to grow it. Any other change takes a new claim, and loses the GCS's state.",
			differences, claim)
	}
	f.warned = differences
}

// handOverNamedClaim gives up the cluster's own claim once claimName names it, which makes it the user's.
func handOverNamedClaim(ctx context.Context, pass *feature.Pass, c feature.Cluster) {
	options, name := c.Spec.GCSFaultToleranceOptions, desired.ClaimName(c.RayCluster)
	if options == nil || options.Storage == nil || options.Storage.ClaimName != name {
		return
	}
	pass.Request(ctx, fmt.Sprintf("cannot hand over PersistentVolumeClaim %q", name), "", func() error {
		claim := &corev1.PersistentVolumeClaim{}
		err := pass.Client.Fresh(ctx, children.Key(c, name), claim)
		if err == nil && metav1.IsControlledBy(claim, c) {
			err = pass.Client.Save(ctx, withoutOwner(claim, c.UID))
		}
		return client.IgnoreNotFound(err)
	})
}

func createClaim(ctx context.Context, pass *feature.Pass, claim *corev1.PersistentVolumeClaim) error {
	if err := pass.Client.Create(ctx, claim); err != nil {
		return err
	}
	pass.Client.Wrote(claim)
	pass.Note(ctx, "CreatedPVC", "created PersistentVolumeClaim %s for the GCS's state", claim.Name)
	return nil
}

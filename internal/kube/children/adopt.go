package children

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

var errOwnerGoing = errors.New("its owner is being deleted")

// Ownerless reports whether an object could be adopted. A restore from backup leaves children so,
// as does deleting their owner with --cascade=orphan.
func Ownerless(object client.Object) bool {
	return len(object.GetOwnerReferences()) == 0 && object.GetDeletionTimestamp() == nil
}

// Orphan reports whether have, which has want's name, is ownerless and has the labels that say that
// the operator made it for an owner of this kind and name.
func Orphan(have, want client.Object) bool {
	has, wants := have.GetLabels(), want.GetLabels()
	if !Ownerless(have) || has[rayv1.LabelCreatedBy] != rayv1.CreatedBy {
		return false
	}
	if wants[rayv1.LabelOriginName] != "" {
		return has[rayv1.LabelOriginName] == wants[rayv1.LabelOriginName] && has[rayv1.LabelOriginKind] == wants[rayv1.LabelOriginKind]
	}
	return wants[rayv1.LabelCluster] != "" && has[rayv1.LabelCluster] == wants[rayv1.LabelCluster]
}

// runsWork reports whether a child is of a kind that only its owner's controller may decide to adopt.
func runsWork(child client.Object) bool {
	kind := Kind(child)
	return kind == "RayCluster" || kind == "Job"
}

// Adopt makes owner the controller of orphans, which may be the cache's own copies. One that has
// changed since it was read is skipped, since a watch event follows.
func Adopt(ctx context.Context, c *apiclient.Client, owner client.Object, orphans ...client.Object) (adopted int, err error) {
	reference := metav1.NewControllerRef(owner, rayv1.GroupVersion.WithKind(Kind(owner)))
	confirmed := false
	for _, orphan := range orphans {
		if c.Behind(orphan) {
			continue
		}
		if !confirmed {
			if err := confirmOwner(ctx, c, owner.GetNamespace(), reference); err != nil {
				return 0, err
			}
			confirmed = true
		}
		change := apiclient.Change{Path: "/metadata/ownerReferences", Value: []*metav1.OwnerReference{reference}}
		switch err := c.PatchFields(ctx, orphan.DeepCopyObject().(client.Object), change); {
		case err == nil:
			adopted++
		case !apiclient.Overtaken(err):
			return adopted, err
		}
	}
	return adopted, nil
}

// confirmOwner asks the API server. While an owner is deleted with --cascade=orphan, the cache may
// show its freed children first, and adopting one would have it deleted after all.
func confirmOwner(ctx context.Context, c *apiclient.Client, namespace string, owner *metav1.OwnerReference) error {
	live := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}}
	err := c.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: owner.Name}, live)
	if apierrors.IsNotFound(err) || (err == nil && (live.UID != owner.UID || live.DeletionTimestamp != nil)) {
		return errOwnerGoing
	}
	return err
}

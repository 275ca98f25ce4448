package children

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// Share adds the owners that an object from the cache lacks, and changes nothing else.
func Share(ctx context.Context, c *apiclient.Client, object client.Object, owners []metav1.OwnerReference) error {
	if c.Behind(object) {
		live := Blank(object)
		if err := c.Live.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
			return err
		}
		object = live
	}
	shared := object.DeepCopyObject().(client.Object)
	if !addOwners(shared, owners) {
		return nil
	}
	return c.Save(ctx, shared)
}

// addOwners never takes an owner away: the garbage collector drops those that have gone.
func addOwners(object client.Object, owners []metav1.OwnerReference) (changed bool) {
	all := object.GetOwnerReferences()
	for _, owner := range owners {
		switch i := ownerIndex(all, owner); {
		case i < 0:
			all, changed = append(all, owner), true
		case isController(owner) && !isController(all[i]):
			all[i], changed = owner, true
		}
	}
	object.SetOwnerReferences(all)
	return changed
}

// belongs reports whether have is want's to mend: it has the same controller, or has lost its
// controller and kept another of want's owners.
func belongs(have, want client.Object) bool {
	if controller := metav1.GetControllerOfNoCopy(have); controller != nil {
		return controller.UID == metav1.GetControllerOfNoCopy(want).UID
	}
	return slices.ContainsFunc(want.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return !isController(owner) && ownerIndex(have.GetOwnerReferences(), owner) >= 0
	})
}

func isController(owner metav1.OwnerReference) bool { return ptr.Deref(owner.Controller, false) }

func ownerIndex(owners []metav1.OwnerReference, owner metav1.OwnerReference) int {
	return slices.IndexFunc(owners, func(o metav1.OwnerReference) bool { return o.UID == owner.UID })
}

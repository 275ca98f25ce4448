package children

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// partialTries allows for a scheduler that writes to the object at the same moment.
const partialTries = 3

// EnsurePartial is Ensure for an object whose spec others complete. It also takes over one that has
// the owner but no controller, as some of KubeRay's do.
func EnsurePartial(ctx context.Context, c *apiclient.Client, want desired.Partial) (action Action, err error) {
	want.Object = AsCreated(want.Object).(*unstructured.Unstructured)
	key, have := client.ObjectKeyFromObject(want.Object), Blank(want.Object).(*unstructured.Unstructured)
	err = c.Fresh(ctx, key, have)
	for try := 1; ; try++ {
		switch {
		case apierrors.IsNotFound(err):
			action = Create
			_, err = create(ctx, c, want.Object)
		case err != nil:
			return Create, err
		default:
			action, err = mendPartial(ctx, c, have, want)
		}
		// The cache holds only labelled objects, and may be behind.
		if try == partialTries || (!apierrors.IsAlreadyExists(err) && !apiclient.Overtaken(err)) {
			return action, err
		}
		have = Blank(want.Object).(*unstructured.Unstructured)
		err = c.Live.Get(ctx, key, have)
	}
}

func mendPartial(ctx context.Context, c *apiclient.Client, have *unstructured.Unstructured, want desired.Partial) (Action, error) {
	owner, controller := metav1.GetControllerOfNoCopy(want.Object), metav1.GetControllerOfNoCopy(have)
	if Orphan(have, want.Object) {
		if err := confirmOwner(ctx, c, have.GetNamespace(), owner); err != nil {
			return Update, err
		}
	} else if ownerIndex(have.GetOwnerReferences(), *owner) < 0 || (controller != nil && controller.UID != owner.UID) {
		return Create, Clash(have)
	}
	mended := have.DeepCopy()
	mended.Object["spec"] = want.SpecOver(have)
	if have.GetDeletionTimestamp() != nil || (want.Immutable && !equality.Semantic.DeepEqual(have, mended)) {
		return Update, replacePartial(ctx, c, have, want)
	}
	mendMetadata(mended, want.Object)
	addOwners(mended, want.Object.GetOwnerReferences())
	if equality.Semantic.DeepEqual(have, mended) {
		return None, nil
	}
	return update(ctx, c, mended)
}

func replacePartial(ctx context.Context, c *apiclient.Client, have *unstructured.Unstructured, want desired.Partial) error {
	if slices.ContainsFunc(have.GetFinalizers(), func(name string) bool { return name != want.Protection }) {
		return fmt.Errorf("the old one has to go first, and is held by the finalizers %q", have.GetFinalizers())
	}
	// A replacement that would be refused must not cost the object that works.
	if _, err := create(ctx, c, want.Object, client.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if controllerutil.RemoveFinalizer(have, want.Protection) {
		if err := c.Update(ctx, have); err != nil {
			return err
		}
	}
	if err := c.Remove(ctx, have); err != nil {
		return err
	}
	_, err := create(ctx, c, want.Object)
	return err
}

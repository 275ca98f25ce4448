// Package children keeps the child objects of an owner as they should be, and touches no others.
package children

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Action is what Ensure did, or tried to do.
type Action string

// The values are the verbs of KubeRay's event reasons.
const (
	None   Action = ""
	Create Action = "Create"
	Update Action = "Update"
)

// Kind names the kind of an object. A typed one need not say it.
func Kind(object client.Object) string {
	if u, ok := object.(*unstructured.Unstructured); ok {
		return u.GetKind()
	}
	return reflect.TypeOf(object).Elem().Name()
}

// Key locates a child of this name, which is in its owner's namespace.
func Key(owner metav1.Object, name string) client.ObjectKey {
	return client.ObjectKey{Namespace: owner.GetNamespace(), Name: name}
}

// Ensure creates want, or mends the object of that name if it has the same controller or is an Orphan,
// and returns the object as stored. Anybody else's object gives a *diagnose.Clash.
func Ensure(ctx context.Context, c *apiclient.Client, want client.Object) (client.Object, Action, error) {
	want = AsCreated(want)
	key, have := client.ObjectKeyFromObject(want), Blank(want)
	err := c.Fresh(ctx, key, have)
	if apierrors.IsNotFound(err) {
		made, refusal := create(ctx, c, want)
		if refusal == nil {
			return made, Create, nil
		}
		// The cache holds only labelled objects, and a quota is checked before the name.
		if !apierrors.IsAlreadyExists(refusal) && !apierrors.IsForbidden(refusal) {
			return nil, Create, refusal
		}
		err = c.Live.Get(ctx, key, have)
		if err != nil {
			return nil, Create, refusal
		}
	}
	if err != nil {
		return nil, Create, err
	}
	if Orphan(have, want) && !runsWork(have) {
		if err := confirmOwner(ctx, c, key.Namespace, metav1.GetControllerOfNoCopy(want)); err != nil {
			return have, Update, err
		}
	} else if !belongs(have, want) {
		return have, Create, Clash(have)
	}
	if have.GetDeletionTimestamp() != nil {
		return nil, Create, fmt.Errorf("the old one is still being deleted, held by the finalizers %q", have.GetFinalizers())
	}
	return mendOrReplace(ctx, c, have, want)
}

func mendOrReplace(ctx context.Context, c *apiclient.Client, have, want client.Object) (client.Object, Action, error) {
	mended := have.DeepCopyObject().(client.Object)
	mendMetadata(mended, want)
	if !mendBody(mended, want) {
		// A replacement that would be refused must not cost the object that works.
		if _, err := create(ctx, c, want, client.DryRunAll); apierrors.IsInvalid(err) {
			return have, Update, err
		}
		if err := c.Remove(ctx, have); err != nil {
			return have, Update, err
		}
		made, err := create(ctx, c, want)
		return made, Update, err
	}
	action := Update
	if equality.Semantic.DeepEqual(have, mended) {
		action = None // Adding an owner does not count as a repair.
	}
	if !addOwners(mended, want.GetOwnerReferences()) && action == None {
		return have, None, nil
	}
	if done, err := update(ctx, c, mended); err != nil || done == None {
		return have, done, err
	}
	return mended, action, nil
}

func update(ctx context.Context, c *apiclient.Client, mended client.Object) (Action, error) {
	before := mended.GetResourceVersion()
	if err := c.Update(ctx, mended); err != nil {
		return Update, err
	}
	if mended.GetResourceVersion() == before {
		return None, nil // Defaulting or a webhook undid the difference.
	}
	c.Wrote(mended)
	return Update, nil
}

// Clash returns the *diagnose.Clash for an object that has the name of a child, and is somebody else's.
func Clash(have client.Object) error {
	return &diagnose.Clash{Kind: Kind(have), Name: have.GetName(), Controller: metav1.GetControllerOf(have)}
}

func create(ctx context.Context, c *apiclient.Client, want client.Object, options ...client.CreateOption) (client.Object, error) {
	made := want.DeepCopyObject().(client.Object)
	if err := c.Create(ctx, made, options...); err != nil {
		return nil, err
	}
	if len(options) == 0 {
		c.Wrote(made)
	}
	return made, nil
}

// Blank returns an empty object of the same kind.
func Blank(like client.Object) client.Object {
	if u, ok := like.(*unstructured.Unstructured); ok {
		return u.NewEmptyInstance().(client.Object)
	}
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
}

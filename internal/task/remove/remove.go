// Package remove deletes Ray objects in two steps, so that a person can confirm in between.
package remove

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Target is an object that was found, and may now be deleted.
type Target struct {
	// Warnings say why deleting the object may not do what is meant.
	Warnings []string

	name   string
	object metav1.PartialObjectMetadata
}

// Find reads an object of a ray.io kind.
func Find(ctx context.Context, reader client.Reader, kind string, key client.ObjectKey) (*Target, error) {
	t := &Target{name: strings.ToLower(kind) + "/" + key.Name}
	t.object.SetGroupVersionKind(rayv1.GroupVersion.WithKind(kind))
	if err := reader.Get(ctx, key, &t.object); err != nil {
		return nil, err
	}
	if owner := metav1.GetControllerOf(&t.object); owner != nil && kind == "RayCluster" {
		t.Warnings = append(t.Warnings, fmt.Sprintf("%s belongs to %s/%s, which may make another: to end both, delete that",
			t.name, strings.ToLower(owner.Kind), owner.Name))
	}
	return t, nil
}

// UID is that of the object which was found.
func (t *Target) UID() types.UID { return t.object.UID }

// Delete deletes the very object that was found, never a successor of the same name. It returns the
// finalizers that keep the object for now.
func (t *Target) Delete(ctx context.Context, writer client.Writer) (finalizers []string, err error) {
	background := client.PropagationPolicy(metav1.DeletePropagationBackground)
	err = writer.Delete(ctx, &t.object, client.Preconditions{UID: &t.object.UID}, background)
	if apierrors.IsConflict(err) {
		return nil, fmt.Errorf("%s was replaced meanwhile, and the new one was not deleted: run the command again to delete it", t.name)
	} else if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return t.object.Finalizers, nil
}

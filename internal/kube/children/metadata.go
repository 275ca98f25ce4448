package children

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// In rayv1.AnnotationManagedKeys, keys are joined by commas, and a semicolon parts the labels from
// the annotations. Neither sign is legal in a key.
const (
	keySeparator  = ","
	listSeparator = ";"
)

// AsCreated returns want as Ensure sends it: with a record of the keys that come from the user's
// manifest, and so may leave it again.
func AsCreated(want client.Object) client.Object {
	labels := slices.DeleteFunc(slices.Sorted(maps.Keys(want.GetLabels())), func(key string) bool {
		return strings.HasPrefix(key, "ray.io/") || key == rayv1.LabelAppName || key == rayv1.LabelCreatedBy
	})
	annotations := slices.Sorted(maps.Keys(want.GetAnnotations()))
	if len(labels)+len(annotations) == 0 {
		return want
	}
	want = want.DeepCopyObject().(client.Object)
	record := strings.Join(labels, keySeparator) + listSeparator + strings.Join(annotations, keySeparator)
	want.SetAnnotations(merge(want.GetAnnotations(), map[string]string{rayv1.AnnotationManagedKeys: record}, ""))
	return want
}

// mendMetadata sets our labels and annotations, and keeps those that others added.
func mendMetadata(have, want client.Object) {
	labels, annotations, _ := strings.Cut(have.GetAnnotations()[rayv1.AnnotationManagedKeys], listSeparator)
	have.SetLabels(merge(have.GetLabels(), want.GetLabels(), labels))
	have.SetAnnotations(merge(have.GetAnnotations(), want.GetAnnotations(), annotations+keySeparator+rayv1.AnnotationManagedKeys))
}

func merge(have, want map[string]string, oldKeys string) map[string]string {
	for key := range strings.SplitSeq(oldKeys, keySeparator) {
		delete(have, key)
	}
	if have == nil && len(want) > 0 {
		have = map[string]string{}
	}
	maps.Copy(have, want)
	return have
}

// RemoveFinalizer leaves object as it is. One that has changed since it was read is skipped, since a watch event follows.
func RemoveFinalizer(ctx context.Context, c *apiclient.Client, object client.Object, finalizer string) (removed bool, err error) {
	object = object.DeepCopyObject().(client.Object)
	if !controllerutil.RemoveFinalizer(object, finalizer) {
		return false, nil
	}
	err = c.PatchFields(ctx, object, apiclient.Change{Path: "/metadata/finalizers", Value: object.GetFinalizers()})
	return err == nil, apiclient.IgnoreOvertaken(err)
}

package apiclient

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Change sets one field, named by a JSON pointer. Without a Value it removes the field.
type Change struct {
	Path  string
	Value any
}

// Annotation is the change that gives an object one more annotation.
func Annotation(object client.Object, key, value string) Change {
	return Change{"/metadata/annotations", labels.Merge(object.GetAnnotations(), labels.Set{key: value})}
}

// SetAnnotation is PatchFields for one annotation of an object that has some. An empty value removes it. No other is
// written, so the object may be a copy that the caller has edited.
func (c *Client) SetAnnotation(ctx context.Context, object client.Object, key, value string) error {
	change := Change{Path: "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")}
	if value != "" {
		change.Value = value
	}
	return c.PatchFields(ctx, object, change)
}

type step struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// PatchStatus replaces the status of an object, provided that nobody changed the object since it
// was read. It updates the object's resourceVersion and nothing else in it.
//
// It first takes the secrets out of *status. If that leaves what is stored already, it sends nothing.
func (c *Client) PatchStatus(ctx context.Context, object client.Object, status any) error {
	if scrubStatus(object, status) {
		return nil
	}
	return c.patchVersion(ctx, object, []Change{{"/status", status}}, func(reply client.Object, patch client.Patch) error {
		return noteConflict(ctx, c.Status().Patch(ctx, reply, patch))
	})
}

// PatchFields is PatchStatus for fields outside status.
func (c *Client) PatchFields(ctx context.Context, object client.Object, changes ...Change) error {
	return c.patchVersion(ctx, object, changes, func(reply client.Object, patch client.Patch) error { return c.Patch(ctx, reply, patch) })
}

type sender func(reply client.Object, patch client.Patch) error

func (c *Client) patchVersion(ctx context.Context, object client.Object, changes []Change, send sender) error {
	reply, patch, err := c.prepare(object, []step{{"replace", "/metadata/resourceVersion", object.GetResourceVersion()}}, changes...)
	if err != nil {
		return err
	}
	return c.inTurn(ctx, object, func() error {
		if err := c.superseded(ctx, object); err != nil {
			return err
		}
		if err := send(reply, patch); err != nil {
			return err
		}
		object.SetResourceVersion(reply.ResourceVersion)
		c.Wrote(object)
		return nil
	})
}

// PatchSpec changes the spec, provided that nobody changed the spec since it was read: a write of
// the status in between does no harm. The API server answers Invalid otherwise. It leaves object as
// it is, and returns the new generation.
func (c *Client) PatchSpec(ctx context.Context, object client.Object, changes ...Change) (int64, error) {
	sameSpec := []step{{"test", "/metadata/uid", object.GetUID()}, {"test", "/metadata/generation", object.GetGeneration()}}
	reply, patch, err := c.prepare(object, sameSpec, changes...)
	if err != nil {
		return 0, err
	}
	err = c.inTurn(ctx, object, func() error {
		err := c.Patch(ctx, reply, patch)
		if err == nil {
			c.note(object, reply.ResourceVersion)
		}
		return err
	})
	return reply.Generation, err
}

// AnnotatePod sets an annotation on this very Pod, unless the cache has yet to show our last write
// to it. A Pod that is gone is no error.
func (c *Client) AnnotatePod(ctx context.Context, pod *corev1.Pod, key, value string) error {
	return c.patchPod(ctx, pod, "annotations", key, value)
}

// LabelPod is AnnotatePod for a label.
func (c *Client) LabelPod(ctx context.Context, pod *corev1.Pod, key, value string) error {
	return c.patchPod(ctx, pod, "labels", key, value)
}

func (c *Client) patchPod(ctx context.Context, pod *corev1.Pod, part, key, value string) error {
	if c.Behind(pod) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": pod.UID, part: map[string]string{key: value}}})
	if err != nil {
		return err
	}
	reply := pod.DeepCopy()
	err = c.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch))
	if err == nil {
		c.Wrote(reply)
	}
	return client.IgnoreNotFound(err)
}

func (c *Client) prepare(object client.Object, steps []step, changes ...Change) (*metav1.PartialObjectMetadata, client.Patch, error) {
	for _, change := range changes {
		op := "add"
		if change.Value == nil {
			op = "remove"
		}
		steps = append(steps, step{op, change.Path, change.Value})
	}
	body, err := json.Marshal(steps)
	if err != nil {
		return nil, nil, fmt.Errorf("encoding a patch: %w", err)
	}
	kind, err := c.GroupVersionKindFor(object)
	// Asking for metadata alone spares both sides a copy of the spec.
	reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}}
	reply.SetGroupVersionKind(kind)
	return reply, client.RawPatch(types.JSONPatchType, body), err
}

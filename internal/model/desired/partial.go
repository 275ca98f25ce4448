package desired

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Partial is an object whose spec others complete: a default, a webhook, an administrator. Only
// the fields of the spec that Object sets are the operator's.
type Partial struct {
	Object *unstructured.Unstructured
	// Optional names the fields of the spec that are wholly the operator's, even when Object lacks them.
	Optional []string
	// Stamp, if set, is an annotation of Object. The spec is then written again only when that changes.
	Stamp string
	// Immutable means that another spec takes a new object.
	Immutable bool
	// Protection is a finalizer that would hold the old object for as long as its Pods run.
	Protection string
}

// NewPartial returns an object of a kind that has no Go type here.
func NewPartial(kind schema.GroupVersionKind, meta metav1.ObjectMeta, spec map[string]any) Partial {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(kind)
	object.SetName(meta.Name)
	object.SetNamespace(meta.Namespace)
	object.SetLabels(meta.Labels)
	object.SetAnnotations(meta.Annotations)
	object.SetOwnerReferences(meta.OwnerReferences)
	return Partial{Object: object}
}

// SpecOver returns the spec of a stored object with the operator's fields as they should be.
func (p Partial) SpecOver(have *unstructured.Unstructured) map[string]any {
	spec := map[string]any{}
	stored, _, _ := unstructured.NestedMap(have.Object, "spec")
	maps.Copy(spec, stored)
	if stamp := have.GetAnnotations()[p.Stamp]; p.Stamp != "" && (stamp == "" || stamp == p.Object.GetAnnotations()[p.Stamp]) {
		return spec
	}
	for _, field := range p.Optional {
		delete(spec, field)
	}
	ours, _, _ := unstructured.NestedMap(p.Object.Object, "spec")
	for field, value := range ours {
		if !covers(spec[field], value) {
			spec[field] = value
		}
	}
	return spec
}

// covers reports whether have says all that want does. It may have more fields, at any depth.
func covers(have, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := have.(map[string]any)
		for name, value := range want {
			ok = ok && covers(fields[name], value)
		}
		return ok
	case []any:
		items, ok := have.([]any)
		return ok && slices.EqualFunc(items, want, covers)
	}
	return have == want
}

// PassedOn returns the annotations that an object hands to a child. Those left out describe the
// object itself, and can hold its whole manifest or Serve config.
func PassedOn(annotations map[string]string) map[string]string {
	passed := merged(annotations)
	maps.DeleteFunc(passed, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(key, "raykeeper.io/")
	})
	return merged(passed)
}

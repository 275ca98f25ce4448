package desired

import (
	"maps"
	"slices"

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
	// Stamp, if set, names an annotation of Object. The spec is then written again only when its value changes.
	Stamp string
	// Immutable means that the spec cannot be updated, so a change replaces the object.
	Immutable bool
	// Protection names a finalizer to remove from a replaced object, which it would hold while its Pods run.
	Protection string
}

// NewPartial returns an object of a kind that has no Go type here.
func NewPartial(kind schema.GroupVersionKind, meta metav1.ObjectMeta, spec map[string]any) Partial {
	return Partial{Object: newUnstructured(kind, meta, spec)}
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

// covers reports whether have contains all of want. It may have more fields, at any depth.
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

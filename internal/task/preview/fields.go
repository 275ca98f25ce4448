package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// edit is a live object, and the same object after an apply.
type edit struct{ live, applied *unstructured.Unstructured }

// fields returns the paths at which the two differ.
func (e edit) fields() (paths []string) {
	blend(editable(e.live), editable(e.applied), "", func(path string) bool {
		paths = append(paths, path)
		return true
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}

// part returns the live object with only some of the fields changed.
func (e edit) part(take func(path string) bool) map[string]any {
	blended := blend(editable(e.live), editable(e.applied), "", take).(map[string]any)
	object := maps.Clone(e.live.Object)
	metadata := maps.Clone(object["metadata"].(map[string]any))
	for _, key := range editableMetadata {
		metadata[key] = blended["metadata"].(map[string]any)[key]
	}
	if !reflect.DeepEqual(object["spec"], blended["spec"]) {
		metadata["generation"] = e.live.GetGeneration() + 1
	}
	object["metadata"], object["spec"] = metadata, blended["spec"]
	return object
}

var editableMetadata = []string{"labels", "annotations", "finalizers", "ownerReferences"}

func editable(u *unstructured.Unstructured) map[string]any {
	metadata := map[string]any{}
	for _, key := range editableMetadata {
		if value, found, _ := unstructured.NestedFieldCopy(u.Object, "metadata", key); found {
			metadata[key] = value
		}
	}
	unstructured.RemoveNestedField(metadata, "annotations", corev1.LastAppliedConfigAnnotation)
	if reflect.DeepEqual(metadata["annotations"], map[string]any{}) {
		delete(metadata, "annotations")
	}
	return map[string]any{"metadata": metadata, "spec": u.Object["spec"]}
}

// blend returns a, with b's value wherever they differ and take agrees. Nil is an absent value.
func blend(a, b any, path string, take func(string) bool) any {
	if reflect.DeepEqual(a, b) {
		return a
	}
	switch left := a.(type) {
	case map[string]any:
		if right, ok := b.(map[string]any); ok {
			both := maps.Clone(left)
			maps.Copy(both, right)
			for key := range both {
				both[key] = blendField(left[key], right[key], childPath(path, key), take)
				if both[key] == nil {
					delete(both, key)
				}
			}
			return both
		}
	case []any:
		if right, ok := b.([]any); ok {
			if items, matched := blendNamed(left, right, path, take); matched {
				return items
			}
		}
	}
	if take(path) {
		return b
	}
	return a
}

// blendField looks into an object that only one side has, so that a cause is a single field.
func blendField(a, b any, path string, take func(string) bool) any {
	left, _ := a.(map[string]any)
	right, _ := b.(map[string]any)
	switch {
	case a == nil && len(right) > 0:
		left = map[string]any{}
	case b == nil && len(left) > 0:
		right = map[string]any{}
	default:
		return blend(a, b, path, take)
	}
	if fields := blend(left, right, path, take).(map[string]any); len(fields) > 0 {
		return fields
	}
	return nil
}

// blendNamed matches items by name, so that removing a group is one change. It does not match lists
// without names, or in another order.
func blendNamed(left, right []any, path string, take func(string) bool) (items []any, matched bool) {
	was, is := indexByName(left), indexByName(right)
	if was == nil || is == nil {
		return nil, false
	}
	last := -1
	for _, item := range right {
		if at, kept := was[nameOf(item)]; kept && at < last {
			return nil, false
		} else if kept {
			last = at
		}
	}
	items = []any{}
	for i, item := range right {
		var old any
		if at, kept := was[nameOf(item)]; kept {
			old = left[at]
		}
		item = blend(old, item, fmt.Sprintf("%s[%d]", path, i), take)
		if item != nil {
			items = append(items, item)
		}
	}
	for i, item := range left {
		if _, kept := is[nameOf(item)]; !kept && !take(fmt.Sprintf("%s[%d]", path, i)) {
			items = slices.Insert(items, min(i, len(items)), item)
		}
	}
	return items, true
}

// indexByName returns each name's index, or nil unless every item has a name of its own.
func indexByName(items []any) map[string]int {
	index := map[string]int{}
	for i, item := range items {
		index[nameOf(item)] = i
	}
	if _, unnamed := index[""]; unnamed || len(index) < len(items) {
		return nil
	}
	return index
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	group, _ := fields["groupName"].(string)
	return cmp.Or(name, group)
}

func childPath(path, key string) string {
	if strings.ContainsAny(key, "./") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

// decode goes through JSON, as the operator does.
func decode[T any](object map[string]any) (*T, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, json.Unmarshal(text, typed)
}

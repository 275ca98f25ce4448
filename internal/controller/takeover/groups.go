package takeover

import (
	"bytes"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// In KubeRay's CRDs, and older ones of ours, workerGroupSpecs is an atomic list. Once it is keyed by groupName, the API
// server takes the list's owner to own none of its groups, so a server-side apply that drops a group would leave
// that group running. This file gives the owner its groups back.

// GroupLists says where each kind has its worker groups.
var GroupLists = map[string][]string{
	"RayCluster": {"spec", "workerGroupSpecs"},
	"RayJob":     {"spec", "rayClusterSpec", "workerGroupSpecs"},
	"RayService": {"spec", "rayClusterConfig", "workerGroupSpecs"},
	"RayCronJob": {"spec", "jobTemplate", "rayClusterSpec", "workerGroupSpecs"},
}

// appliedWholeList reports whether a server-side apply set the list of groups while that was atomic. Only then is
// the list known to be its manifest's: after any other write, a group may be one that somebody added by hand.
func appliedWholeList(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil &&
		bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:workerGroupSpecs":{}`))
}

// TrimManagedFields strips a ray.io object of its managedFields for the cache, unless GroupOwners needs them.
func TrimManagedFields(object metav1.Object) metav1.Object {
	if !slices.ContainsFunc(object.GetManagedFields(), appliedWholeList) {
		object.SetManagedFields(nil)
	}
	return object
}

// ownersByGroup returns the object's managedFields, with each claim to the whole list of groups turned into claims
// to its groups. It returns nil if there is nothing to change.
func ownersByGroup(object *unstructured.Unstructured) ([]metav1.ManagedFieldsEntry, error) {
	manager, found, _ := unstructured.NestedString(object.Object, "spec", "managedBy")
	if found && !rayv1.ManagedHere(&manager) {
		return nil, nil
	}
	entries := object.GetManagedFields()
	owned := make([]*fieldpath.Set, len(entries))
	for i, entry := range entries {
		owned[i] = fieldpath.NewSet()
		if entry.FieldsV1 == nil {
			continue
		}
		if err := owned[i].FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, fmt.Errorf("reading the managedFields of %s: %w", entry.Manager, err)
		}
	}
	list, groups := unownedGroups(object, owned)
	if groups.Empty() || !slices.ContainsFunc(entries, appliedWholeList) {
		return nil, nil
	}
	for i, entry := range entries {
		if !appliedWholeList(entry) {
			continue
		}
		text, err := owned[i].Difference(fieldpath.NewSet(list)).Union(groups).ToJSON()
		if err != nil {
			return nil, fmt.Errorf("writing the managedFields of %s: %w", entry.Manager, err)
		}
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(text))
	}
	return entries, nil
}

// unownedGroups returns the path of the list, and the fields of those groups that are in nobody's set.
func unownedGroups(object *unstructured.Unstructured, owned []*fieldpath.Set) (fieldpath.Path, *fieldpath.Set) {
	steps := GroupLists[object.GetKind()]
	var list fieldpath.Path
	for _, step := range steps {
		list = append(list, fieldpath.FieldNameElement(step))
	}
	fields := fieldpath.NewSet()
	groups, _, _ := unstructured.NestedSlice(object.Object, steps...)
	for _, item := range groups {
		group, _ := item.(map[string]any)
		path := append(list.Copy(), fieldpath.KeyElementByFields("groupName", group["groupName"]))
		if slices.ContainsFunc(owned, func(set *fieldpath.Set) bool { return set.Has(path) }) {
			continue
		}
		fields.Insert(path)
		for name := range group {
			// Were the size the manifest's, an apply that leaves it to an autoscaler would reset it.
			if name != "replicas" && name != "scaleStrategy" {
				fields.Insert(append(path.Copy(), fieldpath.FieldNameElement(name)))
			}
		}
	}
	return list, fields
}

package preview

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/raykeeper/raykeeper/internal/controller/takeover"
)

// groupsLeftOver has a note for each worker group that outlives an apply of a manifest without it.
func groupsLeftOver(manifest, applied *unstructured.Unstructured) (notes []string) {
	written := groupNames(manifest)
	for _, name := range groupNames(applied) {
		if !slices.Contains(written, name) {
			notes = append(notes, fmt.Sprintf("worker group %q stays though the file leaves it out, "+
				"since this apply does not own it: remove it with kubectl edit", name))
		}
	}
	return notes
}

func groupNames(object *unstructured.Unstructured) (names []string) {
	groups, _, _ := unstructured.NestedSlice(object.Object, takeover.GroupLists[object.GetKind()]...)
	for _, item := range groups {
		names = append(names, nameOf(item))
	}
	return names
}

package manifest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// collect files a document, or an item of a List, by its kind. syntax is what the outliner found in it.
func (f *fileReader) collect(root *node, syntax Problems) {
	apiVersion, kind := root.child("apiVersion").text(), root.child("kind").text()
	group, version, _ := strings.Cut(apiVersion, "/")
	inRayGroup, isRayKind := group == rayv1.GroupVersion.Group, slices.Contains(Kinds(), kind)
	items := root.child("items")
	switch {
	case root.value == nil:
	case root.mapping() == nil:
		f.refuse(root.line, "is not a Kubernetes object; write a mapping with apiVersion and kind, and put --- between objects")
	case strings.HasSuffix(kind, "List") && (items.list() != nil || inRayGroup && items.value == nil):
		f.collectItems(items, apiVersion, strings.TrimSuffix(kind, "List"))
	case kind == "" || apiVersion == "":
		if !isKustomization(f.name) {
			f.refuse(root.line,
				"needs both apiVersion and kind, such as ray.io/v1 and RayCluster; check their spelling, and for a stray --- above")
		}
	case inRayGroup && isRayKind:
		o := &Object{File: f.name, Kind: kind, Version: version, root: root}
		err := o.admit(syntax)
		if err == nil {
			f.in.Objects = append(f.in.Objects, o)
			return
		}
		f.refuse(root.child("apiVersion").line, err.Error())
	case inRayGroup:
		f.refuse(root.child("kind").line, fmt.Sprintf("ray.io has no kind %q; %s", short(kind), choose(kind, Kinds())))
	case isRayKind && (version == "" || closest(group, []string{rayv1.GroupVersion.Group}) != ""):
		f.refuse(root.child("apiVersion").line, fmt.Sprintf("%q has no %s; did you mean ray.io/v1?", short(apiVersion), kind))
	default:
		f.in.Skipped++
	}
	f.addProblems(syntax)
}

// collectItems reads a list. itemKind is empty for a plain List, whose items name their own kinds.
func (f *fileReader) collectItems(items *node, apiVersion, itemKind string) {
	for i, value := range items.list() {
		item := newRoot(value, items.item(i).outline)
		// The API server leaves these out of the items of a list of one kind.
		if fields := item.mapping(); fields != nil && itemKind != "" && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"], fields["kind"] = apiVersion, itemKind
		}
		f.collect(item, nil)
	}
}

// isKustomization recognizes the one file among manifests that needs no apiVersion or kind.
func isKustomization(file string) bool {
	return strings.HasPrefix(strings.ToLower(filepath.Base(file)), "kustomization.")
}

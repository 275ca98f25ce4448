package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// node is one value of an object, with all that a message about it needs.
type node struct {
	// value is as unstructured objects hold it, and nil for a field that is absent.
	value any
	*outline
	// schema is empty for a value that the CRD does not describe.
	schema *spec.Schema
	parent *node
	path   *field.Path
}

func newRoot(value any, lines *outline) *node {
	return &node{value: value, outline: lines, schema: &spec.Schema{}}
}

func (n *node) mapping() map[string]any {
	fields, _ := n.value.(map[string]any)
	return fields
}

func (n *node) list() []any {
	items, _ := n.value.([]any)
	return items
}

func (n *node) text() string {
	text, _ := n.value.(string)
	return text
}

// child returns a field of a mapping. One that the file does not have is on the mapping's line.
func (n *node) child(key string) *node {
	child := newRoot(n.mapping()[key], cmp.Or(n.fields[key], &outline{line: n.line}))
	child.parent, child.path = n, n.path.Child(key)
	if property, known := n.schema.Properties[key]; known {
		child.schema = &property
	} else if values := n.schema.AdditionalProperties; values != nil && values.Schema != nil {
		child.schema, child.path = values.Schema, n.path.Key(key)
	}
	return child
}

// item returns an item of a list.
func (n *node) item(i int) *node {
	item := newRoot(nil, &outline{line: n.line})
	item.parent, item.path = n, n.path.Index(i)
	if i < len(n.list()) {
		item.value = n.list()[i]
	}
	if i < len(n.items) {
		item.outline = n.items[i]
	}
	if n.schema.Items != nil {
		item.schema = n.schema.Items.Schema
	}
	return item
}

// find follows a path such as a.b[0].c[x.y/z] as far as the file goes. It also returns the last key taken.
func (n *node) find(path string) (found *node, lastKey string) {
	for rest := "." + path; ; {
		if index, after, isItem := n.cutIndex(rest); isItem {
			n, rest = n.item(index), after
		} else if key, after, isField := n.cutKey(rest); isField {
			n, rest, lastKey = n.child(key), after, key
		} else {
			return n, lastKey
		}
	}
}

func (n *node) cutIndex(path string) (index int, rest string, found bool) {
	digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
	index, err := strconv.Atoi(digits)
	return index, rest, err == nil && index >= 0 && index < len(n.items)
}

// cutKey takes the longest key that fits, since keys may hold dots and brackets.
func (n *node) cutKey(path string) (key, rest string, found bool) {
	if path == "" {
		return "", "", false
	}
	for candidate := range n.fields {
		after, fits := strings.CutPrefix(path[1:], candidate)
		if fits && path[0] == '[' {
			after, fits = strings.CutPrefix(after, "]")
		}
		atBoundary := after == "" || after[0] == '.' || after[0] == '['
		if fits && atBoundary && len(candidate) >= len(key) {
			key, rest, found = candidate, after, true
		}
	}
	return key, rest, found
}

// pathText makes a path fit to quote: a slip such as {TOKEN=abc} makes a secret part of a key.
func pathText(path *field.Path) string {
	if path == nil {
		return ""
	}
	return fmt.Sprintf("%.300s", redact.Text(path.String()))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

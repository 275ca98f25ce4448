package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// walker prunes, defaults and checks an object by its schema, as the API server does under strict
// field validation. It knows the keywords that the CRDs use, and a test keeps that true. The API
// server's own packages would stay resident in the operator, which is the same binary.
type walker struct {
	object *Object
	// around holds the mappings that enclose the current value, outermost first.
	around []level
	// inStatus is set within status, which is dropped after the search for unknown fields.
	inStatus    bool
	badMetadata bool
}

type level struct {
	schema *schema
	path   *field.Path
}

func (w *walker) refuse(line int, path *field.Path, format string, args ...any) {
	if !w.inStatus {
		w.report(line, path, fmt.Sprintf(format, args...))
	}
}

func (w *walker) report(line int, path *field.Path, message string) {
	o, at := w.object, pathText(path)
	o.partial = true
	w.badMetadata = w.badMetadata || strings.HasPrefix(at, "metadata")
	o.Problems.add(Problem{File: o.File, Line: line, Severity: Error, Source: Schema, Object: o.String(), Field: at, Message: message})
}

func (w *walker) full() bool { return w.object.Problems.Count(Error) >= MaxProblems }

// value returns n as it would be stored, or nil if it has the wrong type.
func (w *walker) value(n *node, s *schema, path *field.Path) any {
	if s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields {
		return n.plain()
	}
	if !fits(n.value, s) {
		w.refuse(n.line, path, "%s", wrongType(n, s))
		return nil
	}
	value := n.value
	switch typed := value.(type) {
	case map[string]*node:
		value = w.mapping(n, s, path)
	case []*node:
		value = w.list(typed, s, path)
	}
	for _, complaint := range slices.Concat(outOfBounds(value, s), brokenRules(value, s)) {
		w.refuse(n.line, path, "%s", complaint)
		if s.XIntOrString {
			// Decoding the quantity would complain of it again.
			value = nil
		}
	}
	return value
}

func (w *walker) mapping(n *node, s *schema, path *field.Path) map[string]any {
	w.around = append(w.around, level{s, path})
	defer func() { w.around = w.around[:len(w.around)-1] }()

	fields, out, accounted := n.fields(), map[string]any{}, map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if w.full() {
			w.object.partial = true
			return out
		}
		if path == nil {
			w.inStatus = key == "status"
		}
		child, at := fields[key], path.Child(key)
		inner, known := s.Properties[key]
		if !known && s.AdditionalProperties != nil {
			inner, known, at = *s.AdditionalProperties.Schema, true, path.Key(key)
		}
		switch {
		case !known:
			advice, meant := w.advise(key)
			accounted[meant] = true
			w.report(child.line, path.Child(redact.Key(key)), "unknown field; "+advice)
		case child.value != nil:
			accounted[key] = true
			if value := w.value(child, &inner, at); value != nil {
				out[key] = value
			}
		case inner.Nullable:
			out[key] = nil
		}
	}
	w.inStatus = w.inStatus && path != nil
	for key, inner := range s.Properties {
		if _, set := out[key]; !set && inner.Default != nil {
			var value any
			if kjson.Unmarshal(inner.Default.Raw, &value) == nil {
				out[key] = w.value(nodeOf(value, n.line), &inner, path.Child(key))
			}
		}
	}
	for _, key := range s.Required {
		if _, set := out[key]; !set && !accounted[key] {
			w.refuse(n.child(key).line, path.Child(key), "is required; set it to %s", expected(new(s.Properties[key])))
		}
	}
	return out
}

func (w *walker) list(items []*node, s *schema, path *field.Path) []any {
	out, seen := make([]any, 0, len(items)), map[string]int{}
	for i, item := range items {
		if w.full() {
			w.object.partial = true
			break
		}
		value := w.value(item, s.Items.Schema, path.Index(i))
		out = append(out, value)
		if id := identity(value, s); id != "" {
			if line, taken := seen[id]; taken {
				w.refuseRepeat(item, s, path.Index(i), id, line)
			}
			seen[id] = item.line
		}
	}
	return out
}

// refuseRepeat names the key, if the list has just one, such as a worker group's groupName.
func (w *walker) refuseRepeat(item *node, list *schema, path *field.Path, id string, earlierLine int) {
	if len(list.XListMapKeys) != 1 {
		w.refuse(item.line, path, "repeats %s from line %d; keep one of them", short(id), earlierLine)
		return
	}
	key := list.XListMapKeys[0]
	w.refuse(item.child(key).line, path.Child(key), "repeats %s from line %d; give each its own %s, or keep one of them",
		short(id), earlierLine, key)
}

// identity returns what must be unique about an item of a list, or "" if nothing must.
func identity(item any, list *schema) string {
	if item == nil || list.XListType == nil || *list.XListType == "atomic" {
		return ""
	}
	if fields, isMapping := item.(map[string]any); isMapping && *list.XListType == "map" {
		keys := map[string]any{}
		for _, key := range list.XListMapKeys {
			keys[key] = fields[key]
		}
		item = keys
	}
	text, _ := json.Marshal(item)
	return string(text)
}

func fits(value any, s *schema) bool {
	switch value.(type) {
	case string:
		return s.Type == "string" || s.XIntOrString
	case int64:
		return s.Type == "integer" || s.Type == "number" || s.XIntOrString
	case float64:
		return s.Type == "number"
	case bool:
		return s.Type == "boolean"
	case []*node:
		return s.Type == "array"
	case map[string]*node:
		return s.Type == "object"
	}
	return false
}

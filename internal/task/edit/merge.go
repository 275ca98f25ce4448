package edit

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Conflict is a field that both the editor and somebody else have changed, to different values.
type Conflict struct {
	Field string
	// Mine and Theirs are YAML, or empty for a field that was removed.
	Mine, Theirs string
}

// merger carries the changes from base to mine over to theirs. Where both have changed a field, mine stands.
type merger struct{ conflicts []Conflict }

// merge takes decoded JSON, with nil for a field that is absent.
func (m *merger) merge(path string, base, mine, theirs any) any {
	switch {
	case reflect.DeepEqual(base, mine), reflect.DeepEqual(mine, theirs):
		return theirs
	case reflect.DeepEqual(base, theirs):
		return mine
	}
	myFields, mineIsMap := mine.(map[string]any)
	if theirFields, theirsIsMap := theirs.(map[string]any); mineIsMap && theirsIsMap {
		baseFields, _ := base.(map[string]any)
		return m.mergeFields(baseFields, myFields, theirFields, func(key string) string { return strings.TrimPrefix(path+"."+key, ".") })
	}
	if merged, ok := m.mergeItems(path, base, mine, theirs); ok {
		return merged
	}
	m.conflicts = append(m.conflicts, Conflict{path, asYAML(mine), asYAML(theirs)})
	return mine
}

func (m *merger) mergeFields(base, mine, theirs map[string]any, pathOf func(key string) string) map[string]any {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(mine)), maps.Keys(theirs))
	slices.Sort(keys)
	merged := map[string]any{}
	for _, key := range slices.Compact(keys) {
		if value := m.merge(pathOf(key), base[key], mine[key], theirs[key]); value != nil {
			merged[key] = value
		}
	}
	return merged
}

// mergeItems merges lists whose items have names, such as groups and containers. So an autoscaler's change of replicas
// does not stand against an edit of the image. The result has my order, and then their new items.
func (m *merger) mergeItems(path string, base, mine, theirs any) (_ []any, ok bool) {
	baseItems, _, _ := byName(base)
	myItems, myOrder, mineNamed := byName(mine)
	theirItems, theirOrder, theirsNamed := byName(theirs)
	if !mineNamed || !theirsNamed {
		return nil, false
	}
	items := m.mergeFields(baseItems, myItems, theirItems, func(name string) string { return fmt.Sprintf("%s[%s]", path, name) })
	merged := []any{}
	for _, name := range slices.Concat(myOrder, theirOrder) {
		if item, left := items[name]; left {
			merged = append(merged, item)
			delete(items, name)
		}
	}
	return merged, true
}

// byName reports whether a value is a list in which each item has a name of its own.
func byName(value any) (items map[string]any, order []string, named bool) {
	list, isList := value.([]any)
	items = map[string]any{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		name, _ := fields["groupName"].(string)
		if name == "" {
			name, _ = fields["name"].(string)
		}
		if name == "" || items[name] != nil {
			return nil, nil, false
		}
		items[name], order = item, append(order, name)
	}
	return items, order, isList
}

func asYAML(value any) string {
	if value == nil {
		return ""
	}
	text, _ := yaml.Marshal(value) // It was decoded from JSON.
	return strings.TrimSuffix(string(text), "\n")
}

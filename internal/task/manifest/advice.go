package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// retired are the fields of early KubeRay releases, by a field that still stands beside them.
var retired = []struct{ key, beside, advice string }{
	{"runtimeEnv", "runtimeEnvYAML", "it was replaced by runtimeEnvYAML: decode the base64, and give the text there"},
	{"serveConfig", "serveConfigV2", "it was replaced by serveConfigV2: give the text of a Serve config there"},
	{"replicas", "enableIngress", "a cluster has exactly one head: remove it"},
}

// advise says what to do about an unknown key of the innermost mapping, and which of that
// mapping's fields was meant, if any.
func (w *walker) advise(key string) (advice, meant string) {
	here := w.around[len(w.around)-1]
	names := slices.Sorted(maps.Keys(here.schema.Properties))
	for _, old := range retired {
		if key == old.key && slices.Contains(names, old.beside) {
			return old.advice, ""
		}
	}
	if key == "creationTimestamp" {
		return "remove it", ""
	}
	near := closest(key, names)
	if near == "" || distance(fold(key), fold(near)) > 1 {
		if home := w.home(key); home != "" {
			return fmt.Sprintf("did you mean %s? Move it there", home), ""
		}
	}
	if near != "" {
		return fmt.Sprintf("did you mean %q?", near), near
	}
	const mostListed = 8
	if len(names) <= mostListed {
		return "remove it, or use one of " + strings.Join(names, ", "), ""
	}
	return "remove it, or check its spelling and indentation", ""
}

// home returns the path of the nearest field of this name at another level, or "".
func (w *walker) home(key string) string {
	const farthest = 4
	for steps := 1; steps <= farthest; steps++ {
		for up := min(steps, len(w.around)-1); up >= 0; up-- {
			from := w.around[len(w.around)-1-up]
			// A step up and a long way down again finds only coincidences.
			if down := steps - up; up == 0 || down <= 1 {
				if rest := below(from.schema, key, down); rest != "" {
					return strings.TrimPrefix(pathText(from.path)+rest, ".")
				}
			}
		}
	}
	return ""
}

// below returns the path to a field that is exactly so many mappings below s, or "".
func below(s *schema, key string, depth int) string {
	if depth == 0 {
		if _, found := s.Properties[key]; found {
			return "." + key
		}
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		inner, step := s.Properties[name], "."+name
		if inner.Items != nil {
			inner, step = *inner.Items.Schema, step+"[]"
		}
		if rest := below(&inner, key, depth-1); rest != "" && name != "status" {
			return step + rest
		}
	}
	return ""
}

func choose(given string, allowed []string) string {
	if near := closest(given, allowed); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "use one of " + strings.Join(allowed, ", ")
}

// closest returns the name that given is a likely slip for, or "".
func closest(given string, names []string) (best string) {
	given = fold(short(given))
	least := min(len(given)/4, 3) + 1
	if len(given) == 3 {
		least++
	}
	for _, name := range names {
		if d := distance(given, fold(name)); d < least {
			best, least = name, d
		}
	}
	// rayClusterSpec and rayClusterConfig, or serveConfig and serveConfigV2, differ only in their ends.
	const stem = 10
	for _, name := range names {
		if best == "" && len(given) >= stem && strings.HasPrefix(fold(name), given[:max(stem, len(given)-6)]) {
			best = name
		}
	}
	return best
}

// fold hides the difference between minReplicas, min_replicas and min-replicas.
func fold(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			change := last[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, last, row = last, row, before
	}
	return last[len(b)]
}

func expected(s *schema) string {
	switch {
	case len(s.Enum) > 0:
		return "one of " + strings.Join(choices(s), ", ")
	case s.XIntOrString:
		return "a whole number or a string"
	case s.Type == "object" && len(s.Required) > 0:
		return "a mapping with " + strings.Join(s.Required, " and ")
	}
	return map[string]string{
		"object": "a mapping", "array": "a list", "string": "a string",
		"integer": "a whole number", "number": "a number", "boolean": "true or false",
	}[s.Type]
}

// wrongType shows no string, which could be a password.
func wrongType(n *node, s *schema) string {
	is, fix := "empty", "fill it in or remove it"
	switch n.value.(type) {
	case map[string]*node:
		is, fix = "a mapping", "check the indentation"
		switch s.Type {
		case "array":
			fix = `start each item with "- "`
		case "string":
			fix = "put it in quotes, or a | after the key to make a block of text"
		}
	case []*node:
		is, fix = "a list", "give one value"
		if s.Type == "object" {
			fix = `write key: value lines, without "- "`
		}
	case string:
		is, fix = "a string", "change the value"
		if scalar, fault := yamlDocument(short(n.written), 1); fault == nil && scalar != nil && len(scalar.Content) == 0 && scalar.Alias == nil &&
			fits(new(converter).convert(scalar, nil).value, s) {
			fix = "remove the quotes"
		}
	case bool:
		is, fix = "read as a boolean", "change the value"
	case int64, float64:
		is, fix = "a number", "change the value"
	}
	switch {
	case n.written == "" || n.value == nil:
	case s.Type == "string" || s.XIntOrString:
		fix = "put it in quotes"
	case s.Type == "array":
		fix = "put it in [brackets]"
	case s.Type == "object":
		fix = "write key: value lines under it, with a space after each colon"
	}
	return fmt.Sprintf("is %s, but must be %s; %s", is, expected(s), fix)
}

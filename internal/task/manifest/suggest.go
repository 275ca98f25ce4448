package manifest

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/raykeeper/raykeeper/internal/text/spelling"
)

// retired lists the fields of early KubeRay releases. A field that still exists identifies the mapping.
var retired = []struct{ key, beside, advice string }{
	{"runtimeEnv", "runtimeEnvYAML", "it was replaced by runtimeEnvYAML: decode the base64, and give the text there"},
	{"serveConfig", "serveConfigV2", "it was replaced by serveConfigV2: give the text of a Serve config there"},
	{"replicas", "enableIngress", "a cluster has exactly one head: remove it"},
}

// adviseOnUnknown says what to do about an unknown key, and which of the mapping's fields was meant, if any.
func adviseOnUnknown(mapping *node, key string) (advice, meant string) {
	names := sortedKeys(mapping.schema.Properties)
	for _, old := range retired {
		if key == old.key && slices.Contains(names, old.beside) {
			return old.advice, ""
		}
	}
	if key == "creationTimestamp" || len(names) == 0 {
		return "remove it", ""
	}
	near := closest(key, names)
	if near == "" || spelling.Distance(spelling.Fold(short(key)), spelling.Fold(near)) > 1 {
		if path := nearbyField(mapping, key); path != "" {
			return fmt.Sprintf("did you mean %s? Move it there", path), ""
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

// nearbyField returns the path of the nearest field of this name at another level, or "".
func nearbyField(mapping *node, key string) string {
	var enclosing []*node
	for n := mapping; n != nil; n = n.parent {
		if n.schema.Items == nil {
			enclosing = append(enclosing, n)
		}
	}
	const farthest = 4
	for steps := 1; steps <= farthest; steps++ {
		for up := min(steps, len(enclosing)-1); up >= 0; up-- {
			down := steps - up
			// Going up and then a long way down again finds only coincidences.
			if up > 0 && down > 1 {
				continue
			}
			if rest := fieldBelow(enclosing[up].schema, key, down); rest != "" {
				return strings.TrimPrefix(pathText(enclosing[up].path)+rest, ".")
			}
		}
	}
	return ""
}

// fieldBelow returns the path to a field that is exactly depth mappings below the schema, or "".
func fieldBelow(schema *spec.Schema, key string, depth int) string {
	if depth == 0 {
		if _, found := schema.Properties[key]; found {
			return "." + key
		}
		return ""
	}
	for _, name := range sortedKeys(schema.Properties) {
		inner, step := schema.Properties[name], "."+name
		if inner.Items != nil {
			inner, step = *inner.Items.Schema, step+"[]"
		}
		if rest := fieldBelow(&inner, key, depth-1); rest != "" && name != "status" {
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

// closest returns the name that given is most likely a typo of, or "".
func closest(given string, names []string) string {
	given = spelling.Fold(short(given))
	best := spelling.Closest(given, names)
	// rayClusterSpec and rayClusterConfig, or serveConfig and serveConfigV2, differ only in their ends.
	const stem = 10
	for _, name := range names {
		if best == "" && len(given) >= stem && strings.HasPrefix(spelling.Fold(name), given[:max(stem, len(given)-6)]) {
			best = name
		}
	}
	return best
}

package redact

import (
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// keptKeys are the keys of a runtime env or Serve config whose values a bug report needs.
var keptKeys = []string{
	"name", "route_prefix", "import_path", "entrypoint", "submission_id",
	"proxy_location", "num_replicas", "host", "log_level", "accelerator_type",
}

// document keeps the shape of a runtime env or Serve config, and only such values as cannot be secret.
func (s *Secrets) document(text string) string {
	if strings.TrimSpace(text) == "" {
		return text
	}
	var root yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(text), &root); err != nil || len(root.Content) == 0 || root.Content[0].Kind != yamlv3.MappingNode {
		// A parser's complaint may quote any part.
		s.remember(text, false)
		s.script(text)
		for line := range strings.Lines(text) {
			if name, value, found := strings.Cut(line, ": "); found {
				s.remember(strings.Trim(value, " \r\n\"',{}[]"), hint.MatchString(name))
			}
		}
		return Removed
	}
	s.node(&root, "", false)
	var out strings.Builder
	encoder := yamlv3.NewEncoder(&out)
	encoder.SetIndent(2)
	if encoder.Encode(&root) != nil || encoder.Close() != nil {
		return Removed
	}
	return out.String()
}

// node edits a part of a document. Below a key whose content is the user's own, nothing is kept.
func (s *Secrets) node(n *yamlv3.Node, key string, private bool) {
	s.script(n.HeadComment + "\n" + n.LineComment + "\n" + n.FootComment)
	n.HeadComment, n.LineComment, n.FootComment = "", "", ""
	switch n.Kind {
	case yamlv3.MappingNode:
		for i := 0; i+1 < len(n.Content); i += 2 {
			name := n.Content[i]
			name.HeadComment, name.LineComment, name.FootComment = "", "", ""
			if name.Kind != yamlv3.ScalarNode || strings.ContainsAny(name.Value, "=: ") {
				// A typo such as {TOKEN=abc} makes a value part of the key.
				s.node(name, key, true)
			}
			own := slices.Contains([]string{"env_vars", "user_config", "args", "metadata"}, name.Value) || secretName(name.Value)
			s.node(n.Content[i+1], name.Value, private || own)
		}
	case yamlv3.ScalarNode:
		isPackage := (key == "pip" || key == "packages" || key == "uv") && requirement.MatchString(n.Value)
		switch {
		case n.Tag == "!!null" || n.Tag == "!!bool" || (!private && (n.Tag == "!!int" || n.Tag == "!!float")):
		case !private && (slices.Contains(keptKeys, key) || isPackage):
			n.Value = s.command(n.Value)
		default:
			n.Value, n.Tag, n.Style = s.take(key, n.Value), "!!str", 0
		}
	default:
		// An alias has no content, so none is followed.
		for _, child := range n.Content {
			s.node(child, key, private)
		}
	}
}

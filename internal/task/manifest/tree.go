package manifest

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// node is a value of a document, with its aliases and merge keys expanded.
type node struct {
	// line is that of the value's key, if it has one.
	line int
	// value is nil, a bool, an int64, a float64, a string, a []*node or a map[string]*node.
	value any
	// written is a scalar's text.
	written string
}

func (n *node) fields() map[string]*node {
	fields, _ := n.value.(map[string]*node)
	return fields
}

// child returns an empty node for a field that is absent.
func (n *node) child(key string) *node {
	if child := n.fields()[key]; child != nil {
		return child
	}
	return &node{line: n.line}
}

func (n *node) text() string {
	text, _ := n.value.(string)
	return text
}

// plain returns the value as unstructured objects hold it.
func (n *node) plain() any {
	switch value := n.value.(type) {
	case map[string]*node:
		fields := make(map[string]any, len(value))
		for key, child := range value {
			fields[key] = child.plain()
		}
		return fields
	case []*node:
		items := make([]any, len(value))
		for i, child := range value {
			items[i] = child.plain()
		}
		return items
	}
	return n.value
}

// find follows a path such as .a.b[0].c[x.y/z] as far as the document goes.
func (n *node) find(path string) *node {
	if items, isList := n.value.([]*node); isList {
		index, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(items) {
			return items[i].find(rest)
		}
	}
	// Keys may hold dots and brackets, so the longest one that fits is taken.
	for end := len(path); end > 1; end-- {
		if end < len(path) && path[end] != '.' && path[end] != '[' {
			continue
		}
		key := path[1:end]
		if path[0] == '[' {
			key = strings.TrimSuffix(key, "]")
		}
		if child := n.fields()[key]; child != nil {
			return child.find(path[end:])
		}
	}
	return n
}

// converter gives YAML the meaning that kubectl's parser gives it.
type converter struct{ problems Problems }

func (c *converter) report(severity Severity, line int, path *field.Path, format string, args ...any) {
	if c.problems.Count(severity) >= MaxProblems {
		return
	}
	c.problems.add(Problem{Line: line, Severity: severity, Source: Syntax, Field: pathText(path), Message: fmt.Sprintf(format, args...)})
}

func pathText(path *field.Path) string {
	if path == nil {
		return ""
	}
	return fmt.Sprintf("%.300s", redact.Text(path.String()))
}

func (c *converter) convert(from *yaml.Node, path *field.Path) *node {
	to := &node{line: from.Line}
	if from.Kind == yaml.AliasNode {
		from = from.Alias
	}
	switch from.Kind {
	case yaml.MappingNode:
		to.value = c.mapping(from, path)
	case yaml.SequenceNode:
		items := make([]*node, len(from.Content))
		for i, item := range from.Content {
			items[i] = c.convert(item, path.Index(i))
		}
		to.value = items
	default:
		to.value, to.written = c.scalar(from, path), from.Value
	}
	return to
}

func (c *converter) mapping(from *yaml.Node, path *field.Path) map[string]*node {
	fields, own := map[string]*node{}, map[string]int{}
	for i := 0; i+1 < len(from.Content); i += 2 {
		keyNode, value := from.Content[i], from.Content[i+1]
		if keyNode.Tag == "!!merge" {
			for key, merged := range c.merged(value, path) {
				if line, set := own[key]; set {
					c.report(Warning, line, path.Child(redact.Key(key)), "kubectl lets the << on line %d override this; move the << above it", keyNode.Line)
				}
				fields[key] = merged
			}
			continue
		}
		key, ok := c.key(keyNode, path)
		if !ok {
			continue
		}
		if line, set := own[key]; set {
			c.report(Error, keyNode.Line, path.Child(redact.Key(key)), "is also set on line %d, and that value would be lost; keep one of them", line)
		}
		own[key], fields[key] = keyNode.Line, c.convert(value, path.Child(redact.Key(key)))
		fields[key].line = keyNode.Line
	}
	return fields
}

func (c *converter) key(from *yaml.Node, path *field.Path) (key string, ok bool) {
	switch n := c.convert(from, path); n.value.(type) {
	case string:
		return n.text(), true
	case bool, int64, float64:
		key = fmt.Sprint(n.value)
		if key != n.written {
			c.report(Warning, n.line, path.Child(key), "kubectl reads the key %s as %s; put it in quotes", short(n.written), key)
		}
		return key, true
	}
	c.report(Error, from.Line, path, "has a key that is not text; put it in quotes, or if this is a template, render it first")
	return "", false
}

// merged returns the fields that a << brings. Of several mappings, the first wins.
func (c *converter) merged(from *yaml.Node, path *field.Path) map[string]*node {
	sources, fields := []*yaml.Node{from}, map[string]*node{}
	if from.Kind == yaml.SequenceNode {
		sources = from.Content
	}
	for _, source := range sources {
		merged := c.convert(source, path).fields()
		if merged == nil {
			c.report(Error, source.Line, path, "<< merges only mappings; give it the alias of one, or a list of such aliases")
		}
		for key, value := range merged {
			if fields[key] == nil {
				fields[key] = value
			}
		}
	}
	return fields
}

func (c *converter) scalar(from *yaml.Node, path *field.Path) any {
	if strings.Contains(from.Value, "\ufffd") {
		c.report(Warning, from.Line, path, "holds bytes that are not UTF-8, which kubectl replaces; save the file as UTF-8")
	}
	if from.Style == 0 || from.Tag == "!!bool" {
		// kubectl reads YAML 1.1, which has more booleans.
		switch from.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false
		}
	}
	if tag := from.ShortTag(); tag == "!!str" || tag == "!!timestamp" {
		return from.Value
	}
	var value any
	if err := from.Decode(&value); err != nil {
		c.report(Error, from.Line, path, "does not fit its tag; remove the tag, or quote a value that starts with !")
		return from.Value
	}
	switch number := value.(type) {
	case int:
		return int64(number)
	case uint64:
		return float64(number)
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			c.report(Error, from.Line, path, "%s is a number that JSON cannot hold; give a finite one, or put it in quotes", from.Value)
			return from.Value
		}
		// On its way through JSON, 2.0 becomes 2.
		if number == math.Trunc(number) && math.Abs(number) < 1<<63 {
			return int64(number)
		}
	}
	return value
}

// nodeOf is the reverse of node.plain.
func nodeOf(value any, line int) *node {
	switch typed := value.(type) {
	case map[string]any:
		fields := map[string]*node{}
		for key, child := range typed {
			fields[key] = nodeOf(child, line)
		}
		value = fields
	case []any:
		items := []*node{}
		for _, child := range typed {
			items = append(items, nodeOf(child, line))
		}
		value = items
	}
	return &node{line: line, value: value}
}

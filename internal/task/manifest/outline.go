package manifest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// outline holds the lines of a value and of everything in it, which kubectl's parser does not keep.
type outline struct {
	// line is that of the value's key, if it has one.
	line   int
	fields map[string]*outline
	items  []*outline
}

// outliner builds a document's outline, and reports what kubectl would refuse or silently misread.
type outliner struct{ problems Problems }

func (o *outliner) report(severity Severity, line int, path *field.Path, format string, args ...any) {
	if o.problems.full(severity) {
		return
	}
	message := fmt.Sprintf(format, args...)
	o.problems.add(Problem{Line: line, Severity: severity, Source: Syntax, Field: pathText(path), Message: message})
}

func (o *outliner) value(node *yaml.Node, path *field.Path) *outline {
	result := &outline{line: node.Line}
	node = cmp.Or(node.Alias, node)
	switch node.Kind {
	case yaml.MappingNode:
		result.fields = o.mapping(node, path)
	case yaml.SequenceNode:
		for i, item := range node.Content {
			result.items = append(result.items, o.value(item, path.Index(i)))
		}
	default:
		o.checkScalar(node, path)
	}
	return result
}

func (o *outliner) mapping(node *yaml.Node, path *field.Path) map[string]*outline {
	fields := map[string]*outline{}
	ownLines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		keyNode, value := pair[0], pair[1]
		if keyNode.Tag == "!!merge" {
			merged := o.merged(value, path)
			for _, key := range sortedKeys(merged) {
				if line, set := ownLines[key]; set {
					o.report(Warning, line, path.Child(redact.Key(key)),
						"kubectl lets the << on line %d override this; move the << above it", keyNode.Line)
				}
				fields[key] = merged[key]
			}
			continue
		}
		key, isText := o.key(keyNode, path)
		if !isText {
			o.report(Error, keyNode.Line, path, "has a key that is not text; put it in quotes, or if this is a template, render it first")
			continue
		}
		keyPath := path.Child(redact.Key(key))
		if line, set := ownLines[key]; set {
			o.report(Error, keyNode.Line, keyPath, "is also set on line %d, and that value would be lost; keep one of them", line)
		}
		ownLines[key] = keyNode.Line
		fields[key] = o.value(value, keyPath)
		fields[key].line = keyNode.Line
	}
	return fields
}

// oldBooleans are text in YAML 1.2, but booleans in the YAML 1.1 that kubectl reads.
var oldBooleans = []string{"y", "yes", "on", "n", "no", "off"}

// key returns a key as kubectl reads it.
func (o *outliner) key(node *yaml.Node, path *field.Path) (key string, isText bool) {
	line := node.Line
	node = cmp.Or(node.Alias, node)
	if node.Kind != yaml.ScalarNode {
		return "", false
	}
	o.checkScalar(node, path)
	plainText := node.ShortTag() == "!!str" && !slices.Contains(oldBooleans, strings.ToLower(node.Value))
	if node.Style != 0 || plainText {
		return node.Value, true
	}
	parsed, _ := readAsKubectl(node.Value + ": 0")
	mapping, _ := parsed.(map[string]any)
	for key := range mapping {
		if key != node.Value {
			o.report(Warning, line, path.Child(key), "kubectl reads the key %s as %s; put it in quotes", short(node.Value), key)
		}
		return key, true
	}
	return "", false
}

// merged returns the fields that a << brings. Of several mappings, the first wins.
func (o *outliner) merged(node *yaml.Node, path *field.Path) map[string]*outline {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	fields := map[string]*outline{}
	for _, source := range sources {
		merged := o.value(source, path).fields
		if merged == nil {
			o.report(Error, source.Line, path, "<< merges only mappings; give it the alias of one, or a list of such aliases")
		}
		for key, value := range merged {
			fields[key] = cmp.Or(fields[key], value)
		}
	}
	return fields
}

func (o *outliner) checkScalar(node *yaml.Node, path *field.Path) {
	if strings.Contains(node.Value, "\ufffd") {
		o.report(Warning, node.Line, path, "holds bytes that are not UTF-8, which kubectl replaces; save the file as UTF-8")
	}
	tag := node.ShortTag()
	if tag == "!!str" || tag == "!!bool" && slices.Contains(oldBooleans, strings.ToLower(node.Value)) {
		return
	}
	var value any
	if err := node.Decode(&value); err != nil {
		o.report(Error, node.Line, path, "does not fit its tag; remove the tag, or quote a value that starts with !")
	}
	if number, _ := value.(float64); math.IsInf(number, 0) || math.IsNaN(number) {
		o.report(Error, node.Line, path, "%s is a number that JSON cannot hold; give a finite one, or put it in quotes", node.Value)
	}
}

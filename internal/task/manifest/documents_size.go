package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// checkSize refuses a document that its aliases make too large, without expanding them. It takes the
// document's size from the room that is left in the file.
func checkSize(tree *yaml.Node, room *int) *syntaxError {
	size, failure := anchorSizes{}.measure(tree, 0)
	*room -= size.bytes
	if failure == nil && *room < 0 {
		return pastLimit(tree.Line, "the file is larger than the limit of %d MiB, counting what its aliases stand for; split it",
			MaxFileBytes>>20)
	}
	return failure
}

type extent struct{ bytes, depth int }

type anchorSizes map[*yaml.Node]extent

func (anchors anchorSizes) measure(node *yaml.Node, level int) (extent, *syntaxError) {
	if node.Kind == yaml.AliasNode {
		// An anchor is unmeasured only while the walk is inside it.
		size, measured := anchors[node.Alias]
		if !measured || level+size.depth > MaxDepth {
			return size, tooDeep(node.Line)
		}
		return size, nil
	}
	if level > MaxDepth {
		return extent{}, tooDeep(node.Line)
	}
	// JSON spends about three bytes on the quotes and the comma of each value.
	size := extent{bytes: len(node.Value) + 3}
	for _, child := range node.Content {
		inner, failure := anchors.measure(child, level+1)
		if failure != nil {
			return size, failure
		}
		size.bytes += inner.bytes
		size.depth = max(size.depth, inner.depth+1)
		if size.bytes > MaxDocumentBytes {
			return size, tooLarge(child.Line)
		}
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size, nil
}

func tooLarge(line int) *syntaxError {
	return pastLimit(line, "this document is larger than the limit of %d MiB, counting what its aliases stand for; "+
		"split a List into documents, or move the bulk into the image", MaxDocumentBytes>>20)
}

func tooDeep(line int) *syntaxError {
	return pastLimit(line, "is nested deeper than the limit of %d levels, or holds an alias of itself; flatten it", MaxDepth)
}

func pastLimit(line int, format string, limit int) *syntaxError {
	return &syntaxError{line: line, message: fmt.Sprintf(format, limit), endsFile: true}
}

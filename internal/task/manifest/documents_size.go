package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// measure refuses a document that its aliases make too large, without expanding them, and takes
// its size from the room that is left in the file.
func measure(document *yaml.Node, room *int) *fault {
	type extent struct{ bytes, depth int }
	anchors := map[*yaml.Node]extent{}
	var walk func(node *yaml.Node, level int) (extent, *fault)
	walk = func(node *yaml.Node, level int) (extent, *fault) {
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
			inner, fault := walk(child, level+1)
			if fault != nil {
				return size, fault
			}
			size = (extent{size.bytes + inner.bytes, max(size.depth, inner.depth+1)})
			if size.bytes > MaxDocumentBytes {
				return size, tooLarge(child.Line)
			}
		}
		if node.Anchor != "" {
			anchors[node] = size
		}
		return size, nil
	}
	size, refused := walk(document, 0)
	*room -= size.bytes
	if refused == nil && *room < 0 {
		return &fault{document.Line, fmt.Sprintf("the file is larger than the limit of %d MiB, counting what its aliases stand for; split it", MaxFileBytes>>20), true}
	}
	return refused
}

func tooLarge(line int) *fault {
	return &fault{line, fmt.Sprintf("this document is larger than the limit of %d MiB, counting what its aliases stand for; "+
		"split a List into documents, or move the bulk into the image", MaxDocumentBytes>>20), true}
}

func tooDeep(line int) *fault {
	return &fault{line, fmt.Sprintf("is nested deeper than the limit of %d levels, or holds an alias of itself; flatten it", MaxDepth), true}
}

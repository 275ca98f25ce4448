package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// fits refuses a document that its aliases make too large, without expanding them. It takes the
// document's size from the room that is left in the file.
func (f *fileReader) fits(tree *yaml.Node) bool {
	f.room -= f.measure(tree, 0, map[*yaml.Node]extent{}).bytes
	if f.room < 0 {
		f.stop(tree.Line, "the file is larger than the limit of %d MiB, counting what its aliases stand for; split it", MaxFileBytes>>20)
	}
	return !f.stopped
}

type extent struct{ bytes, depth int }

func (f *fileReader) measure(node *yaml.Node, level int, anchors map[*yaml.Node]extent) extent {
	// An anchor is unmeasured only while the walk is inside it.
	size, measured := anchors[node.Alias]
	if node.Alias != nil && !measured || level+size.depth > MaxDepth {
		f.tooDeep(node.Line)
	}
	if measured || f.stopped {
		return size
	}
	// JSON spends about three bytes on the quotes and the comma of each value.
	size.bytes = len(node.Value) + 3
	for _, child := range node.Content {
		inner := f.measure(child, level+1, anchors)
		size.bytes += inner.bytes
		size.depth = max(size.depth, inner.depth+1)
		if size.bytes > MaxDocumentBytes {
			f.tooLarge(child.Line)
		}
		if f.stopped {
			break
		}
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}

func (f *fileReader) tooLarge(line int) {
	f.stop(line, "this document is larger than the limit of %d MiB, counting what its aliases stand for; "+
		"split a List into documents, or move the bulk into the image", MaxDocumentBytes>>20)
}

func (f *fileReader) tooDeep(line int) {
	f.stop(line, "is nested deeper than the limit of %d levels, or holds an alias of itself; flatten it", MaxDepth)
}

// stop reports the first limit that the file passes.
func (f *fileReader) stop(line int, format string, limit int) {
	if !f.stopped {
		f.refuse(line, fmt.Sprintf(format, limit))
	}
	f.stopped = true
}

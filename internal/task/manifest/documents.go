package manifest

import (
	"errors"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/yaml"
)

// syntaxError says why a document cannot be read.
type syntaxError struct {
	line    int
	message string
	// endsFile is set when the rest of the file is not read either.
	endsFile bool
}

// document is the text between two separators. JSON is read as the YAML that it also is.
type document struct {
	text      string
	firstLine int
}

// split cuts text before each line that starts with ---. kubectl cuts before it parses too, so an
// anchor serves only its own document.
func split(text string) iter.Seq[document] {
	return func(yield func(document) bool) {
		for line := 1; text != ""; {
			end := len(text)
			if at := strings.Index(text, "\n---"); at >= 0 {
				end = at + 1
			}
			if !yield(document{text[:end], line}) {
				return
			}
			line += strings.Count(text[:end], "\n")
			text = text[end:]
		}
	}
}

// read returns the document's value, or nil if it is empty or has errors that keep kubectl from reading it.
// It takes the document's size from the room that is left in the file.
func (d document) read(room *int) (*node, Problems, *syntaxError) {
	if len(d.text) > MaxDocumentBytes {
		return nil, nil, tooLarge(d.firstLine)
	}
	if failure := d.cutSeparator(); failure != nil {
		return nil, nil, failure
	}
	tree, failure := d.parse()
	if tree == nil {
		return nil, nil, failure
	}
	if failure := checkSize(tree, room); failure != nil {
		return nil, nil, failure
	}
	var outliner outliner
	lines := outliner.value(tree, nil)
	value, err := readAsKubectl(d.text)
	switch {
	case err == nil:
		return newRoot(value, lines), outliner.problems, nil
	case outliner.problems.Count(Error) > 0:
		return nil, outliner.problems, nil
	case strings.Contains(err.Error(), "excessive aliasing"):
		return nil, nil, &syntaxError{line: tree.Line, message: "has more aliases than kubectl allows; write some of them out"}
	}
	// The error is left out, since it may quote any value.
	return nil, nil, &syntaxError{line: tree.Line, message: "kubectl cannot turn this document into JSON; remove its tags (!)"}
}

// readAsKubectl gives YAML the meaning that kubectl gives it, in the types of unstructured objects.
func readAsKubectl(text string) (value any, err error) {
	asJSON, err := kyaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	err = kjson.Unmarshal(asJSON, &value)
	return value, err
}

func (d *document) cutSeparator() *syntaxError {
	after, separated := strings.CutPrefix(d.text, "---")
	if !separated {
		return nil
	}
	restOfLine, text, _ := strings.Cut(after, "\n")
	restOfLine = strings.TrimSpace(restOfLine)
	if restOfLine != "" && restOfLine[0] != '#' {
		const message = "kubectl allows only a comment after ---; put the three dashes on a line of their own"
		return &syntaxError{line: d.firstLine, message: message}
	}
	d.text = text
	d.firstLine++
	return nil
}

// parse returns the syntax tree, with the lines of the file. It is nil for an empty document.
func (d document) parse() (*yaml.Node, *syntaxError) {
	if strings.TrimSpace(d.text) == "" {
		return nil, nil
	}
	var tree, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, d.explain(err)
	}
	if err := decoder.Decode(&next); err == nil {
		const message = "kubectl would miss the --- in this file, and read only its first document; save it with LF or CRLF line ends"
		return nil, &syntaxError{line: d.firstLine, message: message}
	} else if !errors.Is(err, io.EOF) {
		return nil, d.explain(err)
	}
	shiftLines(&tree, d.firstLine-1)
	return tree.Content[0], nil
}

func shiftLines(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shiftLines(child, lines)
	}
}

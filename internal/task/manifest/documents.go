package manifest

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// fileReader adds the documents of one file to an Input.
type fileReader struct {
	in   *Input
	name string
	// room is how many more bytes the file may hold, counting what its aliases stand for.
	room int
	// stopped is set once a limit is passed. The rest of the file is then not read.
	stopped bool
}

// document is the text between two separators. JSON is read as the YAML that it also is.
type document struct {
	*fileReader
	text      string
	firstLine int
}

func (f *fileReader) refuse(line int, message string) { f.in.refuse(f.name, line, message) }

func (f *fileReader) addProblems(problems Problems) {
	for _, p := range problems {
		p.File = f.name
		f.in.Problems = append(f.in.Problems, p)
	}
}

// readDocuments cuts text before each line that starts with ---. kubectl cuts before it parses too, so an
// anchor serves only its own document.
func (f *fileReader) readDocuments(text string) {
	problemsBefore := len(f.in.Problems)
	for line := 1; text != "" && !f.stopped; {
		end := cmp.Or(strings.Index(text, "\n---")+1, len(text))
		document{f, text[:end], line}.read()
		line += strings.Count(text[:end], "\n")
		text = text[end:]
		if len(f.in.Problems)-problemsBefore >= MaxProblems {
			f.stop(0, "was read no further after %d problems; mend those first", MaxProblems)
		}
	}
}

func (d document) read() {
	if len(d.text) > MaxDocumentBytes {
		d.tooLarge(d.firstLine)
		return
	}
	if after, separated := strings.CutPrefix(d.text, "---"); separated {
		restOfLine, text, _ := strings.Cut(after, "\n")
		if extra := strings.TrimSpace(restOfLine); extra != "" && extra[0] != '#' {
			d.refuse(d.firstLine, "kubectl allows only a comment after ---; put the three dashes on a line of their own")
			return
		}
		d.text = text
		d.firstLine++
	}
	tree := d.parse()
	if tree == nil || !d.fits(tree) {
		return
	}
	var outliner outliner
	lines := outliner.value(tree, nil)
	switch value, err := readAsKubectl(d.text); {
	case err == nil:
		d.collect(newRoot(value, lines), outliner.problems)
	case outliner.problems.Count(Error) > 0:
		d.addProblems(outliner.problems)
	case strings.Contains(err.Error(), "excessive aliasing"):
		d.refuse(tree.Line, "has more aliases than kubectl allows; write some of them out")
	default:
		// The error is left out, since it may quote any value.
		d.refuse(tree.Line, "kubectl cannot turn this document into JSON; remove its tags (!)")
	}
}

// readAsKubectl gives YAML the meaning that kubectl gives it, in the types of unstructured objects.
func readAsKubectl(text string) (value any, err error) {
	err = kyaml.Unmarshal([]byte(text), &value)
	return value, err
}

// parse returns the syntax tree, with the lines of the file. It is nil for an empty or a refused document.
func (d document) parse() *yaml.Node {
	var tree, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	err := decoder.Decode(&tree)
	if errors.Is(err, io.EOF) || strings.TrimSpace(d.text) == "" {
		return nil
	}
	if err == nil {
		err = decoder.Decode(&next)
	}
	switch {
	case errors.Is(err, io.EOF):
		shiftLines(&tree, d.firstLine-1)
		return tree.Content[0]
	case err != nil:
		d.explain(err)
	default:
		d.refuse(d.firstLine,
			"kubectl would miss the --- in this file, and read only its first document; save it with LF or CRLF line ends")
	}
	return nil
}

func shiftLines(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shiftLines(child, lines)
	}
}

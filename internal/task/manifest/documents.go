package manifest

import (
	"errors"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fault is why a document cannot be read. A final one ends the file.
type fault struct {
	line    int
	message string
	final   bool
}

// documents yields each document of a file that is not empty, or why it cannot be read.
func documents(text string) iter.Seq2[*yaml.Node, *fault] {
	return func(yield func(*yaml.Node, *fault) bool) {
		if strings.Contains(text, "\x00") {
			yield(nil, &fault{message: "is not text, or is UTF-16 without a byte order mark; save it as UTF-8"})
			return
		}
		if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") {
			// What is not JSON may still be YAML in flow style, or JSON with --- between objects.
			if values, fault := jsonDocuments(text); fault == nil || fault.final || !startsAsYAML(text) {
				for _, value := range values {
					if !yield(value, nil) {
						return
					}
				}
				if fault != nil {
					yield(nil, fault)
				}
				return
			}
		}
		for first, part := range split(text) {
			if node, fault := yamlDocument(part, first); (node != nil || fault != nil) && !yield(node, fault) {
				return
			}
		}
	}
}

func startsAsYAML(text string) bool {
	first, _, _ := strings.Cut(text, "\n---")
	_, fault := yamlDocument(first, 1)
	return fault == nil
}

// split cuts text before each line that starts with ---, and yields each part with the number of
// its first line. kubectl cuts before it parses too, so an anchor serves only its own document.
func split(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for line := 1; text != ""; {
			end := len(text)
			if at := strings.Index(text, "\n---"); at >= 0 {
				end = at + 1
			}
			if !yield(line, text[:end]) {
				return
			}
			line += strings.Count(text[:end], "\n")
			text = text[end:]
		}
	}
}

func yamlDocument(text string, first int) (*yaml.Node, *fault) {
	if len(text) > MaxDocumentBytes {
		return nil, tooLarge(first)
	}
	if after, separated := strings.CutPrefix(text, "---"); separated {
		after, text, _ = strings.Cut(after, "\n")
		after = strings.TrimSpace(after)
		if after != "" && after[0] != '#' {
			return nil, &fault{line: first, message: "kubectl allows only a comment after ---; put the three dashes on a line of their own"}
		}
		first++
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxFault(err, text, first)
	}
	if err := decoder.Decode(&next); err == nil {
		return nil, &fault{line: first, message: "kubectl would miss the --- in this file, and read only its first document; save it with LF or CRLF line ends"}
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxFault(err, text, first)
	}
	shift(&document, first-1)
	return document.Content[0], nil
}

func shift(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shift(child, lines)
	}
}

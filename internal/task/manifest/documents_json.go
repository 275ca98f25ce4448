package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonDocuments reads a stream of JSON values. A YAML parser would refuse some: those that follow
// one another, as jq prints them, and those with surrogate pairs.
func jsonDocuments(text string) (values []*yaml.Node, _ *fault) {
	r := jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	r.UseNumber()
	for strings.TrimSpace(text[r.offset:]) != "" {
		r.start = r.offset
		value, fault := r.value(0)
		if fault != nil {
			return values, fault
		}
		values = append(values, value)
	}
	return values, nil
}

type jsonReader struct {
	*json.Decoder
	text                string
	start, offset, line int
}

func (r *jsonReader) token() (json.Token, *fault) {
	token, err := r.Token()
	end := int(r.InputOffset())
	r.line, r.offset = r.line+strings.Count(r.text[r.offset:end], "\n"), end
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, &fault{line: r.line, message: fmt.Sprintf("is not JSON: %v; check the commas, quotes and brackets", err)}
	}
	if r.offset-r.start > MaxDocumentBytes {
		return nil, tooLarge(r.line)
	}
	return token, nil
}

func (r *jsonReader) value(level int) (*yaml.Node, *fault) {
	token, fault := r.token()
	if fault != nil {
		return nil, fault
	}
	if level > MaxDepth {
		return nil, tooDeep(r.line)
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.More() {
			child, fault := r.value(level + 1)
			if fault != nil {
				return nil, fault
			}
			node.Content = append(node.Content, child)
		}
		_, fault = r.token()
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, fault
}

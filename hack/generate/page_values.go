package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// chartSection holds the values of one chart.
type chartSection struct {
	Values []valueRow
	// Notes are the comments that stand above no key.
	Notes []string
	// Unused lists the keys that have no effect, by the reason.
	Unused map[string][]string
}

type valueRow struct{ Key, Default, Comment string }

func helmValuesPage() (files, error) {
	sections := map[string]chartSection{}
	for chart, schemaOf := range chartSchemas {
		schema, err := schemaOf()
		if err != nil {
			return nil, err
		}
		text, err := os.ReadFile("charts/" + chart + "/values.yaml")
		if err != nil {
			return nil, err
		}
		values, err := readValueRows(text)
		if err != nil {
			return nil, fmt.Errorf("the values of %s: %w", chart, err)
		}
		section := chartSection{Values: values, Notes: freeComments(string(text)), Unused: map[string][]string{}}
		section.findUnused("", schema, schema["definitions"].(jsonSchema))
		sections[chart] = section
	}
	return page("helm-values", sections)
}

func readValueRows(text []byte) ([]valueRow, error) {
	var document yamlv3.Node
	if err := yamlv3.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	return valueRows("", document.Content[0])
}

// valueRows gives each key the comment above it. A mapping with no comment inside stays one row.
func valueRows(prefix string, mapping *yamlv3.Node) (rows []valueRow, err error) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		paragraphs := strings.Split(key.HeadComment+"\n", "\n\n")
		row := valueRow{Key: prefix + key.Value, Comment: oneLine(uncommented(paragraphs[len(paragraphs)-1]))}
		if value.Kind != yamlv3.MappingNode || !holdsComment(value) {
			row.Default, err = flowStyle(value)
			if err != nil {
				return nil, err
			}
			rows = append(rows, row)
			continue
		}
		if row.Comment != "" {
			rows = append(rows, row)
		}
		below, err := valueRows(row.Key+".", value)
		if err != nil {
			return nil, err
		}
		rows = append(rows, below...)
	}
	return rows, nil
}

var commentMark = regexp.MustCompile(`(?m)^ *# ?`)

func uncommented(text string) string { return commentMark.ReplaceAllString(text, "") }

// freeComments returns the paragraphs that hold only comments, but for the one that introduces the file.
func freeComments(text string) (comments []string) {
	for _, paragraph := range strings.Split(text, "\n\n")[1:] {
		if len(commentMark.FindAllString(paragraph, -1)) == strings.Count(paragraph, "\n")+1 {
			comments = append(comments, uncommented(paragraph))
		}
	}
	return comments
}

func holdsComment(node *yamlv3.Node) bool {
	return node.HeadComment != "" || slices.ContainsFunc(node.Content, holdsComment)
}

// flowStyle writes a value on one line, with its anchors resolved.
func flowStyle(node *yamlv3.Node) (string, error) {
	var value any
	var resolved yamlv3.Node
	if err := node.Decode(&value); err != nil {
		return "", err
	}
	if err := resolved.Encode(value); err != nil {
		return "", err
	}
	resolved.Style |= yamlv3.FlowStyle
	text, err := yamlv3.Marshal(&resolved)
	return oneLine(string(text)), err
}

// findUnused collects the keys that the schema marks with x-unused.
func (c chartSection) findUnused(path string, schema, definitions jsonSchema) {
	if reference, ok := schema["$ref"].(string); ok {
		schema = definitions[strings.TrimPrefix(reference, "#/definitions/")].(jsonSchema)
	}
	if why, ok := schema["x-unused"].(string); ok {
		c.Unused[why] = append(c.Unused[why], strings.TrimPrefix(path, "."))
		slices.Sort(c.Unused[why])
	}
	for keyword, step := range map[string]string{"else": "", "items": "[]", "additionalProperties": ".NAME"} {
		if inner, ok := schema[keyword].(jsonSchema); ok {
			c.findUnused(path+step, inner, definitions)
		}
	}
	properties, _ := schema["properties"].(jsonSchema)
	for name, property := range properties {
		c.findUnused(path+"."+name, property.(jsonSchema), definitions)
	}
}

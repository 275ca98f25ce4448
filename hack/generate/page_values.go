package main

import (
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

func helmValuesPage() files {
	sections := map[string]chartSection{}
	for chart, schema := range chartSchemas() {
		text := must(os.ReadFile("charts/" + chart + "/values.yaml"))
		values, err := readValueRows(text)
		check(err, "the values of "+chart)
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
	return valueRows("", document.Content[0]), nil
}

// valueRows gives each key the comment above it. A mapping with no comment inside stays one row.
func valueRows(prefix string, mapping *yamlv3.Node) (rows []valueRow) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		paragraphs := strings.Split(key.HeadComment+"\n", "\n\n")
		row := valueRow{Key: prefix + key.Value, Comment: oneLine(uncommented(paragraphs[len(paragraphs)-1]))}
		if value.Kind != yamlv3.MappingNode || !holdsComment(value) {
			row.Default = flowStyle(value)
			rows = append(rows, row)
			continue
		}
		if row.Comment != "" {
			rows = append(rows, row)
		}
		rows = append(rows, valueRows(row.Key+".", value)...)
	}
	return rows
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
func flowStyle(node *yamlv3.Node) string {
	var value any
	var resolved yamlv3.Node
	check(node.Decode(&value))
	check(resolved.Encode(value))
	resolved.Style |= yamlv3.FlowStyle
	return oneLine(string(must(yamlv3.Marshal(&resolved))))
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

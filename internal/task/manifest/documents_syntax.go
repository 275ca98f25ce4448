package manifest

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// explain reports an error of the parser, with the right line and the likely fix.
func (d document) explain(err error) {
	cause, line := d.locate(err)
	fix := "check the indentation and the quotes on this line and near it"
	switch anchor, unknown := strings.CutPrefix(cause, "unknown anchor '"); {
	case unknown:
		anchor, _, _ = strings.Cut(anchor, "'")
		// The name is left out: it may be a password that starts with *.
		cause = "it refers to an unknown anchor"
		line, fix = d.lineOf("*"+anchor), "define it earlier in the same document, or quote a value that starts with *"
	case strings.Contains(cause, "exceeded max depth"):
		d.tooDeep(d.firstLine + line - 1)
		return
	case strings.Contains(cause, "<document start>"):
		fix = "put a line of --- between objects, or put JSON objects into the items of a List"
	case strings.Contains(cause, "invalid Unicode character escape"):
		fix = `write the character itself in place of a pair such as \ud83d\ude00, as "jq ." does`
	case strings.Contains(cause, "unknown escape character"):
		fix = `within double quotes, write \ as \\ and / with no \ before it`
	case strings.Contains(d.text, "\n\t") && (strings.Contains(cause, "tab") || strings.Contains(cause, "any token")):
		line, fix = d.lineOf("\n\t")+1, "indent with spaces, not tabs"
	case strings.Contains("\n"+d.text, "\n```"):
		fix = "remove the ``` lines that came with it from Markdown"
	case strings.Contains(d.text, "{{"):
		fix += "; if this is a template, render it first"
	case strings.Contains(d.text, "\u00a0"):
		line, fix = d.lineOf("\u00a0"), "replace the no-break spaces with plain ones"
	case strings.HasPrefix(cause, "did not find expected ','"):
		fix = "check the commas, quotes and brackets on this line and near it"
	}
	d.refuse(d.firstLine+line-1, fmt.Sprintf("is not YAML: %s; %s", short(cause), fix))
}

// locate splits an error of the parser into its cause and its line within the document.
func (d document) locate(err error) (cause string, line int) {
	cause, line = strings.TrimPrefix(err.Error(), "yaml: "), 1
	place, rest, _ := strings.Cut(cause, ": ")
	if n, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
		cause, line = rest, n
	}
	// For these the parser names the line before the one where the enclosing value starts.
	switch {
	case cause == "did not find expected key", cause == "did not find expected '-' indicator":
		line = firstLineThatFails(d.text, err, line)
	case strings.HasPrefix(cause, "did not find expected ','"), cause == "did not find expected node content",
		strings.Contains(cause, "<document start>"):
		line = min(line+1, strings.Count(d.text, "\n")+1)
	}
	return cause, line
}

func (d document) lineOf(part string) int {
	return strings.Count(d.text[:max(strings.Index(d.text, part), 0)], "\n") + 1
}

// firstLineThatFails finds the shortest start of text that gives the same error, or returns guess.
func firstLineThatFails(text string, failure error, guess int) int {
	const largestSearched = 256 << 10
	if len(text) > largestSearched {
		return guess
	}
	lines := strings.SplitAfter(text, "\n")
	last := sort.Search(len(lines), func(i int) bool {
		err := yaml.Unmarshal([]byte(strings.Join(lines[:i+1], "")), &yaml.Node{})
		return err != nil && err.Error() == failure.Error()
	})
	if last == len(lines) {
		return guess
	}
	return last + 1
}

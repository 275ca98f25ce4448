package manifest

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func syntaxFault(err error, text string, first int) *fault {
	cause, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if place, rest, found := strings.Cut(cause, ": "); found {
		if n, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
			cause, line = rest, n
		}
	}
	// For these the parser names the line before the one where the enclosing value starts.
	if cause == "did not find expected key" || cause == "did not find expected '-' indicator" {
		line = firstLineThatFails(text, err, line)
	} else if strings.HasPrefix(cause, "did not find expected ','") || cause == "did not find expected node content" {
		line = min(line+1, strings.Count(text, "\n")+1)
	}
	lineOf := func(part string) int { return strings.Count(text[:max(strings.Index(text, part), 0)], "\n") + 1 }
	fix := "check the indentation and the quotes on this line and near it"
	switch anchor, unknown := strings.CutPrefix(cause, "unknown anchor '"); {
	case unknown:
		anchor, _, _ = strings.Cut(anchor, "'")
		// The name is left out: it may be a password that starts with *.
		cause = "it refers to an unknown anchor"
		line, fix = lineOf("*"+anchor), "define it earlier in the same document, or quote a value that starts with *"
	case strings.Contains(cause, "exceeded max depth"):
		return tooDeep(first + line - 1)
	case strings.Contains(text, "\n\t") && (strings.Contains(cause, "tab") || strings.Contains(cause, "any token")):
		line, fix = lineOf("\n\t")+1, "indent with spaces, not tabs"
	case strings.Contains("\n"+text, "\n```"):
		fix = "remove the ``` lines that came with it from Markdown"
	case strings.Contains(text, "{{"):
		fix += "; if this is a template, render it first"
	case strings.Contains(text, "\u00a0"):
		line, fix = lineOf("\u00a0"), "replace the no-break spaces with plain ones"
	}
	return &fault{line: first + line - 1, message: fmt.Sprintf("is not YAML: %s; %s", short(cause), fix)}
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

package doctor

import (
	"maps"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const maxExcerpt = 280

// excerpt makes another program's text fit to be evidence.
func excerpt(text string) string {
	return diagnose.Clip(diagnose.Quote(text), maxExcerpt)
}

// lastLines returns the last n lines that are not blank, each after the prefix.
func lastLines(prefix, text string, n int) (lines []string) {
	// The text is scrubbed before it is split, since only its first line marks a private key.
	for _, line := range slices.Backward(strings.Split(redact.Text(text), "\n")) {
		if len(lines) == n {
			break
		}
		if short := excerpt(line); short != "" {
			lines = append(lines, prefix+short)
		}
	}
	slices.Reverse(lines)
	return lines
}

// logEvidence quotes the end of a log.
func logEvidence(log string) []string { return lastLines("log: ", log, 3) }

// listed words each entry of a map, in the order of the keys.
func listed[K ~string, V any](entries map[K]V, word func(K, V) string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		parts = append(parts, word(key, entries[key]))
	}
	return strings.Join(parts, ", ")
}

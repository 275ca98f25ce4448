package doctor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const maxExcerpt = 280

var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// scrubbed is for text that may quote another program. A colour code would hide a secret's name.
func scrubbed(text string) string { return redact.Text(colours.ReplaceAllString(text, "")) }

// excerpt makes another program's text fit to be evidence.
func excerpt(text string) string {
	return diagnose.Clip(diagnose.Quote(text), maxExcerpt)
}

// lastLines returns the last n lines that are not blank.
func lastLines(text string, n int) (lines []string) {
	// A private key is known only by its first line.
	for _, line := range slices.Backward(strings.Split(scrubbed(text), "\n")) {
		line = excerpt(line)
		if line != "" && len(lines) < n {
			lines = append(lines, line)
		}
		if len(lines) == n {
			break
		}
	}
	slices.Reverse(lines)
	return lines
}

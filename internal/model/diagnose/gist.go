package diagnose

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// maxGist suits a column of `kubectl get`.
const maxGist = 200

// exception matches the line that ends a traceback of Python's, such as "ValueError: no rows".
var exception = regexp.MustCompile(`^[A-Za-z_][\w.]*(Error|Exception|Exit|Interrupt|Timeout)(\([\w.]+\))?(: |$)`)

// Exception returns the last exception that Python reports in a program's output, or "".
func Exception(output string) (last string) {
	for line := range strings.Lines(redact.Uncoloured(output)) {
		line = strings.TrimSpace(line)
		if exception.MatchString(line) {
			last = line
		}
	}
	return Clip(Quote(last), maxGist)
}

// Gist returns the one line of a program's output that best says why it failed: its last exception,
// or else its last line.
func Gist(output string) string {
	output = strings.TrimSpace(output)
	lastLine := output[strings.LastIndexByte(output, '\n')+1:]
	return cmp.Or(Exception(output), Clip(Quote(lastLine), maxGist))
}

// Summary makes one line of a message that may go on with a traceback: its first line and its Gist.
func Summary(message string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(message), "\n")
	first, _, _ = strings.Cut(first, "Traceback (most recent call last)")
	first = strings.TrimRight(Quote(first), ": ")
	if gist := Gist(rest); gist != "" {
		return strings.TrimPrefix(Clip(first, maxGist)+": "+gist, ": ")
	}
	return first
}

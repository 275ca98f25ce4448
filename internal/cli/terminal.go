package cli

import (
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// clean drops what would let a text command the terminal or reorder itself. Newlines and tabs stay.
// printers.EscapeTerminal is not enough: it lets C1 controls and bidirectional overrides through.
func clean(text string) string {
	text = escapeSequence.ReplaceAllString(text, "")
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// escapeSequence matches ECMA-48's control sequences and operating system commands.
var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\))`)

// oneLine makes any text fit for a cell, a warning or a line of progress. It takes out what looks like a secret.
func oneLine(text string) string { return strings.Join(strings.Fields(redact.Text(clean(text))), " ") }

// terminalWidth is 0 for a stream that is no terminal.
func terminalWidth(stream any) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// palette colours text, or leaves it as it is.
type palette bool

func colours(w io.Writer) palette { return palette(printers.AllowsColorOutput(w)) }

func (p palette) bold(text string) string   { return p.paint("1", text) }
func (p palette) dim(text string) string    { return p.paint("2", text) }
func (p palette) red(text string) string    { return p.paint("31", text) }
func (p palette) green(text string) string  { return p.paint("32", text) }
func (p palette) yellow(text string) string { return p.paint("33", text) }

func (p palette) paint(code, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

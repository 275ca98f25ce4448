package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// output is the flag -o. Its format is empty unless one was asked for.
type output struct {
	format  string
	choices []string
}

// addOutput gives a command -o, with some of json, yaml, wide and name.
func addOutput(cmd *cobra.Command, choices ...string) *output {
	o := &output{choices: choices}
	cmd.Flags().VarP(o, "output", "o", "output format: "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) Set(format string) error {
	if !slices.Contains(o.choices, format) {
		return fmt.Errorf("choose one of %s", strings.Join(o.choices, ", "))
	}
	o.format = format
	return nil
}

func (o *output) structured() bool { return o.format == "json" || o.format == "yaml" }

// print writes a value as JSON if that was asked for, and else as YAML.
func (o *output) print(w io.Writer, value any) error {
	if o.format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "    ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// printTable aligns columns as kubectl does. The first row is the header.
func printTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 6, 4, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// clean drops what would let a text command the terminal or reorder itself. Newlines and tabs stay.
func clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequence().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// escapeSequence matches ECMA-48's control sequences and operating system commands.
var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\))`)
})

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

func isTerminal(stream any) bool { return terminalWidth(stream) > 0 }

// palette colours text, or leaves it as it is.
type palette bool

func colours(w io.Writer) palette {
	// Windows Terminal shows colour codes as colours. The older console prints them.
	capable := runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != ""
	return palette(capable && isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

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

func printWarnings(cmd *cobra.Command, warnings []string) {
	w := cmd.ErrOrStderr()
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(w, colours(w).yellow("Warning:"), oneLine(warning))
	}
}

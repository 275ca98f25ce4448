package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
)

// output is the flag -o. Its format is empty unless one was asked for.
type output struct {
	cmd     *cobra.Command
	format  string
	choices []string
}

// addOutput gives a command -o, with some of json, yaml, wide and name.
func addOutput(cmd *cobra.Command, choices ...string) *output {
	o := &output{cmd: cmd, choices: choices}
	cmd.Flags().VarP(o, "output", "o", "output format: "+strings.Join(choices, ", "))
	completeChoices(cmd, "output", choices...)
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
func (o *output) print(value any) error {
	// The printers would write < and & as escapes, unless they are given JSON that is already encoded.
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var printer printers.ResourcePrinter = &printers.YAMLPrinter{}
	if o.format == "json" {
		printer = &printers.JSONPrinter{}
	}
	return printer.PrintObj(&runtime.Unknown{Raw: bytes.TrimSpace(encoded.Bytes())}, o.cmd.OutOrStdout())
}

// show prints the value if JSON or YAML was asked for, and else the text.
func (o *output) show(value any, text string) error {
	if o.structured() {
		return o.print(value)
	}
	return printf(o.cmd, "%s", text)
}

// printf writes to standard output. Unlike cobra's Printf, it fails if that cannot be written.
func printf(cmd *cobra.Command, format string, args ...any) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format, args...)
	return err
}

// objectList is kubectl's wrapper for several objects.
func objectList[T any](items []T) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": append([]T{}, items...)}
}

// printTable aligns columns as kubectl does. The first row is the header.
func printTable(w io.Writer, rows [][]string) error {
	buffered := bufio.NewWriter(w) // The table is written cell by cell.
	return cmp.Or(writeRows(printers.GetNewTabWriter(buffered), rows), buffered.Flush())
}

// tabWriter aligns the cells that it is given when it is flushed.
type tabWriter interface {
	io.Writer
	Flush() error
}

func writeRows(table tabWriter, rows [][]string) error {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // Nothing is written before Flush.
	}
	return table.Flush()
}

func printWarnings(cmd *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		cmd.PrintErrln(colours(cmd.ErrOrStderr()).yellow("Warning:"), oneLine(warning))
	}
}

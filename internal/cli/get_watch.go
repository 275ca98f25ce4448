package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/raykeeper/raykeeper/internal/task/list"
)

// watcher returns a printer of the tables of a watch. As with kubectl, the header comes once, columns keep their
// widths, and JSON and YAML come one object at a time.
func (l listing) watcher(cmd *cobra.Command, out *output, query list.Query) func(*list.Table) error {
	columns := printers.GetNewTabWriter(cmd.OutOrStdout())
	printed := false
	return func(table *list.Table) error {
		printWarnings(cmd, table.Warnings...)
		if len(table.Rows) == 0 {
			if printed || len(table.Warnings) > 0 {
				return nil
			}
			return l.sayNone(cmd, query)
		}
		defer func() { printed = true }()
		if out.structured() || out.format == "name" {
			return printEach(cmd, out, table.Rows)
		}
		lines := table.Text(out.format == "wide")
		if printed {
			lines = lines[1:]
		}
		return writeRows(columns, lines)
	}
}

func printEach(cmd *cobra.Command, out *output, rows []list.Row) (err error) {
	for _, row := range rows {
		switch out.format {
		case "name":
			err = printf(cmd, "%s\n", oneLine(row.Name))
		case "yaml":
			err = errors.Join(printf(cmd, "---\n"), out.print(row.Object))
		default:
			err = out.print(row.Object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

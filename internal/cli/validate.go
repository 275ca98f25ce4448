package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

func validateCommand() *cobra.Command {
	var (
		files             []string
		recursive, strict bool
		options           desired.Options
	)
	cmd := &cobra.Command{
		Use:   "validate -f FILE|DIR|-",
		Short: "Check manifests, with no cluster",
		Long: fmt.Sprintf(`Check ray.io objects against the CRDs' schema and the operator's own rules, and warn of known traps.
Objects of other groups are skipped. The exit status is 0 if there is no error, and else 1.

A file may hold %d MiB and a document %d MiB, counting what their aliases stand for.`,
			manifest.MaxFileBytes>>20, manifest.MaxDocumentBytes>>20),
		Example: `  raykeeper validate -f cluster.yaml
  raykeeper validate -R -f deploy/ --strict -o json
  raykeeper validate -f - < cluster.yaml`,
	}
	out := addOutput(cmd, "json", "yaml")
	flags := cmd.Flags()
	flags.StringSliceVarP(&files, "filename", "f", nil, "a file, a directory, or - for standard input; may be repeated")
	flags.BoolVarP(&recursive, "recursive", "R", false, "also read the directories within a directory")
	flags.BoolVar(&strict, "strict", false, "fail on warnings too, and on input with no ray.io object")
	flags.Var(&options.Gates, "feature-gates", "the operator's feature gates, as A=true,B=false")
	flags.StringVar(&options.BatchScheduler, "batch-scheduler", "", "the operator's gang scheduler")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A shell turns -f *.yaml into one flag and some arguments.
		files = append(files, args...)
		if len(files) == 0 {
			return errors.New("name what to check: -f FILE, -f DIR, or -f - for standard input")
		}
		if err := errors.Join(options.Gates.Check(), gang.Check(options)); err != nil {
			return err
		}
		input := manifest.Read(files, recursive, cmd.InOrStdin())
		report := input.Check(options)
		report.Valid = report.Passes(strict)
		var err error
		if out.structured() {
			err = out.print(cmd.OutOrStdout(), report)
		} else {
			err = printProblems(cmd.OutOrStdout(), report.Problems)
		}
		_, _ = fmt.Fprintln(cmd.ErrOrStderr(), validationSummary(report))
		if err == nil && !report.Valid {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func printProblems(w io.Writer, problems manifest.Problems) error {
	paint := colours(w)
	for _, p := range problems {
		severity := paint.yellow(string(p.Severity))
		if p.Severity == manifest.Error {
			severity = paint.red(string(p.Severity))
		}
		if _, err := fmt.Fprintf(w, "%s: %s: %s\n", paint.bold(p.Place()), severity, p.Text()); err != nil {
			return err
		}
	}
	return nil
}

func validationSummary(r manifest.Report) string {
	count := diagnose.Count
	parts := []string{
		count(r.Objects, "ray.io object") + " in " + count(r.Files, "file"), count(r.Errors, "error"), count(r.Warnings, "warning"),
	}
	if r.Skipped > 0 {
		parts = append(parts, count(r.Skipped, "other object")+" skipped")
	}
	verdict := "valid: "
	if !r.Valid && r.Errors+r.Objects == 0 {
		verdict = "nothing to check: "
	} else if !r.Valid {
		verdict = "not valid: "
	}
	return verdict + strings.Join(parts, ", ")
}

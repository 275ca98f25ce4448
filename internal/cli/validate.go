package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

func validateCommand() *cobra.Command {
	var options desired.Options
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
	given := flags.StringSliceP("filename", "f", nil, "a file, a directory, or - for standard input; may be repeated")
	recursive := flags.BoolP("recursive", "R", false, "also read the directories within a directory")
	strict := flags.Bool("strict", false, "fail on warnings too, and on input with no ray.io object")
	flags.Var(&options.Gates, "feature-gates", "the operator's feature gates, as A=true,B=false")
	flags.StringVar(&options.BatchScheduler, "batch-scheduler", "", "the operator's gang scheduler")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A shell turns -f *.yaml into one flag and some arguments.
		files := slices.Concat(*given, args)
		if len(files) == 0 {
			return errors.New("name what to check: -f FILE, -f DIR, or -f - for standard input")
		}
		if err := errors.Join(options.Gates.Check(), gang.Check(options)); err != nil {
			return err
		}
		report := manifest.Read(files, *recursive, cmd.InOrStdin()).Check(options)
		report.Valid = report.Passes(*strict)
		err := out.show(report, problemsText(report.Problems, colours(cmd.OutOrStdout())))
		cmd.PrintErrln(validationSummary(report))
		if err == nil && !report.Valid {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func problemsText(problems manifest.Problems, paint palette) string {
	var text strings.Builder
	for _, p := range problems {
		colour := paint.yellow
		if p.Severity == manifest.Error {
			colour = paint.red
		}
		fmt.Fprintf(&text, "%s: %s: %s\n", paint.bold(p.Place()), colour(string(p.Severity)), p.Text())
	}
	return text.String()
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

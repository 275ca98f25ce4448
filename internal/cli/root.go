// Package cli is the command line: a file per command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// The names under which kubectl looks for the plugin and for its completions.
const (
	pluginName    = "kubectl-ray"
	completerName = "kubectl_complete-ray"
)

// Run runs a whole command line, whose first word decides between raykeeper and kubectl ray.
func Run(ctx context.Context, line []string, stdout, stderr io.Writer) int {
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(line[0])), ".exe") {
	case pluginName:
		return execute(ctx, pluginRoot(), line[1:], stdout, stderr)
	case completerName:
		return execute(ctx, pluginRoot(), append([]string{cobra.ShellCompRequestCmd}, line[1:]...), stdout, stderr)
	}
	return Main(ctx, line[1:], stdout, stderr)
}

// Main runs one command of raykeeper, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{Use: "raykeeper", Short: "Run, inspect and repair Ray on Kubernetes"}
	root.AddCommand(movedOperatorCommand())
	return execute(ctx, root, args, stdout, stderr)
}

// movedOperatorCommand answers scripts written for release 0.1.0, where this program was the operator too.
func movedOperatorCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "operator",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("the operator is now a program of its own: run raykeeper-operator, with the same flags")
		},
	}
}

func pluginRoot() *cobra.Command {
	return &cobra.Command{
		Use:         pluginName,
		Short:       "Run, inspect and repair Ray on Kubernetes",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ray"},
	}
}

func execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	root.Version, root.SilenceUsage, root.SilenceErrors = Version, true, true
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.AddCommand(versionCommand(), optionsCommand())
	addCommands(root)
	root.InitDefaultCompletionCmd()
	explainUsage(root)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	_, _ = fmt.Fprintf(stderr, "%s: %s\n", root.DisplayName(), strings.TrimSpace(redact.Text(clean(err.Error()))))
	switch {
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return interrupted
	case cmd.Annotations[oneIsAnAnswer] != "":
		return 2
	}
	return 1
}

// interrupted is what a shell reports after Ctrl-C.
const interrupted = 130

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const oneIsAnAnswer = "raykeeper.io/one-is-an-answer"

// answersWithOne keeps the status 1 for a command's exitStatus(1). Its errors, bad flags included, exit 2.
func answersWithOne(cmd *cobra.Command) {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[oneIsAnAnswer] = "true"
}

// Package cli is the command line: flags and printing, in a file per command. The decisions are in internal/task.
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
	"github.com/raykeeper/raykeeper/internal/version"
)

// The names under which kubectl looks for the plugin and for its completions.
const (
	pluginName    = "kubectl-ray"
	completerName = "kubectl_complete-ray"
)

// Run runs a whole command line, whose first word decides between raykeeper and kubectl ray.
func Run(ctx context.Context, line []string, stdout, stderr io.Writer) int {
	args := line[1:]
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(line[0])), ".exe") {
	case pluginName:
		return execute(ctx, pluginRoot(), args, stdout, stderr)
	case completerName:
		return execute(ctx, pluginRoot(), append([]string{cobra.ShellCompRequestCmd}, args...), stdout, stderr)
	}
	return Main(ctx, args, stdout, stderr)
}

// Main runs one command of raykeeper, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return execute(ctx, Root(), args, stdout, stderr)
}

// Root returns the command raykeeper, with every command below it.
func Root() *cobra.Command {
	root := &cobra.Command{Use: "raykeeper"}
	root.AddCommand(movedOperatorCommand())
	return withCommands(root)
}

func pluginRoot() *cobra.Command {
	return withCommands(&cobra.Command{Use: pluginName, Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ray"}})
}

func withCommands(root *cobra.Command) *cobra.Command {
	root.Short = "Run, inspect and repair Ray on Kubernetes"
	root.Version = version.Current
	root.SilenceUsage, root.SilenceErrors = true, true
	root.AddCommand(
		consoleCommand(), createCommand(), deleteCommand(), diffCommand(), doctorCommand(), getCommand(), historyCommand(), jobCommand(),
		logCommand(), optionsCommand(), renderCommand(), resumeCommand(), rolloutCommand(), scaleCommand(), sessionCommand(),
		suspendCommand(), topCommand(), validateCommand(), versionCommand(),
	)
	return root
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

func execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Cobra's completion command keeps the output that is set when it is made.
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
	case cmd.Annotations[errorsExitWithTwo] != "":
		return 2
	}
	return 1
}

// interrupted is what a shell reports after Ctrl-C.
const interrupted = 130

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// errorsExitWithTwo annotates a command whose status 1 is a result, as with diff(1). Its errors,
// bad flags included, exit with 2.
const errorsExitWithTwo = "errors-exit-with-two"

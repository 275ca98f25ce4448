package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// explainUsage gives every command the same help, and errors that say where to look.
func explainUsage(root *cobra.Command) {
	root.SetFlagErrorFunc(explainFlag)
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		programName := regexp.MustCompile(`(?m)(^ *|\| |\$\(|&& )raykeeper `)
		cmd.Example = programName.ReplaceAllString(cmd.Example, "${1}"+root.DisplayName()+" ")
		connects := hideRareFlags(cmd)
		help(cmd, args)
		if connects {
			cmd.Printf("\nUse \"%s options\" for kubectl's other connection flags.\n", root.DisplayName())
		}
	})
	for _, cmd := range root.Commands() {
		explainArguments(cmd)
	}
}

// explainFlag blames a mistyped subcommand that comes before the flag, since the flag may be its own.
// A command that has subcommands refuses any other word, either in Args or in RunE.
func explainFlag(cmd *cobra.Command, err error) error {
	words := cmd.Flags().Args()
	if len(words) == 0 || !cmd.HasSubCommands() || cmd.RunE == nil {
		return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
	}
	if err := cmd.ValidateArgs(words); err != nil {
		return err
	}
	return cmd.RunE(cmd, words)
}

// explainArguments adds the usage line to errors about arguments, and ends completion with the last argument.
func explainArguments(cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		explainArguments(below)
	}
	if !cmd.Runnable() && cmd.HasSubCommands() {
		// Left alone, cobra answers a mistyped word with the help and the status 0.
		cmd.Args, cmd.RunE = cobra.ArbitraryArgs, needSubcommand
	}
	check := cmd.Args
	if check == nil {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%w\nUsage: %s", err, cmd.UseLine())
		}
		return nil
	}
	if complete := cmd.ValidArgsFunction; complete != nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && check(cmd, args) == nil && check(cmd, append(slices.Clip(args), typed)) != nil {
				return nil, cobra.ShellCompDirectiveNoFileComp // The command has all that it takes.
			}
			return complete(cmd, args, typed)
		}
	}
}

func needSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var names []string
	for _, below := range cmd.Commands() {
		if below.IsAvailableCommand() {
			names = append(names, below.Name())
		}
	}
	return fmt.Errorf("unknown command %q for %q: choose one of %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
}

// hideRareFlags keeps some twenty connection flags from burying a command's own, and says if it has them.
func hideRareFlags(cmd *cobra.Command) (found bool) {
	common := []string{"kubeconfig", "context", "namespace"}
	connectionFlags().VisitAll(func(rare *pflag.Flag) {
		if flag := cmd.Flag(rare.Name); flag != nil && flag.Usage == rare.Usage && !slices.Contains(common, flag.Name) {
			flag.Hidden, found = true, true
		}
	})
	return found
}

func connectionFlags() *pflag.FlagSet { return addConnection(&cobra.Command{}).cmd.PersistentFlags() }

func optionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "options",
		Short:   "List the flags that choose a Kubernetes cluster and credentials",
		Example: "  raykeeper options",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			cmd.Printf("Every command that talks to Kubernetes takes these, as kubectl does:\n\n%s", connectionFlags().FlagUsages())
		},
	}
}

// verbCommand is a command that needs one of those below it. Cobra would answer any other word with
// the help and the status 0.
func verbCommand(verb, short string) *cobra.Command {
	return &cobra.Command{Use: verb, Short: short, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		var words []string
		for _, sub := range cmd.Commands() {
			words = append(words, sub.Name())
		}
		if len(args) > 0 {
			return fmt.Errorf("cannot %s %q: use one of %s, and then the name", verb, args[0], strings.Join(words, ", "))
		}
		return fmt.Errorf("say what to %s: one of %s", verb, strings.Join(words, ", "))
	}}
}

// oneName admits exactly one argument.
func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one name, not %d: %s", len(args), cmd.UseLine())
	}
	return nil
}

func atMostOneName(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return oneName(cmd, args)
}

// ifGiven returns a flag's value, or nil if the command line does not have the flag.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/raykeeper/raykeeper/internal/cli"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/operator"
	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/server"
)

// flagRow is a flag as --help shows it.
type flagRow struct{ Name, Spelling, Default, Help string }

func flagRows(flags *pflag.FlagSet) (rows []flagRow) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, help := pflag.UnquoteUsage(flag)
		row := flagRow{Name: flag.Name, Spelling: strings.TrimSpace("--" + flag.Name + " " + value), Help: help}
		if flag.Shorthand != "" {
			row.Spelling = "-" + flag.Shorthand + ", " + row.Spelling
		}
		if !slices.Contains([]string{"false", "0", "0s", "[]"}, flag.DefValue) {
			row.Default = strings.Trim(flag.DefValue, "[]")
		}
		rows = append(rows, row)
	})
	return rows
}

func flagsPage() files {
	serverFlags := pflag.NewFlagSet("server", pflag.ContinueOnError)
	new(server.Default()).AddFlags(serverFlags)
	return page("flags", map[string]any{
		"ServerFlags": flagRows(serverFlags),
		"Flags":       flagRows(operator.Flags()),
		"KeyOfFlag":   config.KeysByFlag(),
		"Variables":   config.Variables,
		"Gates":       featuregate.Table,
	})
}

// commandSection is a command with the flags that are its own.
type commandSection struct {
	*cobra.Command
	OwnFlags []flagRow
}

// Examples returns the examples without the indentation that they have in --help.
func (c commandSection) Examples() string {
	return strings.TrimSpace(strings.ReplaceAll("\n"+c.Example, "\n  ", "\n"))
}

func commandsPage() files {
	var sections []commandSection
	// Only kubectl's connection flags are persistent, and the page lists them once.
	connection := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	var visit func(parent *cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, command := range parent.Commands() {
			if command.Hidden {
				continue
			}
			connection.AddFlagSet(command.PersistentFlags())
			own := flagRows(command.LocalNonPersistentFlags())
			if len(own) > 0 || !command.HasSubCommands() {
				sections = append(sections, commandSection{command, own})
			}
			visit(command)
		}
	}
	visit(cli.Root())
	return page("commands", map[string]any{"Commands": sections, "Connection": flagRows(connection)})
}

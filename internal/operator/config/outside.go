package config

import (
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/spf13/pflag"
)

var longFlagWithOneDash = regexp.MustCompile(`^-[a-zA-Z].`)

// WithTwoDashes rewrites -flag as --flag. KubeRay takes both spellings, and pflag only the second.
func WithTwoDashes(args []string) []string {
	args = slices.Clone(args)
	for i, word := range args {
		if longFlagWithOneDash.MatchString(word) {
			args[i] = "-" + word
		}
	}
	return args
}

// FromArgs returns the settings of an operator that runs elsewhere. It passes over flags that it does
// not know and settings that Load would refuse, since that operator may be KubeRay or another version.
func FromArgs(args []string, getenv func(string) string, readFile func(path string) ([]byte, error)) (Config, error) {
	c := Default()
	flags := pflag.NewFlagSet("operator", pflag.ContinueOnError)
	c.AddFlags(flags)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	if err := flags.Parse(WithTwoDashes(args)); err != nil {
		return c, err
	}
	_ = c.readEnvironment(getenv)
	if err := c.readFile(readFile); err != nil {
		return c, fmt.Errorf("--config %s: %w", c.file, err)
	}
	_ = c.resolveBatchScheduler()
	return c, checkNamespaces("--watch-namespace", c.Namespaces)
}

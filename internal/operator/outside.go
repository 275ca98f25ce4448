package operator

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// ConfigOf returns the settings of an operator that runs elsewhere. It passes over flags that it does
// not know and settings that Load would refuse, since that operator may be KubeRay or another version.
func ConfigOf(args []string, getenv func(string) string, readFile func(path string) ([]byte, error)) (Config, error) {
	c, flags := DefaultConfig(), pflag.NewFlagSet("operator", pflag.ContinueOnError)
	c.AddFlags(flags)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	words := make([]string, len(args))
	for i, word := range args {
		// KubeRay takes a long flag after one dash too.
		words[i] = word
		if strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") {
			words[i] = "-" + word
		}
	}
	if err := flags.Parse(words); err != nil {
		return c, err
	}
	if path := c.file; path != "" {
		_ = c.ReadEnvironment(getenv) // The file's keys depend on it.
		text, err := readFile(path)
		if err == nil {
			err = c.takeFile(text)
		}
		if err != nil {
			return c, fmt.Errorf("--config %s: %w", path, err)
		}
		c.file = ""
	}
	_, _ = c.Load(getenv)
	return c, checkNamespaces("--watch-namespace", c.Namespaces)
}

// Manages returns the namespaces that a Lease's holder manages, none for all. Only raykeeper says so.
func Manages(lease *coordinationv1.Lease) (namespaces []string, said bool) {
	list, said := strings.CutPrefix(lease.Annotations[annotationManages], ptr.Deref(lease.Spec.HolderIdentity, "")+" ")
	if !said {
		return nil, false
	}
	return readNamespaces(list).namespaces, true
}

// Overlap completes "It holds the Lease and ...", or is empty if two operators share no namespace.
func Overlap(theirs, ours []string) string { return reach{namespaces: theirs}.overlap(ours) }

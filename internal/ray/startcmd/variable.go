package startcmd

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

const (
	// EnvCommand holds the `ray start` line, for users who write their own command.
	EnvCommand = "KUBERAY_GEN_RAY_START_CMD"
	// EnvResources holds JSON that Ray merges over its --resources option.
	EnvResources = "RAY_OVERRIDE_RESOURCES"
)

var variableUse = regexp.MustCompile(`\$(\w+|\{\w+\}|\([\w.-]+\))`)

// Variable is the `ray start` line as a user's own command gets it.
//
// A command may run the line under eval, where the shell reads its quotes and expansions, or bare, where it
// is only split at spaces. Most values read the same both ways. No JSON object does, so resources go in a
// variable of their own. Any other such value is written for the way that the container's command runs the
// line.
type Variable struct {
	// Command is the value of EnvCommand, and Resources that of EnvResources, if it is needed.
	Command, Resources string
	// Broken names the options that cannot survive the container's bare use of the line.
	Broken []string
	// EvalOnly names the options that need eval, when the container does not show how it runs the line.
	EvalOnly []string
}

// Variable returns flags in the form that suits the node's container.
func (n Node) Variable(flags Flags) Variable {
	text := n.commandText()
	visible := strings.Contains(text, EnvCommand)
	hidden := !visible && n.Overwrite && !strings.Contains(text, "ray start")
	if !visible && !hidden {
		return Variable{Command: flags.Line(n.Head)}
	}
	var v Variable
	flags = maps.Clone(flags)
	if word, set := flags["resources"]; set && !word.Expands && !n.declares(EnvResources) {
		v.Resources = shellword.Escape(word.Text)
		delete(flags, "resources")
	}
	splits := slices.ContainsFunc(n.commandWords(), func(s string) bool { return shellword.Splits(s, EnvCommand) })
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		bare, ok := n.bare(flags[name])
		switch {
		case splits && !ok:
			v.Broken = append(v.Broken, name)
		case hidden && (!ok || bare != flags[name].Source()):
			v.EvalOnly = append(v.EvalOnly, name)
		}
	}
	v.Command = flags.line(n.Head, func(word shellword.Word) string {
		if bare, ok := n.bare(word); splits && ok {
			return bare
		}
		return word.Source()
	})
	return v
}

// bare writes a word for a line that the shell only splits, and reports whether the word survives that.
func (n Node) bare(word shellword.Word) (string, bool) {
	if word.Expands {
		return n.asReferences(word.Text)
	}
	text := word.Text
	var compact bytes.Buffer
	if shellword.IsJSON(text) && json.Compact(&compact, []byte(text)) == nil {
		text = strings.ReplaceAll(compact.String(), " ", `\u0020`)
	}
	return shellword.Escape(text), !strings.ContainsAny(text, " \t\n")
}

// asReferences rewrites shell variables as $(NAME), for Kubernetes to expand, and reports whether it can
// expand them all.
func (n Node) asReferences(source string) (string, bool) {
	if len(source) > 1 && source[0] == '"' && source[len(source)-1] == '"' {
		source = source[1 : len(source)-1]
	}
	rest := variableUse.ReplaceAllString(source, "")
	ok := shellword.Quote(rest) == rest || rest == ""
	text := variableUse.ReplaceAllStringFunc(source, func(use string) string {
		name := strings.Trim(use, "${}()")
		ok = ok && (n.declares(name) || use[1] == '(' && len(n.Container.EnvFrom) > 0)
		return "$(" + name + ")"
	})
	return text, ok
}

func (n Node) declares(name string) bool {
	return slices.ContainsFunc(n.Container.Env, func(e corev1.EnvVar) bool { return e.Name == name })
}

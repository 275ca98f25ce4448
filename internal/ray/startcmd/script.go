package startcmd

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// RaiseFileLimit is the shell command that precedes each of Ray's programs.
const RaiseFileLimit = "ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}"

var (
	interpreter = regexp.MustCompile(`^((ba|da|a|z)?sh|python[0-9.]*)$`)
	// scriptOption matches -c, alone or among other short options.
	scriptOption = regexp.MustCompile(`^-[A-Za-z]*c[A-Za-z]*$`)
)

// KeepsCommand reports whether the container's own command starts Ray.
func (n Node) KeepsCommand() bool {
	return n.Overwrite || strings.Contains(n.commandText(), "ray start")
}

// Script returns the bash script that runs the container's own command and then Ray, and whether
// that command asked for a login shell.
func (n Node) Script(flags Flags) (script string, login bool) {
	script = RaiseFileLimit + "; " + flags.Line(n.Head)
	front, login := preamble(n.commandWords())
	front = strings.TrimSpace(front)
	if strings.Contains(front, "set -") {
		// The user's strict mode must not make a refused ulimit, or an unset variable, stop Ray.
		script = "set +eu; " + script
	}
	switch {
	case front == "":
		return script, login
	case strings.ContainsAny(front, "\n#") || strings.HasSuffix(front, ";") || strings.HasSuffix(front, "&"):
		// After these, && would be a syntax error, or part of a comment or here-document.
		return front + "\n" + script, login
	default:
		return front + " && " + script, login
	}
}

func (n Node) commandWords() []string { return slices.Concat(n.Container.Command, n.Container.Args) }

func (n Node) commandText() string { return strings.Join(n.commandWords(), " ") }

// preamble returns the container's own command as shell source. It joins the words with spaces, as manifests
// written for KubeRay expect, except that the script given to an interpreter's -c stays whole.
func preamble(words []string) (text string, login bool) {
	at := scriptIndex(words)
	if at < 0 || shellword.IsWord(words[at]) {
		return strings.Join(words, " "), false
	}
	shell := path.Base(words[0])
	options := strings.Join(words[1:at], "")
	if (shell == "bash" || shell == "sh") && strings.Trim(options, "-cl") == "" && at == len(words)-1 {
		// The script runs in Ray's own shell, so that what it exports reaches Ray.
		return words[at], strings.Contains(options, "l")
	}
	words = slices.Clone(words)
	words[at] = shellword.Quote(words[at])
	return strings.Join(words, " "), false
}

// scriptIndex finds the script in words such as [bash -lc -- script]; -1 if there is none.
func scriptIndex(words []string) int {
	start := slices.IndexFunc(words, func(w string) bool { return interpreter.MatchString(path.Base(w)) })
	if start < 0 {
		return -1
	}
	sawOption := false
	for i := start + 1; i < len(words); i++ {
		switch {
		case strings.HasPrefix(words[i], "-"):
			sawOption = sawOption || scriptOption.MatchString(words[i])
		case sawOption:
			return i
		case !strings.HasSuffix(words[i-1], "o"): // as in -o pipefail
			return -1
		}
	}
	return -1
}

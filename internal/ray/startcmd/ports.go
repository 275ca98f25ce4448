package startcmd

import (
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// Port is PortOf for the options that reach the node's Ray.
func (n Node) Port(name string, fallback int32) (port int32, known bool) {
	return PortOf(n.portParams(), name, fallback)
}

// SetsPort reports whether the user gives the node's Ray the option.
func (n Node) SetsPort(name string) bool {
	value, set := n.portParams()[name]
	return set && !Omitted(name, shellword.Parse(value))
}

// portParams returns rayStartParams, or else the options of the container's own `ray start` line, which
// rayStartParams do not reach. Only that one command is read, since the next program may have a --port too.
func (n Node) portParams() map[string]string {
	text := n.commandText()
	_, line, found := strings.Cut(text, "ray start")
	if !found || strings.Contains(text, EnvCommand) {
		return n.Params
	}
	line = strings.ReplaceAll(line, "\\\n", " ")
	if end := strings.IndexAny(line, ";&|\n#"); end >= 0 {
		line = line[:end]
	}
	return PortParams(line)
}

// PortParams returns the options of a `ray start` line that take a port, as rayStartParams would hold them.
func PortParams(line string) map[string]string {
	params, words := map[string]string{}, strings.Fields(line)
	for i, word := range words {
		option, isOption := strings.CutPrefix(word, "--")
		name, value, joined := strings.Cut(option, "=")
		if !isOption || KindOf(name) != Port {
			continue
		}
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		params[name] = value
	}
	return params
}

// Package podenv works out a container's environment and command line, by the kubelet's rules.
package podenv

import "strings"

// Expand replaces $(NAME) by its value and $$ by $. A reference to an unknown name stays as it is.
func Expand(text string, variables map[string]string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		end := strings.IndexByte(rest, ')')
		if !strings.HasPrefix(rest, "(") || end < 0 {
			out.WriteByte('$')
			text = strings.TrimPrefix(rest, "$")
			continue
		}
		value, known := variables[rest[1:end]]
		if !known {
			value = "$" + rest[:end+1]
		}
		out.WriteString(value)
		text = rest[end+1:]
	}
}

// Command returns a container's command line, given its command and args and the image's entrypoint and cmd.
func Command(command, args, entrypoint, cmd []string, variables map[string]string) []string {
	var line []string
	if len(command) == 0 {
		line = append(line, entrypoint...)
		if len(args) == 0 {
			return append(line, cmd...)
		}
	}
	for _, words := range [][]string{command, args} {
		for _, word := range words {
			line = append(line, Expand(word, variables))
		}
	}
	return line
}

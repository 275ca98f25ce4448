// Package podenv works out a container's environment and command line, by the kubelet's rules.
package podenv

import (
	"regexp"
	"slices"
)

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces $(NAME) by its value and $$ by $. A reference to an unknown name stays as it is.
func Expand(text string, variables map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, known := variables[match[2:len(match)-1]]; known {
			return value
		}
		return match
	})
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
	for _, word := range slices.Concat(command, args) {
		line = append(line, Expand(word, variables))
	}
	return line
}

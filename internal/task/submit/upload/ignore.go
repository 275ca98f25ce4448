package upload

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreList is a list of patterns in the syntax of .gitignore. As in Ray, each list stands alone:
// a "!" takes back only what an earlier line of the same list said.
type ignoreList struct {
	// under is the list's directory, as a prefix of slash-separated paths.
	under    string
	patterns []pattern
}

type pattern struct {
	glob            string
	keeps, onlyDirs bool
}

func parseIgnore(under string, lines []string) ignoreList {
	list := ignoreList{under: under}
	for _, line := range lines {
		line = strings.TrimPrefix(strings.TrimSuffix(line, "\r"), "\ufeff")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.keeps = strings.CutPrefix(line, "!")
		line, p.onlyDirs = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		if strings.HasSuffix(line, "/**") {
			line += "/*" // This matches what is inside, and not the directory itself.
		}
		p.glob = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		list.patterns = append(list.patterns, p)
	}
	return list
}

func (l ignoreList) ignores(path string, isDir bool) (ignored bool) {
	path = strings.TrimPrefix(path, l.under)
	for _, p := range l.patterns {
		// Git too takes a malformed pattern to match nothing.
		if matches, _ := doublestar.Match(p.glob, path); matches && (isDir || !p.onlyDirs) {
			ignored = !p.keeps
		}
	}
	return ignored
}

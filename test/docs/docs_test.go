// Package docs checks that the references to and between the project's pages lead somewhere.
package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\[([^\]\n]*)\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	// notInAnchor matches what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	// pagePath matches a page's path from the top of the repository, but not the end of a URL.
	pagePath = regexp.MustCompile(`(?:^|[^\w/.-])(?:\.\./)*(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
	// sourceFile matches the files whose comments and messages name pages.
	sourceFile = regexp.MustCompile(`(\.(go|yaml|yml|json|tpl|txt|txtar|sh|py)|Makefile|Dockerfile)$`)
)

func TestReferencesResolve(t *testing.T) {
	for _, problem := range brokenReferences(t, os.DirFS("../..")) {
		t.Error(problem)
	}
}

func TestBrokenReferencesAreFound(t *testing.T) {
	// The folder's name stands apart so that TestReferencesResolve does not take these for real pages.
	const docs = "docs"
	repository := fstest.MapFS{
		docs + "/a.md": {Data: []byte("# The `ray start` line, quoted\n## Twice\n## Twice\n```sh\n# comment\n[code](gone.md)\n```\n")},
		docs + "/b.md": {Data: []byte("# B\n[good](a.md#the-ray-start-line-quoted) [second](a.md#twice-1) [`own`](#b) [folder](../cmd)\n" +
			"[web](https://example.com/x.md) `[code](gone.md)` [page](gone.md) [anchor](a.md#comment)\n")},
		"cmd/main.go": {Data: []byte("// See " + docs + "/a.md#twice, https://example.com/" + docs + "/x.md and " + docs + "/old.md.\n")},
		"dist/old.md": {Data: []byte("[built](gone.md)\n")},
	}
	want := []string{
		"cmd/main.go: " + docs + "/old.md does not exist",
		docs + "/b.md: " + docs + "/gone.md does not exist",
		docs + "/b.md: " + docs + "/a.md has no heading #comment",
	}
	if diff := cmp.Diff(want, brokenReferences(t, repository)); diff != "" {
		t.Errorf("broken references (-want +got):\n%s", diff)
	}
}

func brokenReferences(t *testing.T, repository fs.FS) []string {
	t.Helper()
	var problems []string
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isOutsideTheSources(file):
			return fs.SkipDir
		case entry.IsDir() || (path.Ext(file) != ".md" && !sourceFile.MatchString(file)):
			return nil
		}
		text, err := fs.ReadFile(repository, file)
		if err != nil {
			return err
		}
		for _, target := range references(file, string(text)) {
			if err := resolve(repository, target); err != nil {
				problems = append(problems, fmt.Sprintf("%s: %v", file, err))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return problems
}

func isOutsideTheSources(dir string) bool {
	hidden := dir != "." && dir != ".github" && strings.HasPrefix(path.Base(dir), ".")
	return hidden || dir == "bin" || dir == "dist"
}

// references returns what a file points at, as paths from the top of the repository with an optional #anchor.
func references(file, text string) []string {
	var targets []string
	if path.Ext(file) != ".md" {
		for _, match := range pagePath.FindAllStringSubmatch(text, -1) {
			targets = append(targets, match[1])
		}
		return targets
	}
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(text, ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		switch target := match[2]; {
		case strings.HasPrefix(target, "#"):
			targets = append(targets, file+target)
		case !strings.Contains(target, ":"):
			targets = append(targets, path.Join(path.Dir(file), target))
		}
	}
	return targets
}

func resolve(repository fs.FS, target string) error {
	file, anchor, _ := strings.Cut(target, "#")
	if _, err := fs.Stat(repository, file); err != nil {
		return fmt.Errorf("%s does not exist", file)
	}
	if anchor == "" || path.Ext(file) != ".md" {
		return nil
	}
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		return err
	}
	if !slices.Contains(anchors(string(text)), anchor) {
		return fmt.Errorf("%s has no heading #%s", file, anchor)
	}
	return nil
}

// anchors returns those that GitHub gives to a page's headings. A repeated heading gets a number.
func anchors(page string) []string {
	var all []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		title := strings.ToLower(link.ReplaceAllString(match[1], "$1"))
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
		if repeats := seen[anchor]; repeats > 0 {
			all = append(all, fmt.Sprintf("%s-%d", anchor, repeats))
		} else {
			all = append(all, anchor)
		}
		seen[anchor]++
	}
	return all
}

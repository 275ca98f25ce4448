package redact

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Every message passes through Text on its way out. One that it would garble needs other words.
func TestTheProjectsOwnSentencesStayWhole(t *testing.T) {
	verb := regexp.MustCompile(`%[.\d*\[\]]*[sqvw]`)
	skipped := regexp.MustCompile(`^text/redact/|_test\.go$|\.pb\.go$`)
	sample := func(verb string) string {
		if strings.HasSuffix(verb, "q") {
			return `"name"`
		}
		return "name"
	}
	seen := 0
	err := fs.WalkDir(os.DirFS("../.."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || skipped.MatchString(path) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("../..", path), nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			literal, isLiteral := node.(*ast.BasicLit)
			if !isLiteral || literal.Kind != token.STRING {
				continue
			}
			text, _ := strconv.Unquote(literal.Value)
			// Texts of several lines are scripts and help, and those of few words are no sentences.
			if strings.Contains(text, "\n") || strings.Count(text, " ") < 3 {
				continue
			}
			seen++
			text = verb.ReplaceAllStringFunc(text, sample)
			if got := Text(text); got != text {
				t.Errorf("%s: %q would be shown as %q", path, text, got)
			}
		}
		return nil
	})
	if err != nil || seen < 500 {
		t.Fatalf("read %d sentences: %v", seen, err)
	}
}

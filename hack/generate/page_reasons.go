package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
)

// reasonFolders hold the constants named Condition... and Reason..., in the order of the page.
var reasonFolders = []string{"api/v1", "internal/task/doctor", "internal/task/doctor/install"}

// reasonSection is one block of constants. The first sentence of its comment is the title.
type reasonSection struct {
	Title, Intro string
	OfConditions bool
	Entries      []reasonEntry
}

type reasonEntry struct{ Value, Meaning, Fix string }

func reasonsPage() files {
	var sources []*ast.File
	for _, folder := range reasonFolders {
		for _, path := range must(filepath.Glob(folder + "/*.go")) {
			if !strings.HasSuffix(path, "_test.go") {
				sources = append(sources, must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)))
			}
		}
	}
	return page("reasons", must(reasonSections(sources)))
}

func reasonSections(sources []*ast.File) (sections []reasonSection, err error) {
	for _, source := range sources {
		for _, declaration := range source.Decls {
			block, ok := declaration.(*ast.GenDecl)
			if !ok || block.Tok != token.CONST {
				continue
			}
			section, blockErr := readBlock(block)
			err = errors.Join(err, blockErr)
			if len(section.Entries) > 0 {
				sections = append(sections, section)
			}
		}
	}
	return sections, err
}

var reasonName = regexp.MustCompile(`^(Condition|Reason)[A-Z]`)

func readBlock(block *ast.GenDecl) (section reasonSection, err error) {
	heading, sharedFix := cutFix(block.Doc)
	section.Title, section.Intro, _ = strings.Cut(heading, ". ")
	section.Title = strings.TrimSuffix(section.Title, ".")
	for _, spec := range block.Specs {
		constant := spec.(*ast.ValueSpec)
		name := constant.Names[0].Name
		if !reasonName.MatchString(name) || len(constant.Values) == 0 {
			continue
		}
		literal, isLiteral := constant.Values[0].(*ast.BasicLit)
		if !isLiteral {
			continue // It is another name for a constant that is described elsewhere.
		}
		section.OfConditions = strings.HasPrefix(name, "Condition")
		text, ownFix := cutFix(constant.Doc)
		meaning, explained := strings.CutPrefix(text, name+" means that ")
		fix := cmp.Or(ownFix, sharedFix)
		switch {
		case section.Title == "" || !explained:
			err = errors.Join(err, fmt.Errorf(`%s needs a comment that starts with "%[1]s means that", in a block with a comment`, name))
		case fix == "" && !section.OfConditions:
			err = errors.Join(err, fmt.Errorf(`%s needs a line that starts with "Fix:", in its comment or its block's`, name))
		default:
			meaning = strings.ToUpper(meaning[:1]) + meaning[1:]
			section.Entries = append(section.Entries, reasonEntry{strings.Trim(literal.Value, `"`), meaning, fix})
		}
	}
	return section, err
}

// cutFix splits a comment at the line that starts with "Fix:".
func cutFix(comment *ast.CommentGroup) (text, fix string) {
	text, fix, _ = strings.Cut(comment.Text(), "\nFix:")
	return oneLine(text), oneLine(fix)
}

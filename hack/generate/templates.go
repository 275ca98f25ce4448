package main

import (
	"bytes"
	"go/format"
	"path/filepath"
	"strings"

	"github.com/a-h/templ/generator"
	"github.com/a-h/templ/parser/v2"
)

// templates compiles the console's pages to Go. The result is committed, so that go install needs no generator.
// It calls templ as a library, since the command prints nothing for a file that is up to date.
func templates() files {
	compiled := files{}
	for _, path := range must(filepath.Glob("internal/server/console/pages/*.templ")) {
		template, err := parser.Parse(path)
		check(err, path)
		var code bytes.Buffer
		_, err = generator.Generate(template, &code, generator.WithFileName(filepath.ToSlash(path)))
		check(err, path)
		formatted, err := format.Source(code.Bytes())
		check(err, path)
		compiled[strings.TrimSuffix(path, ".templ")+"_templ.go"] = formatted
	}
	return compiled
}

package main

import (
	"path/filepath"
	"strings"
)

// templates compiles the console's pages to Go. The result is committed, so that go install needs no generator.
func templates() files {
	compiled := files{}
	for _, path := range must(filepath.Glob("internal/server/console/pages/*.templ")) {
		compiled[strings.TrimSuffix(path, ".templ")+"_templ.go"] = goTool("on "+path, nil,
			"templ", "generate", "-log-level", "error", "-include-version=false", "-stdout", "-f", path)
	}
	return compiled
}

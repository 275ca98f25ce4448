// Package version holds the version of raykeeper's programs.
package version

import (
	"runtime/debug"
	"strings"
)

// Current is set by the linker, or else is the module's version, which go install records.
var Current = "devel"

func init() {
	if Current != "devel" {
		return
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		Current = build.Main.Version[1:]
	}
}

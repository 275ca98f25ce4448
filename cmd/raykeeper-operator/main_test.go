package main

import (
	"os/exec"
	"strings"
	"testing"
)

// The operator holds wide permissions and runs in a small Pod, so it carries no code that it never calls.
func TestLinksNothingOfTheOtherPrograms(t *testing.T) {
	forbidden := []string{
		"github.com/raykeeper/raykeeper/internal/cli",
		"github.com/raykeeper/raykeeper/internal/task",
		"github.com/raykeeper/raykeeper/internal/history",
		"github.com/raykeeper/raykeeper/internal/server",
		"gocloud.dev",
		"github.com/google/cel-go",
		"github.com/spf13/cobra",
		"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation",
		"k8s.io/apiextensions-apiserver/pkg/apiserver",
		"k8s.io/cli-runtime",
	}
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(linked)) {
		for _, root := range forbidden {
			if strings.HasPrefix(path+"/", root+"/") {
				t.Errorf("the operator links %s", path)
			}
		}
	}
}

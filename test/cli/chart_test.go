package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

func TestValidateAcceptsTheClusterChart(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Helm")
	}
	for _, flags := range []string{
		"",
		"--values=../../charts/testdata/values-old-defaults.yaml",
		"--values=../../charts/testdata/values-no-resources.yaml",
		"--set=upgradeStrategy.type=Recreate,authOptions.mode=token,tlsOptions.enabled=true,networkPolicy.mode=DenyAllIngress",
	} {
		helm := exec.CommandContext(t.Context(), "helm", strings.Fields("template demo ../../charts/ray-cluster "+flags)...)
		helm.Stderr = os.Stderr
		text, err := helm.Output()
		if err != nil {
			t.Fatalf("%q: %v", flags, err)
		}
		if report := manifest.Parse("chart", text).Check(desired.Options{}); report.Objects != 1 || len(report.Problems) > 0 {
			t.Errorf("%q gives %d objects, and the problems %v", flags, report.Objects, report.Problems)
		}
	}
}

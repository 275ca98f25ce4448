package cli

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/spf13/cobra"
)

func TestNameChoosesThePlugin(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/raykeeper":           "raykeeper [command]",
		"raykeeper-0.1.0":              "raykeeper [command]",
		"/usr/bin/kubectl-ray":         "kubectl ray [command]",
		"KUBECTL-RAY.EXE":              "kubectl ray [command]",
		"kubectl_complete-ray.exe ver": "version\t",
	} {
		var out strings.Builder
		if status := Run(t.Context(), strings.Fields(line), &out, &out); status != 0 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit %d with %q, want %q", line, status, out.String(), want)
		}
	}
}

func TestEveryCommandHasHelpUnderBothNames(t *testing.T) {
	root := pluginRoot()
	for queue := slices.Clone(root.Commands()); len(queue) > 0; queue = queue[1:] {
		queue = append(queue, queue[0].Commands()...)
		words := strings.Fields(queue[0].CommandPath())[2:]
		if cmd := queue[0]; cmd.Short == "" || cmd.Example == "" && !cmd.HasSubCommands() {
			t.Errorf("%v lacks a summary or an example", words)
		}
		var out strings.Builder
		status := Run(t.Context(), slices.Concat([]string{pluginName}, words, []string{"--help"}), &out, &out)
		if status != 0 || strings.Contains(out.String(), "raykeeper "+words[0]+" ") {
			t.Errorf("%v: exit %d with\n%s", words, status, &out)
		}
	}
}

func TestMistypedWordIsBlamedBeforeItsFlags(t *testing.T) {
	for line, want := range map[string]string{
		"get clustr -A":            `cannot get "clustr": use one of cluster,`,
		"get -n ml clustr -o wide": `cannot get "clustr"`,
		"scale clustr demo -r 3":   `cannot scale "clustr"`,
		"job sumbit --no-wait":     `unknown command "sumbit"`,
		"get cluster demo --bad":   "unknown flag: --bad: see raykeeper get cluster --help",
		"get --bad":                "unknown flag: --bad: see raykeeper get --help",
	} {
		var out strings.Builder
		if status := Main(t.Context(), strings.Fields(line), &out, &out); status != 1 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit %d with %q, want %q", line, status, out.String(), want)
		}
	}
}

func TestNoKubeconfigLeadsToNoDefaultServer(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	// Opening sends no request.
	_, err := addConnection(&cobra.Command{}).open()
	if err == nil || !strings.Contains(err.Error(), "found no Kubernetes cluster") {
		t.Errorf("got %v", err)
	}
}

func TestTargetSpellings(t *testing.T) {
	for word, want := range map[string]string{
		"demo":                "raycluster/demo",
		"cluster/demo":        "raycluster/demo",
		"RayJob/demo":         "rayjob/demo",
		"rayjobs.ray.io/demo": "rayjob/demo",
		"rayservice/demo":     "the kind must be one of raycluster, rayjob",
		"/demo":               "the kind must be",
		"rayjob/":             "such as rayjob/demo",
		"rayjob/a/b":          "names no object",
		"":                    "names no object",
	} {
		parsed, err := parseTarget(word, "RayCluster", "RayJob")
		if err == nil && parsed.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v, want %q", word, parsed, err, want)
		}
	}
}

func TestCleanLeavesOnlyText(t *testing.T) {
	for text, want := range map[string]string{
		"größe\tß\n":             "größe\tß\n",
		"\x1b[1;31mred\x1b[0m":   "red",
		"a\x1b]0;title\ab":       "ab",
		"a\x1b]0;never ended":    "a]0;never ended",
		"a\rb\bc\u009bd\u202ee":  "abcde",
		"\x1b\x1b[0m[2Jin turns": "[2Jin turns",
	} {
		if got := clean(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestProgressSaysEachReasonOnce(t *testing.T) {
	for width, want := range map[int]string{
		0:  "[0s] pulling the image\n[0s] ready\n",
		13: "\r[0s] pulling\r\r[0s] ready  \r\r            \r",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := startProgress(&out)
			p.width = width
			for _, reason := range []string{"pulling\nthe image", "pulling the image", "", "ready"} {
				p.update(reason)
			}
			p.stop()
			if out.String() != want {
				t.Errorf("width %d: got %q, want %q", width, out.String(), want)
			}
		})
	}
}

func TestCompletionEndsWithTheArguments(t *testing.T) {
	cmd := &cobra.Command{Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.FixedCompletions([]string{"demo"}, 0)}
	explainArguments(cmd)
	first, _ := cmd.ValidArgsFunction(cmd, nil, "")
	second, _ := cmd.ValidArgsFunction(cmd, first, "")
	if len(first) != 1 || len(second) != 0 {
		t.Errorf("offered %q and then %q, want one name and then none", first, second)
	}
}

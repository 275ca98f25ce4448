package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// checkout is the folder in which a reader of the tutorial types its commands.
const checkout = "../.."

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// onlyLooks matches the commands that change nothing, which a reader would repeat until the answer comes.
	onlyLooks = regexp.MustCompile(`^(curl|kubectl get|raykeeper doctor) [^\n]*\n$`)
)

// tutorialStep is an sh block of the tutorial, with the text block that shows its output, if there is one.
type tutorialStep struct{ commands, output string }

func TestTutorial(t *testing.T) {
	s := quick(t)
	if !s.inLab() {
		t.Skip("the tutorial is written for the lab")
	}
	steps := s.readTutorial()
	s.checkTutorialSetUp(steps[0].commands)
	kubeconfig := s.kubeconfigForNamespace()
	for _, step := range steps[1:] {
		firstLine, _, _ := strings.Cut(step.commands, "\n")
		s.step(firstLine, func() { s.followTutorial(step, kubeconfig) })
	}
}

func (s *scene) readTutorial() []tutorialStep {
	s.Helper()
	var steps []tutorialStep
	for _, block := range codeBlock.FindAllStringSubmatch(s.read(checkout+"/docs/tutorial.md"), -1) {
		language, text := block[1], block[2]
		switch {
		case language == "sh":
			steps = append(steps, tutorialStep{commands: text})
		case language == "text" && len(steps) > 0 && steps[len(steps)-1].output == "":
			steps[len(steps)-1].output = text
		default:
			s.Fatalf("this block of the tutorial is neither commands (sh) nor their output (text):\n%s", block[0])
		}
	}
	if len(steps) < 2 {
		s.Fatalf("want the set-up and at least one step in the tutorial, got %q", steps)
	}
	return steps
}

// checkTutorialSetUp compares the first block, which cannot run inside a cluster, with what the
// Makefile and -install do before this test starts.
func (s *scene) checkTutorialSetUp(commands string) {
	s.Helper()
	s.equal("the tutorial's set-up", strings.Split(strings.TrimSpace(commands), "\n"), []string{
		"make build lab",
		"bin/lab run --ray " + oldRay + " -- bash",
		"helm install raykeeper " + strings.TrimPrefix(chart, checkout+"/") + " --wait",
	})
	makefile := s.read(checkout + "/Makefile")
	for _, pattern := range []string{`(?m)^build:`, `(?m)^lab:`, `bin/lab run --ray \S*` + regexp.QuoteMeta(oldRay) + `\S* --`} {
		if !regexp.MustCompile(pattern).MatchString(makefile) {
			s.Errorf("the tutorial's set-up relies on %s, which the Makefile lacks", pattern)
		}
	}
}

// kubeconfigForNamespace returns a kubeconfig under which commands need no --namespace.
func (s *scene) kubeconfigForNamespace() string {
	s.Helper()
	file := filepath.Join(s.TempDir(), "kubeconfig")
	s.must(os.WriteFile(file, []byte(s.kubectl("config", "view", "--minify", "--flatten")), 0o600))
	s.kubectl("--kubeconfig", file, "config", "set-context", "--current", "--namespace", s.namespace)
	return file
}

// followTutorial runs a step as a reader would, but in the test's namespace.
func (s *scene) followTutorial(step tutorialStep, kubeconfig string) {
	s.Helper()
	script := strings.ReplaceAll(step.commands, "-svc.default:", "-svc."+s.namespace+":")
	runScript := func() (string, error) {
		return run(s.Context(), "", "env", "--chdir", checkout, "KUBECONFIG="+kubeconfig, "bash", "-eo", "pipefail", "-c", script)
	}
	if !onlyLooks.MatchString(script) {
		output, err := runScript()
		s.must(err)
		s.must(step.checkOutput(output))
		return
	}
	s.eventually(func() error {
		// The doctor exits with 1 when it finds a fault, so a command that only looks is judged by its output.
		output, err := runScript()
		if mismatch := step.checkOutput(output); mismatch != nil {
			return errors.Join(mismatch, err)
		}
		return nil
	})
}

// checkOutput looks for the lines that the page shows, in their order. In them, "..." matches any text,
// and the width of a column does not count.
func (step tutorialStep) checkOutput(output string) error {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	remaining := strings.Split(output, "\n")
	for line := range strings.Lines(step.output) {
		if squeeze(line) == "..." {
			continue
		}
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), `\.\.\.`, ".*") + "$")
		found := slices.IndexFunc(remaining, func(got string) bool { return pattern.MatchString(squeeze(got)) })
		if found < 0 {
			return fmt.Errorf("the tutorial shows the line %q, but the output is:\n%s", squeeze(line), output)
		}
		remaining = remaining[found+1:]
	}
	return nil
}

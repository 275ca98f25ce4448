package leader

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestScopeOfAPod(t *testing.T) {
	for containers, want := range map[string]string{
		"":                                  "manages all namespaces",
		"--watch-namespace=":                "manages all namespaces",
		"--watch-namespace x,ours":          "manages namespace ours too",
		"-watch-namespace=x":                "",
		"--watch-namespace x|--config=mesh": "",
		"--watch-namespace=$(NAMESPACES)":   "may manage our namespaces (its --watch-namespace is no plain list of names)",
		"--config f":                        "may manage our namespaces (its settings are in a file)",
		"--config=f --watch-namespace=x":    "may manage our namespaces (its settings are in a file)",
	} {
		var pod corev1.Pod
		for args := range strings.SplitSeq(containers, "|") {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Args: strings.Fields(args)})
		}
		if got := scopeOfPod(&pod).overlap([]string{"ours"}); got != want {
			t.Errorf("%q: got %q, want %q", containers, got, want)
		}
		if scopeOfPod(&pod).overlap(nil) == "" {
			t.Errorf("%q is no rival of an operator for all namespaces", containers)
		}
	}
}

package diagnose

import (
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const serveTraceback = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\n    ^^^\n" +
	"  File \"b.py\", line 2, in g\n"

func TestServeCause(t *testing.T) {
	for message, want := range map[string]string{
		"Deploying app 'a' failed with exception:\n" + serveTraceback +
			"ModuleNotFoundError: No module named 'x'\n": "ModuleNotFoundError: No module named 'x'",
		serveTraceback + "KeyError: 1\n\nDuring handling:\n\n" + serveTraceback + "BadModel: no\nweights": "BadModel: no weights",

		"Deployment 'D' has 1 replicas\nthat wait for resources.": "Deployment 'D' has 1 replicas that wait for resources",
		strings.Repeat("a ", 500):                                 strings.Repeat("a ", 98) + "a...",
	} {
		if got := ServeCause(message); got != want {
			t.Errorf("%q gives %q, want %q", message, got, want)
		}
	}
}

func TestServiceBriefCutsATraceback(t *testing.T) {
	got := ServiceBrief(Finding{Reason: rayv1.ReasonCrashLoop, Message: "it exited: " + Quote(serveTraceback), Fix: "Read its log."})
	if want := "it exited; kubectl describe shows the traceback. Read its log."; got.String() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

package diagnose

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestDisruptedPodIsNeverSaidToStart(t *testing.T) {
	type edit func(*corev1.Pod)
	unready := func(reason string) edit {
		return func(p *corev1.Pod) {
			p.Status.Conditions[0].Status, p.Status.Conditions[0].Reason = corev1.ConditionFalse, reason
		}
	}
	target := func(reason string) edit {
		return func(p *corev1.Pod) {
			marked := corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason}
			p.Status.Conditions = append(p.Status.Conditions, marked)
		}
	}
	failed := func(reason string) edit {
		return func(p *corev1.Pod) {
			p.Status.Phase, p.Status.Reason, p.Status.Message = corev1.PodFailed, reason, "the node's words"
		}
	}
	deleted := func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }
	for name, tc := range map[string]struct {
		edits        []edit
		reason, text string
	}{
		"its node is lost": {[]edit{unready("")}, rayv1.ReasonNodeUnreachable, "its node is unreachable (node)"},
		"and it is evicted for it": {[]edit{unready(""), target(byTaintManager), deleted}, rayv1.ReasonNodeUnreachable,
			"its node is unreachable"},
		"its Node is deleted": {[]edit{target(byPodCollector), failed("")}, rayv1.ReasonNodeUnreachable, "was deleted"},
		"a taint":             {[]edit{target(byTaintManager), deleted}, rayv1.ReasonEvicted, "NoExecute"},
		"a drain":             {[]edit{target(byEvictionAPI), deleted}, rayv1.ReasonEvicted, "it was evicted from node"},
		"pressure": {[]edit{target(corev1.PodReasonTerminationByKubelet), failed("Evicted")},
			rayv1.ReasonEvicted, "it was evicted: the node's words"},
		"a shutdown": {[]edit{target(corev1.PodReasonTerminationByKubelet), failed("Terminated")},
			rayv1.ReasonEvicted, "the node's words"},
		"the scheduler preempts": {[]edit{target(corev1.PodReasonPreemptionByScheduler), deleted}, rayv1.ReasonPreempted, "preempted"},
		"the kubelet preempts":   {[]edit{failed("Preempting")}, rayv1.ReasonPreempted, "preempted"},

		"a readiness gate":        {[]edit{unready("ReadinessGatesNotReady")}, rayv1.ReasonStarting, ""},
		"another container":       {[]edit{unready("ContainersNotReady")}, rayv1.ReasonStarting, ""},
		"a target that is spared": {[]edit{unready("ContainersNotReady"), target(byEvictionAPI)}, rayv1.ReasonStarting, ""},
		"a plain deletion":        {[]edit{deleted}, rayv1.ReasonTerminating, ""},
	} {
		pod := podWith("p", corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", Ready: true}},
		})
		for _, edit := range tc.edits {
			edit(pod)
		}
		if got := Pod(pod); got.Reason != tc.reason || !strings.Contains(got.Message, tc.text) || (LossOf(pod) != nil) != got.Fault() {
			t.Errorf("%s: got %s: %s, and the loss %v", name, got.Reason, got, LossOf(pod))
		}
	}
}

func TestUnbuiltGoesByTheLatestEvent(t *testing.T) {
	event := func(kind, reason string, second int64) corev1.Event {
		return corev1.Event{Type: kind, Reason: reason, Message: "words", LastTimestamp: metav1.NewTime(time.Unix(second, 0))}
	}
	mount := event("Warning", "FailedMount", 5)
	for name, tc := range map[string]struct {
		events []corev1.Event
		want   bool
	}{
		"no event":                {nil, false},
		"a failed mount":          {[]corev1.Event{event("Normal", "Scheduled", 5), mount}, true},
		"no sandbox":              {[]corev1.Event{event("Warning", "FailedCreatePodSandBox", 1)}, true},
		"a mount that has passed": {[]corev1.Event{event("Normal", "Pulling", 6), mount}, false},
		"within the same second":  {[]corev1.Event{mount, event("Normal", "Pulling", 5)}, false},
	} {
		if got := Unbuilt(podWith("p", corev1.PodStatus{}), tc.events); (got != nil) != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestNoAdviceToRaiseALimitThatNoFieldSets(t *testing.T) {
	for _, name := range []string{
		desired.WaitContainerName, desired.TLSWaitContainerName,
		rayv1.AutoscalerContainer, rayv1.CollectorContainer, rayv1.SubmitterContainer,
	} {
		pod := podWith("p", corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{{Name: name, State: ended(137, OOMKilled)}}})
		if got := Pod(pod); got.Reason != rayv1.ReasonOutOfMemory || got.Fix == FixMemory {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestSummary(t *testing.T) {
	const traceback = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\n"
	for message, want := range map[string]string{
		"exit code 1.": "exit code 1",
		"setup failed:\n" + traceback + "OSError: no wheel\n":                      "setup failed: OSError: no wheel",
		"setup failed: " + traceback + "OSError: no wheel":                         "setup failed: OSError: no wheel",
		traceback + "ray.exceptions.RayTaskError(KeyError): \x1b[36mx\x1b[0m\nbye": "ray.exceptions.RayTaskError(KeyError): x",
		"first\nsecond\nlast\n\n":                                                  "first: last",
	} {
		if got := Summary(message); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestLoggedMismatch(t *testing.T) {
	for _, log := range []string{
		"RuntimeError: Ray cluster at x:1 has version 2.1.0, but this processis running Ray version 2.2.0.\n",
		"RuntimeError: Ray version mismatch: cluster has Ray version 2.1.0 but local Ray version is 2.2.0\n",
	} {
		if got := LoggedMismatch(log); got != "it has Ray 2.2.0, so it cannot join a head that has 2.1.0" {
			t.Errorf("%q: got %q", log, got)
		}
	}
}

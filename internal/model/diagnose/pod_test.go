package diagnose

import (
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func podWith(name string, status corev1.PodStatus) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "ns"},
		Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "ray", Image: "ray:1"}, {Name: "aside"}}},
		Status:     status,
	}
}

func waiting(reason string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
}

func ended(code int32, reason string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
}

func containers(list []corev1.ContainerStatus) corev1.PodStatus {
	return corev1.PodStatus{ContainerStatuses: list}
}

func unscheduled(reason, message string) corev1.PodStatus {
	condition := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message}
	return corev1.PodStatus{Conditions: []corev1.PodCondition{condition}}
}

func TestProgramsOutputLosesItsSecrets(t *testing.T) {
	const output = "ray start --redis-password=hunter2-secret failed"
	state := ended(1, "Error")
	state.Terminated.Message = output
	pod := podWith("p", corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", State: state}}})
	for _, got := range []string{Pod(pod).String(), Abridge(output)} {
		if strings.Contains(got, "hunter2") || !strings.Contains(got, "--redis-password=[removed] failed") {
			t.Errorf("got %q", got)
		}
	}
}

func TestPod(t *testing.T) {
	type statuses = []corev1.ContainerStatus
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	for _, tc := range []struct {
		status       corev1.PodStatus
		reason, text string
	}{
		{corev1.PodStatus{}, rayv1.ReasonStarting, "kubectl -n ns describe pod p"},
		{unscheduled("", "no GPU."),
			rayv1.ReasonUnschedulable, "scheduled: no GPU. Add nodes"},
		{unscheduled(corev1.PodReasonSchedulingGated, ""),
			rayv1.ReasonSchedulingGated, "gates"},
		{corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "disk full"}, rayv1.ReasonEvicted,
			"it was evicted: disk full"},
		{containers(statuses{{Name: "ray", State: waiting("ImagePullBackOff")}}), rayv1.ReasonImagePullFailed, `"ray:1"`},
		{containers(statuses{{Name: "aside", State: waiting("CreateContainerConfigError")}}), rayv1.ReasonContainerConfig, `"aside"`},
		{corev1.PodStatus{InitContainerStatuses: statuses{{Name: "done", State: ended(0, "Completed")}, {Name: "wait", State: running}}},
			rayv1.ReasonStarting, `init container "wait"`},
		{corev1.PodStatus{InitContainerStatuses: statuses{
			{Name: "init", RestartCount: 1, State: waiting("CrashLoopBackOff"), LastTerminationState: ended(3, "Error")},
		}},
			rayv1.ReasonCrashLoop, "code 3 (Error) after 1 restart. Read its log: kubectl -n ns logs p -c init --previous"},
		{containers(statuses{{Name: "aside", State: ended(1, "Error")}, {Name: "ray", State: ended(137, OOMKilled)}}),
			rayv1.ReasonOutOfMemory, "memory limit"},
		{containers(statuses{{Name: "ray", RestartCount: 4, State: running, LastTerminationState: ended(1, "Error")}}),
			rayv1.ReasonCrashLoop, "after 4 restarts"},
		{containers(statuses{{Name: "ray", RestartCount: 1, State: running, LastTerminationState: ended(1, "Error")}}),
			rayv1.ReasonStarting, "not ready yet"},
	} {
		if got := Pod(podWith("p", tc.status)); got.Reason != tc.reason || !strings.Contains(got.String(), tc.text) {
			t.Errorf("got %s: %s\nwant %s with %q", got.Reason, got, tc.reason, tc.text)
		}
	}
}

func TestGroupShowsAFaultBeforeAWait(t *testing.T) {
	ready := podWith("a", corev1.PodStatus{
		Phase:      corev1.PodRunning,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	})
	broken := podWith("c", corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", State: waiting("ErrImagePull")}}})
	pods := []*corev1.Pod{ready, podWith("b", corev1.PodStatus{}), broken}
	if got := Group("gpu", pods, 3); got == nil || !strings.HasPrefix(got.Message, `worker group "gpu": 1 of 3 Pods ready; Pod c: `) {
		t.Errorf("got %v", got)
	}
	if got := Group("gpu", pods, 1); got != nil {
		t.Errorf("enough Pods are ready, but got %v", got)
	}
}

func TestQuoteIsOneBoundedLine(t *testing.T) {
	got := Quote("a\n\tb\xff " + strings.Repeat("é", 5000))
	if !strings.HasPrefix(got, "a b é") || len(got) > maxQuoted || !utf8.ValidString(got) {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}

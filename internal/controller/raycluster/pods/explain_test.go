package pods

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func TestFaultsOfPodsAreNamed(t *testing.T) {
	unscheduled := func(reason, message string) string {
		const status = `status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: %s, message: %q}]}`
		return fmt.Sprintf(status, reason, message)
	}
	waiting := func(reason, message, last string) string {
		return fmt.Sprintf(`
spec: {containers: [{name: ray, image: "ray:1"}]}
status:
  conditions: []
  containerStatuses: [{name: ray, image: "ray:1", restartCount: 3, state: {waiting: {reason: %s, message: %q}}, lastState: {%s}}]`,
			reason, message, last)
	}
	for _, tc := range []struct{ overlay, want string }{
		{unready, "PodsStarting: Pod"},
		{unscheduled("Unschedulable", "3 Insufficient cpu."), "Unschedulable: Insufficient cpu"},
		{unscheduled("SchedulingGated", ""), "SchedulingGated: Pod"},
		{waiting("ImagePullBackOff", "Back-off", ""), rayv1.ReasonImagePullFailed + ": ray:1"},
		{waiting("CreateContainerConfigError", `secret "keys" not found`, ""), rayv1.ReasonContainerConfig + `: secret "keys"`},
		{waiting("CrashLoopBackOff", "", "terminated: {exitCode: 42, reason: Error}"), rayv1.ReasonCrashLoop + ": 42"},
		{waiting("CrashLoopBackOff", "", "terminated: {exitCode: 137, reason: OOMKilled}"), rayv1.ReasonOutOfMemory + ": memory limit"},
		{waiting("CrashLoopBackOff", "", "terminated: {exitCode: 137, reason: OOMKilled}"), rayv1.ReasonOutOfMemory + ": OOMKilled"},
	} {
		reason, _, _ := strings.Cut(tc.want, ": ")
		for subject, pods := range map[string][]*corev1.Pod{
			"head: ":           {head(tc.overlay), worker("a", 0)},
			`worker group "g"`: {head(), worker("a", 0, tc.overlay)},
		} {
			got := explain(Observed{Cluster: clustertest.Cluster("", pods...)}, Running, nil, nil)
			clustertest.Expect(t, subject, got, tc.want)
			clustertest.Expect(t, subject, got, reason+": "+subject)
		}
	}
}

func TestFirstCause(t *testing.T) {
	const noImage = `status: {conditions: [], containerStatuses: [{name: ray, state: {waiting: {reason: ErrImagePull}}}]}`
	quota := []diagnose.Finding{{Reason: rayv1.ReasonQuotaExceeded}}
	starting, twin := list(head(), worker("a", 0, unready)), head("metadata: {name: twin}")
	const redis = `spec: {gcsFaultToleranceOptions: {redisAddress: "r:1"}}`
	stranded := list(head(clustertest.Overdue, unready))
	evicted := &loss{group: "g", Loss: diagnose.Loss{At: clustertest.Now, Finding: diagnose.Finding{Message: "Pod x"}}}
	crashed := map[string]groupCrashes{"g": {rounds: 2, cause: diagnose.Finding{Reason: rayv1.ReasonCrashLoop}}}
	for name, tc := range map[string]struct {
		overlay string
		phase   Phase
		pods    []*corev1.Pod
		foreign *corev1.Pod
		blocked []diagnose.Finding
		crashes map[string]groupCrashes
		lost    *loss
		want    string
	}{
		"ready":                     {pods: list(head(), worker("a", 0))},
		"a fault outranks a start":  {pods: list(head(unready), worker("a", 0, noImage)), want: rayv1.ReasonImagePullFailed},
		"a refused step":            {pods: starting, blocked: quota, want: rayv1.ReasonQuotaExceeded},
		"but not while suspended":   {phase: Suspended, blocked: quota, want: "Suspended: spec.suspend"},
		"suspending":                {phase: Suspending, pods: list(head(), worker("a", 0, unsent)), want: "Suspending: 1 Pod to go"},
		"two heads":                 {phase: TwoHeads, pods: list(head(), twin), want: rayv1.ReasonMultipleHeads + ": twin"},
		"one went during the pass":  {phase: TwoHeads, pods: list(head()), want: "PodsStarting: has just gone"},
		"new Pods keep dying":       {pods: starting, crashes: crashed, want: rayv1.ReasonCrashLoop + ": keep dying"},
		"a replacement starts":      {pods: starting, lost: evicted, want: "PodsStarting: recovering from the loss of Pod x"},
		"an earlier cluster's head": {foreign: head(), want: "PodsTerminating: an earlier cluster"},
		"somebody else's head": {
			foreign: head("metadata: {ownerReferences: []}"), want: "NameClash: another Pod has the labels",
		},
		"a head that may still write": {overlay: redis, pods: stranded, want: rayv1.ReasonNodeUnreachable + ": same Redis or volume"},
		"when to force it":            {overlay: redis, pods: stranded, want: rayv1.ReasonNodeUnreachable + ": machine is off"},
		"how to force it":             {overlay: redis, pods: stranded, want: rayv1.ReasonNodeUnreachable + ": delete pod head --force"},
		"a head that is kept lost": {
			overlay: keepLost + provisioned,
			want:    "HeadLost: its Pod is gone",
		},
	} {
		seen := Observed{Cluster: clustertest.Cluster(tc.overlay, tc.pods...), ForeignHead: tc.foreign, lastLoss: tc.lost}
		clustertest.Expect(t, name, explain(seen, tc.phase, tc.blocked, tc.crashes), tc.want)
	}
}

//go:build linux

package node

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPodStatus(t *testing.T) {
	ended := func(code int32) corev1.ContainerStatus {
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
		return corev1.ContainerStatus{ContainerID: "id", State: state}
	}
	ready := corev1.ContainerStatus{ContainerID: "id", Ready: true}
	for name, c := range map[string]struct {
		facts     facts
		container corev1.ContainerStatus
		stored    corev1.PodPhase
		want      string
	}{
		"not started":          {want: "Pending ContainersNotReady"},
		"ready":                {container: ready, want: "Running "},
		"about to restart":     {container: ended(1), want: "Running ContainersNotReady"},
		"succeeded":            {facts: facts{finished: true}, container: ended(0), want: "Succeeded PodCompleted"},
		"failed":               {facts: facts{finished: true}, container: ended(1), want: "Failed PodFailed"},
		"deleted before start": {facts: facts{finished: true}, want: "Failed PodFailed"},
		"late but clean exit":  {facts: facts{finished: true, deadlineExceeded: true}, container: ended(0), want: "Failed PodFailed"},
		"failed by another":    {container: ready, stored: corev1.PodFailed, want: "Failed PodFailed"},
	} {
		pod := &corev1.Pod{Status: corev1.PodStatus{Phase: c.stored}}
		c.facts.containers = []corev1.ContainerStatus{c.container}
		pod.Status = podStatus(pod, c.facts, now())
		if got := fmt.Sprint(pod.Status.Phase, " ", pod.Status.Conditions[2].Reason); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if diff := cmp.Diff(pod.Status, podStatus(pod, c.facts, metav1.NewTime(time.Now().Add(time.Hour)))); diff != "" {
			t.Errorf("%s: the same facts gave another status, which would be written for ever:\n%s", name, diff)
		}
	}
}

//go:build linux

package node

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	reasonDeadline  = "DeadlineExceeded"
	messageDeadline = "Pod was active on the node longer than the specified deadline"
)

// facts is what the node knows of a Pod.
type facts struct {
	startTime  metav1.Time
	ip, hostIP string
	// eviction is the message of a node-pressure eviction, if there was one.
	eviction string
	// finished means that no container runs or ever will.
	initialized, deadlineExceeded, finished bool
	// containers has the init containers first.
	containers []corev1.ContainerStatus
}

// podStatus returns the Pod's status with the node's part brought up to date.
func podStatus(pod *corev1.Pod, f facts, now metav1.Time) corev1.PodStatus {
	s := *pod.Status.DeepCopy()
	inits := len(pod.Spec.InitContainers)
	s.InitContainerStatuses, s.ContainerStatuses = f.containers[:inits], f.containers[inits:]
	s.ObservedGeneration, s.StartTime = pod.Generation, &f.startTime
	s.HostIP, s.HostIPs = f.hostIP, []corev1.HostIP{{IP: f.hostIP}}
	if f.ip != "" {
		s.PodIP, s.PodIPs = f.ip, []corev1.PodIP{{IP: f.ip}}
	}
	if !terminal(s.Phase) {
		s.Phase = phase(f, s.ContainerStatuses)
		if s.Phase == corev1.PodFailed && f.deadlineExceeded {
			s.Reason, s.Message = reasonDeadline, messageDeadline
		}
		if f.finished && f.eviction != "" {
			markEvicted(&s, f.eviction, now)
		}
	}
	containers := containersReady(pod, s.Phase, f.containers)
	for _, c := range []corev1.PodCondition{
		condition(corev1.PodReadyToStartContainers, f.ip != "" && !f.finished, "", ""),
		initialized(pod, f),
		podReady(pod, containers),
		containers,
		condition(corev1.PodScheduled, true, "", ""),
	} {
		c.ObservedGeneration = pod.Generation
		s.Conditions = setCondition(s.Conditions, c, now)
	}
	return s
}

func phase(f facts, containers []corev1.ContainerStatus) corev1.PodPhase {
	failed := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || c.State.Terminated.ExitCode != 0
	}
	neverRan := func(c corev1.ContainerStatus) bool { return c.ContainerID == "" }
	switch {
	case f.finished && (f.deadlineExceeded || slices.ContainsFunc(containers, failed)):
		return corev1.PodFailed
	case f.finished:
		return corev1.PodSucceeded
	case slices.ContainsFunc(containers, neverRan):
		return corev1.PodPending
	}
	return corev1.PodRunning
}

func terminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

func initialized(pod *corev1.Pod, f facts) corev1.PodCondition {
	var waiting []string
	for i, c := range pod.Spec.InitContainers {
		if status := f.containers[i]; !f.initialized && !status.Ready && (!isSidecar(&c) || !*status.Started) {
			waiting = append(waiting, c.Name)
		}
	}
	message := fmt.Sprintf("containers with incomplete status: %s", waiting)
	return condition(corev1.PodInitialized, waiting == nil, "ContainersNotInitialized", message)
}

func containersReady(pod *corev1.Pod, phase corev1.PodPhase, statuses []corev1.ContainerStatus) corev1.PodCondition {
	switch phase {
	case corev1.PodSucceeded:
		return condition(corev1.ContainersReady, false, "PodCompleted", "")
	case corev1.PodFailed:
		return condition(corev1.ContainersReady, false, "PodFailed", "")
	}
	var unready []string
	for i, status := range statuses {
		if !status.Ready && (i >= len(pod.Spec.InitContainers) || isSidecar(&pod.Spec.InitContainers[i])) {
			unready = append(unready, status.Name)
		}
	}
	message := fmt.Sprintf("containers with unready status: %s", unready)
	return condition(corev1.ContainersReady, unready == nil, "ContainersNotReady", message)
}

func podReady(pod *corev1.Pod, containers corev1.PodCondition) corev1.PodCondition {
	if containers.Status != corev1.ConditionTrue {
		return condition(corev1.PodReady, false, containers.Reason, containers.Message)
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if !isTrue(pod, gate.ConditionType) {
			message := fmt.Sprintf(`the status of pod readiness gate %q is not "True"`, gate.ConditionType)
			return condition(corev1.PodReady, false, "ReadinessGatesNotReady", message)
		}
	}
	return condition(corev1.PodReady, true, "", "")
}

func isTrue(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

// condition gives the reason and the message only to a condition that does not hold.
func condition(kind corev1.PodConditionType, holds bool, reason, message string) corev1.PodCondition {
	if holds {
		return corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
	}
	return corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

func setCondition(conditions []corev1.PodCondition, c corev1.PodCondition, now metav1.Time) []corev1.PodCondition {
	c.LastTransitionTime = now
	i := slices.IndexFunc(conditions, func(old corev1.PodCondition) bool { return old.Type == c.Type })
	if i < 0 {
		return append(conditions, c)
	}
	if conditions[i].Status == c.Status {
		c.LastTransitionTime = conditions[i].LastTransitionTime
	}
	conditions[i] = c
	return conditions
}

// setState moves a container on. The end of its last run becomes its last state.
func setState(status *corev1.ContainerStatus, state corev1.ContainerState) {
	if status.State.Terminated != nil {
		status.LastTerminationState = status.State
	}
	status.State, status.Ready, status.Started = state, false, new(false)
}

// finalizeWaiting gives its final state to a container that was waiting when its Pod finished.
// unblocked means that no init container held it up.
func finalizeWaiting(status *corev1.ContainerStatus, unblocked bool) {
	switch {
	case status.State.Waiting == nil:
	case status.LastTerminationState.Terminated != nil:
		status.State, status.LastTerminationState = status.LastTerminationState, corev1.ContainerState{}
	case unblocked:
		status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: 137, Reason: "ContainerStatusUnknown",
			Message: "The container could not be located when the pod was terminated",
		}}
	}
}

func isSidecar(c *corev1.Container) bool {
	return ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// restarts reports whether a container that ended with exitCode starts again.
func restarts(policy corev1.RestartPolicy, c *corev1.Container, init bool, exitCode int32) bool {
	switch {
	case isSidecar(c):
		return true
	case policy == corev1.RestartPolicyNever:
		return false
	}
	return exitCode != 0 || policy == corev1.RestartPolicyAlways && !init
}

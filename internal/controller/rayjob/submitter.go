package rayjob

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// submitter is the state of the Job in K8sJobMode, or of the sidecar in SidecarMode.
type submitter struct {
	// job is the RayJob's own Job, even if it is being deleted.
	job *batchv1.Job
	// orphan is a Job that a restore left without an owner.
	orphan *batchv1.Job
	// launched means that it has been free to submit.
	launched, ended, failed bool
	// custom means that it runs the user's own command.
	custom bool
	// pods are those in which it runs, if they have been read. noPods means that its Job has none at all.
	pods   []*corev1.Pod
	noPods bool
	// unreachable means that its end will not be reported, as on a lost node.
	unreachable bool
	// exit says how it ended.
	exit string
	// delay says why it has not submitted yet.
	delay *diagnose.Finding
}

func (s *submitter) active() bool { return s.launched && !s.ended }

// sidecarOf reads the sidecar's state from the head Pod. The attempt may be nil.
func sidecarOf(head *corev1.Pod, a *attempt) submitter {
	_, signalled := head.Annotations[rayv1.AnnotationSubmit]
	s := submitter{
		launched:    signalled || (a != nil && a.Adopted),
		pods:        []*corev1.Pod{head},
		unreachable: diagnose.Unreachable(head) || diagnose.PodEnded(head) || head.DeletionTimestamp != nil,
	}
	if status := diagnose.Container(head, rayv1.SubmitterContainer); status != nil && status.State.Terminated != nil {
		s.launched, s.ended = true, true
		s.failed = status.State.Terminated.ExitCode != 0
		s.exit = describeExit(status.State.Terminated)
	}
	return s
}

// notePods takes in all the Pods of the submitter's Job.
func (s *submitter) notePods(pods []*corev1.Pod, now time.Time) {
	s.noPods = len(pods) == 0
	for _, pod := range pods {
		s.noteStuckPod(pod, now)
		// No other Pod follows one that has succeeded.
		s.ended = s.ended || diagnose.Succeeded(pod) && pod.DeletionTimestamp == nil
		s.unreachable = s.unreachable || diagnose.Unreachable(pod)
		if !diagnose.PodDead(pod) {
			s.pods = append(s.pods, pod)
		}
	}
}

// noteStuckPod takes the submitter's end from a Pod that will never end its Job: a mesh's proxy runs
// on in it, or its node is lost.
func (s *submitter) noteStuckPod(pod *corev1.Pod, now time.Time) {
	switch {
	case diagnose.PodEnded(pod):
	case diagnose.Overdue(pod, now):
		s.ended, s.failed = true, true
		s.exit = diagnose.Lingering(pod).Message
	case diagnose.PodDead(pod) && pod.DeletionTimestamp == nil && diagnose.OthersRun(pod):
		s.ended, s.failed = true, !diagnose.Succeeded(pod)
		s.exit = describePodExit(pod)
	}
}

// describePodExit returns "" if the Pod is nil, or its main container has not ended.
func describePodExit(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	status := diagnose.RayContainer(pod)
	if status == nil || status.State.Terminated == nil {
		return ""
	}
	return fmt.Sprintf("Pod %s ended with %s", pod.Name, describeExit(status.State.Terminated))
}

func describeExit(exit *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exit code %d (%s)", exit.ExitCode, exit.Reason)
	if exit.Message != "" {
		text += ": " + diagnose.Abridge(exit.Message)
	}
	return text
}

package rayjob

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// attempt binds one attempt to one run of one head. It is stored, as rayv1.AnnotationAttempt, before
// anything may submit. It is not in status, since KubeRay's CRDs would prune it there.
type attempt struct {
	// Job and Cluster tell the present attempt's record from an earlier one, or a copied one.
	Job     types.UID `json:"job"`
	Cluster string    `json:"cluster"`

	Mode     rayv1.SubmissionMode `json:"mode"`
	Head     string               `json:"head"`
	HeadUID  types.UID            `json:"headUID"`
	Restarts int32                `json:"restarts"`
	// Session is Ray's own name for this run of the head. It shows a restart before the Pod does.
	Session string `json:"session"`
	// Adopted is set when the attempt was found under way. It may have been submitted, so the
	// operator does not submit it.
	Adopted bool `json:"adopted,omitempty"`
}

// attemptOf returns the record of the present attempt, or nil if it has no head yet.
func attemptOf(job *rayv1.RayJob) *attempt {
	a := storedAttempt(job)
	if a == nil || a.Job != job.UID || a.Cluster != job.Status.RayClusterName {
		return nil
	}
	return a
}

// storedAttempt returns what the annotation holds, whichever attempt or object it was written for.
func storedAttempt(job *rayv1.RayJob) *attempt {
	var a attempt
	if json.Unmarshal([]byte(job.Annotations[rayv1.AnnotationAttempt]), &a) != nil {
		return nil
	}
	return &a
}

// headLoss says how the attempt's head was lost, or returns "" while it runs.
func (a *attempt) headLoss(head *corev1.Pod) string {
	gone := head == nil || head.UID != a.HeadUID
	if !gone && head.DeletionTimestamp != nil && diagnose.LossOf(head) != nil {
		return "head: " + diagnose.LossOf(head).Message
	}
	if gone || head.DeletionTimestamp != nil {
		return fmt.Sprintf("its head Pod %s was deleted", a.Head)
	}
	status := diagnose.RayContainer(head)
	switch {
	case diagnose.PodDead(head), status != nil && status.State.Terminated != nil:
		return "its head died: " + diagnose.Pod(head).Message
	case status != nil && (status.RestartCount != a.Restarts || status.State.Waiting != nil):
		how := ""
		if exit := status.LastTerminationState.Terminated; exit != nil {
			how = fmt.Sprintf(" after exit code %d (%s)", exit.ExitCode, exit.Reason)
		}
		return fmt.Sprintf("Ray restarted in its head Pod %s%s", a.Head, how)
	}
	return ""
}

package rayjob

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

var now = time.Unix(1e9, 0)

type edit = func(*observation)

// observed returns a job in K8sJobMode that started an hour ago and runs in Ray, after the edits.
func observed(edits ...edit) observation {
	head := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "head", UID: "head"}}
	head.Spec.Containers = []corev1.Container{{Name: "ray"}}
	head.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: "127.0.0.1", ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", Ready: true}},
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	cluster := &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Name: "work-aaaaa"}}
	cluster.Status.State = rayv1.ClusterReady
	cluster.Spec.HeadGroupSpec.Template.Spec.Containers = head.Spec.Containers
	cluster.Spec.HeadGroupSpec.Template.Spec.Volumes = []corev1.Volume{{Name: desired.SubmitterVolume}}
	job := &rayv1.RayJob{ObjectMeta: metav1.ObjectMeta{Name: "work", UID: "job"}}
	job.Status = rayv1.RayJobStatus{
		JobDeploymentStatus: rayv1.JobDeploymentRunning, JobID: "id", RayClusterName: cluster.Name, StartTime: stamp(now.Add(-time.Hour)),
	}
	seen := observation{
		job: job, cluster: cluster, ownedCluster: true, head: head, clusterSuffix: "bbbbb", jobIDSuffix: "ccccc",
		attempt:   &attempt{Mode: rayv1.K8sJobMode, Head: "head", HeadUID: "head", Session: "one"},
		submitter: submitter{launched: true},
		reply:     &reply{answered: true, session: "one", everKnown: true, job: &ray.Job{Status: "RUNNING"}},
	}
	all(edits...)(&seen)
	return seen
}

func planOf(seen observation) plan { return makePlan(seen, DefaultSettings(), desired.Options{}, now) }

// planCase is one row of a table.
type planCase struct {
	given edit
	// want is the state, jobStatus and status.reason, and then each action after a plus sign.
	want string
	// ready is part of the Ready condition, written as "Reason: message".
	ready string
}

func checkPlans(t *testing.T, base edit, cases map[string]planCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			seen := observed(base, c.given)
			plan := planOf(seen)
			if got := summarize(plan); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if got := readyOf(nextStatus(seen, plan, nil, now)); !strings.Contains(got, c.ready) {
				t.Errorf("Ready is %q, and lacks %q", got, c.ready)
			}
		})
	}
}

func readyOf(status *rayv1.RayJobStatus) string {
	ready := meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady)
	return ready.Reason + ": " + ready.Message
}

func summarize(p plan) string {
	var actions []string
	for action, planned := range map[string]bool{
		"+create": p.createCluster, "+removeCluster": p.removeCluster, "+suspendWorkers": p.suspendWorkers,
		"+launch": p.launchSubmitter, "+removeSubmitter": p.removeSubmitter, "+dismiss": p.dismissSubmitter, "+retire": p.retireSubmitter,
		"+bind": p.bind != nil && !p.bind.Adopted, "+follow": p.bind != nil && p.bind.Adopted, "+deferred": len(p.deferred) > 0,
		"+removeService": p.removeService, "+removeFinalizer": p.removeFinalizer, "+removeSelf": p.removeSelf,
	} {
		if planned {
			actions = append(actions, action)
		}
	}
	slices.Sort(actions)
	words := append([]string{string(p.status.JobDeploymentStatus), string(p.status.JobStatus), p.status.Reason}, actions...)
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func all(edits ...edit) edit {
	return func(o *observation) {
		for _, edit := range edits {
			edit(o)
		}
	}
}

// Edits of the RayJob.

func inState(state rayv1.JobDeploymentStatus) edit {
	return func(o *observation) { o.job.Status.JobDeploymentStatus = state }
}

func stored(status rayv1.JobStatus) edit {
	return func(o *observation) { o.job.Status.JobStatus = status }
}

func inMode(mode rayv1.SubmissionMode) edit {
	return func(o *observation) {
		o.job.Spec.SubmissionMode = mode
		if o.attempt != nil {
			o.attempt.Mode = mode
		}
	}
}

// failing gives the job a failure that was recorded some time ago.
func failing(reason string, ago time.Duration) edit {
	return func(o *observation) {
		o.job.Status.Reason, o.job.Status.JobStatus = reason, rayv1.JobRunning
		o.job.Status.Conditions = []metav1.Condition{
			{Type: rayv1.ConditionFailureTarget, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-ago))},
		}
	}
}

func late(o *observation)      { o.job.Spec.ActiveDeadlineSeconds = new(int32(1800)) }
func suspended(o *observation) { o.job.Spec.Suspend = true }
func retries(o *observation)   { o.job.Spec.BackoffLimit = new(int32(1)) }
func named(o *observation)     { o.job.Spec.JobID = "mine" }
func deleted(o *observation)   { o.job.DeletionTimestamp = stamp(now) }
func unbound(o *observation)   { o.attempt = nil }
func adopted(o *observation)   { o.attempt.Adopted = true }
func inherited(o *observation) { o.inherited = &takeover.Record{} }
func settled(o *observation)   { o.inherited = &takeover.Record{Settled: true} }

func invalid(o *observation) {
	o.verdict.Refusal = &diagnose.Finding{Reason: rayv1.ReasonInvalidSpec, Message: "a bad field"}
}

func shared(o *observation) {
	o.job.Spec.ClusterSelector = map[string]string{rayv1.LabelCluster: o.job.Status.RayClusterName}
	o.ownedCluster = false
}

// Edits of the reply.

func says(status string, ago time.Duration) edit {
	return func(o *observation) { o.reply.job = &ray.Job{Status: status, End: now.Add(-ago)} }
}

func silent(span time.Duration) edit {
	return func(o *observation) { o.reply.firstError, o.reply.failingSince = "502", now.Add(-span) }
}

func unasked(o *observation)    { o.reply = nil }
func unknown(o *observation)    { o.reply.job, o.reply.everKnown = nil, false }
func newSession(o *observation) { o.reply.session = "two" }

// Edits of the children.

func crashed(o *observation) {
	o.submitter.ended, o.submitter.failed, o.submitter.exit = true, true, "out of tries"
}
func done(o *observation)        { o.submitter.ended = true }
func custom(o *observation)      { o.submitter.custom = true }
func hasJob(o *observation)      { o.submitter.job = &batchv1.Job{} }
func noSubmitter(o *observation) { o.submitter = submitter{} }
func noCluster(o *observation)   { o.cluster, o.ownedCluster, o.head, o.reply = nil, false, nil, nil }
func headGone(o *observation)    { o.head, o.reply, o.job.Status.JobStatus = nil, nil, rayv1.JobRunning }
func restarted(o *observation)   { o.head.Status.ContainerStatuses[0].RestartCount++ }
func nodeLost(o *observation)    { o.head.Status.Conditions[0].Status = corev1.ConditionFalse }

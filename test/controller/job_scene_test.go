package controller

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const baseJob = inline(`
apiVersion: ray.io/v1
kind: RayJob
metadata: {generateName: job-}
spec:
  entrypoint: python main.py
  submissionMode: HTTPMode
  rayClusterSpec:
    rayVersion: 2.54.0
    headGroupSpec:
      template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.54.0"}]}}
`)

// Places in baseJob.
const (
	jobHead    = "/spec/rayClusterSpec/headGroupSpec"
	jobHeadPod = jobHead + "/template/spec"
)

var (
	withShutdown = set("/spec/shutdownAfterJobFinishes", true)
	withWorker   = set("/spec/rayClusterSpec/workerGroupSpecs", []any{addGroup("pool", 1).Value})
)

func inMode(mode rayv1.SubmissionMode) edit { return set("/spec/submissionMode", mode) }

func onCluster(name string) []edit {
	return []edit{remove("/spec/rayClusterSpec"), set("/spec/clusterSelector", map[string]string{rayv1.LabelCluster: name})}
}

// together runs the cases as subtests at the same time, all under the scene's one operator.
func together[C any](s *scene, cases map[string]C, test func(*scene, C)) {
	var running sync.WaitGroup
	for name, tc := range cases {
		running.Go(func() {
			s.Run(name, func(t *testing.T) {
				own := *s
				own.T = t
				test(&own, tc)
			})
		})
	}
	running.Wait()
}

// rayJob is a handle on a RayJob, and on the stand-in for the dashboard of every head that it gets.
type rayJob struct {
	object
	ray dashboard
}

func (s *scene) createJob(edits ...edit) rayJob {
	s.Helper()
	return s.createJobAt(s.startDashboard(), edits...)
}

func (s *scene) createJobAt(d dashboard, edits ...edit) rayJob {
	s.Helper()
	return rayJob{s.create(baseJob, append([]edit{set(jobHead+"/rayStartParams", d.params())}, edits...)...), d}
}

// sharedCluster is a ready cluster for jobs with onCluster.
func (s *scene) sharedCluster(d dashboard, edits ...edit) cluster {
	s.Helper()
	return s.readyCluster(append([]edit{remove(groups), remove("/metadata/name"), set("/metadata/generateName", "shared-"),
		set(head+"/rayStartParams", d.params())}, edits...)...)
}

func (s *scene) runningJob(edits ...edit) rayJob {
	s.Helper()
	j := s.createJob(edits...)
	j.start()
	return j
}

// start plays whoever submits in the job's mode, and has Ray start the driver.
func (j rayJob) start() {
	j.s.Helper()
	var spec rayv1.RayJobSpec
	j.read("spec", &spec)
	if spec.SubmissionMode == rayv1.InteractiveMode {
		j.waitStage(rayv1.JobDeploymentWaiting)
		j.ray.add("by-hand")
		j.edit(set("/spec/jobId", "by-hand"))
	}
	id := j.waitStage(rayv1.JobDeploymentRunning).JobID
	if spec.SubmissionMode == rayv1.K8sJobMode || spec.SubmissionMode == rayv1.SidecarMode {
		j.ray.add(id)
	}
	j.ray.waitKnown(id)
	j.ray.report(id, rayv1.JobRunning)
	j.waitCondition(rayv1.ConditionReady, metav1.ConditionFalse, rayv1.ReasonJobRunning)
}

func (j rayJob) status() (status rayv1.RayJobStatus) {
	j.s.Helper()
	j.read("status", &status)
	return status
}

func (j rayJob) patchStatus(fields string) {
	j.s.Helper()
	j.s.must(j.s.client.Status().Patch(j.s.Context(), j.get(), client.RawPatch(types.MergePatchType, []byte(`{"status": `+fields+`}`))))
}

func (j rayJob) waitStatus(want string, holds func(rayv1.RayJobStatus) bool) (status rayv1.RayJobStatus) {
	j.s.Helper()
	j.s.eventually(func() error {
		if status = j.status(); !holds(status) {
			return fmt.Errorf("%s: want %s, got %s", j.name, want, j.row())
		}
		return nil
	})
	return status
}

func (j rayJob) waitStage(stage rayv1.JobDeploymentStatus) rayv1.RayJobStatus {
	j.s.Helper()
	return j.waitStatus(string(stage), func(status rayv1.RayJobStatus) bool { return status.JobDeploymentStatus == stage })
}

// shows checks what kubectl and kstatus make of a job that has not ended.
func (j rayJob) shows(stage rayv1.JobDeploymentStatus, reason string, phrases ...string) {
	j.s.Helper()
	j.waitStage(stage)
	j.waitNotReady(reason, phrases...)
	j.s.equal("kstatus", j.s.kstatus(j.get()), kstatus.InProgressStatus)
	j.prints("deployment status=" + string(stage))
	j.lacks(rayv1.ConditionComplete, rayv1.ConditionFailed)
}

func (j rayJob) prints(cells ...string) {
	j.s.Helper()
	if row := j.row(); !containsAll(row, cells) {
		j.s.Errorf("kubectl get lacks %q: %s", cells, row)
	}
}

func (j rayJob) lacks(conditions ...string) {
	j.s.Helper()
	for _, kind := range conditions {
		j.s.equal("condition "+kind, j.condition(kind), (*metav1.Condition)(nil))
	}
}

func (j rayJob) succeed() rayv1.RayJobStatus {
	j.s.Helper()
	j.ray.report(j.status().JobID, rayv1.JobSucceeded)
	return j.waitComplete(rayv1.ReasonJobSucceeded)
}

func (j rayJob) crash() { j.ray.crash(j.status().JobID, "ValueError: no data\n") }

func (j rayJob) waitComplete(reason string) rayv1.RayJobStatus {
	j.s.Helper()
	j.waitCondition(rayv1.ConditionComplete, metav1.ConditionTrue, reason)
	j.waitReady()
	j.lacks(rayv1.ConditionFailed)
	j.prints("deployment status=Complete", "reason="+reason)
	return j.status()
}

func (j rayJob) waitFailed(reason string, phrases ...string) rayv1.RayJobStatus {
	j.s.Helper()
	j.s.equal("kstatus", j.s.kstatus(j.waitCondition(rayv1.ConditionFailed, metav1.ConditionTrue, reason, phrases...)), kstatus.FailedStatus)
	j.waitNotReady(reason, phrases...)
	j.lacks(rayv1.ConditionComplete)
	j.prints("deployment status=Failed")
	status := j.status()
	if status.Reason != reason || !containsAll(status.Message, phrases) || status.EndTime == nil || status.LastFailure == nil || status.LastFailure.Reason != reason {
		j.s.Fatalf("want an end time, and %s with %q in status and lastFailure, got %+v", reason, phrases, status)
	}
	return status
}

func counters(status rayv1.RayJobStatus) string {
	return fmt.Sprintf("%d succeeded, %d failed", *status.Succeeded, *status.Failed)
}

// cluster is that of the present attempt.
func (j rayJob) cluster() cluster {
	j.s.Helper()
	status := j.waitStatus("a cluster's name", func(status rayv1.RayJobStatus) bool { return status.RayClusterName != "" })
	return cluster{j.s.object("ray.io/v1", "RayCluster", status.RayClusterName)}
}

func (j rayJob) clustersCreated() int {
	return len(j.s.api.requests(creates("rayclusters"), mentions(j.name), succeeded))
}

func (j rayJob) submitter() object { return j.s.object("batch/v1", "Job", j.name) }

// endAnySubmitter ends the submitter, in the modes that have one, as it does after a failed job.
func (j rayJob) endAnySubmitter(mode rayv1.SubmissionMode) {
	j.s.Helper()
	if _, err := j.submitter().find(); err == nil {
		j.endSubmitter(batchv1.JobFailed)
	} else if mode == rayv1.SidecarMode {
		j.endSidecar(1)
	}
}

// endSubmitter writes what the Job controller would, for batchv1.JobComplete or batchv1.JobFailed.
func (j rayJob) endSubmitter(end batchv1.JobConditionType) {
	j.s.Helper()
	j.submitter().get()
	var job batchv1.Job
	j.s.must(j.s.client.Get(j.s.Context(), client.ObjectKey{Name: j.name}, &job))
	now, first, reason := metav1.Now(), batchv1.JobFailureTarget, batchv1.JobReasonBackoffLimitExceeded
	job.Status = batchv1.JobStatus{StartTime: &now, Failed: 3}
	if end == batchv1.JobComplete {
		first, reason = batchv1.JobSuccessCriteriaMet, batchv1.JobReasonCompletionsReached
		job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1}
	}
	for _, kind := range []batchv1.JobConditionType{first, end} {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: now})
	}
	j.s.must(j.s.client.Status().Update(j.s.Context(), &job))
}

// endSidecar ends the submitter in the head Pod, which makes that Pod unready.
func (j rayJob) endSidecar(code int32) {
	j.s.Helper()
	j.s.kubelet.report(new(j.cluster().head()), func(pod *corev1.Pod) corev1.PodStatus {
		status := ready(pod)
		status.Conditions = unready(pod).Conditions
		i := slices.IndexFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == rayv1.SubmitterContainer })
		status.ContainerStatuses[i].Ready = false
		status.ContainerStatuses[i].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.Now()}}
		return status
	})
}

// waitCollected waits for an object's deletion, and ends a foreground one as the garbage collector would.
func (o object) waitCollected() {
	o.s.Helper()
	o.s.eventually(func() error {
		u, err := o.find()
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		if slices.Equal(u.GetFinalizers(), []string{metav1.FinalizerDeleteDependents}) {
			u.SetFinalizers(nil)
			err = o.s.client.Update(o.s.Context(), u)
		}
		return fmt.Errorf("%s %s still exists (finalizers %q, last error %w)", o.kind.Kind, o.name, u.GetFinalizers(), err)
	})
}

func (o object) stays() {
	o.s.Helper()
	if u, err := o.find(); err != nil || u.GetDeletionTimestamp() != nil {
		o.s.Errorf("%s %s should have stayed (%v)", o.kind.Kind, o.name, err)
	}
}

func (s *scene) hasLabels(u *unstructured.Unstructured, want map[string]string) {
	s.Helper()
	for key, value := range want {
		s.equal(u.GetKind()+"'s label "+key, u.GetLabels()[key], value)
	}
}

// outlast returns once so many seconds have surely passed since a time that was stored in whole seconds.
func outlast(since *metav1.Time, seconds int) {
	time.Sleep(time.Until(since.Add(time.Duration(seconds+1) * time.Second)))
}

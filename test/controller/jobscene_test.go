package controller

import (
	"fmt"
	"net"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

const jobManifest inline = `
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: work}
spec:
  submissionMode: HTTPMode
  entrypoint: python work.py
  rayClusterSpec:
    headGroupSpec:
      template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.54.0"}]}}
    workerGroupSpecs:
    - groupName: pool
      replicas: 1
      template: {spec: {containers: [{name: ray, image: "rayproject/ray:2.54.0"}]}}
`

const (
	jobHeadSpec = "/spec/rayClusterSpec/headGroupSpec"
	jobGroups   = "/spec/rayClusterSpec/workerGroupSpecs"
)

// rayJob is a handle on a RayJob whose dashboard is a stand-in. All its attempts share that.
type rayJob struct {
	object
	dashboard *raytest.Dashboard
}

func inMode(mode rayv1.SubmissionMode) edit { return set("/spec/submissionMode", mode) }

func deletesItselfAfter(seconds int) edit {
	const strategy = `{deletionRules: [{policy: DeleteSelf, condition: {jobStatus: SUCCEEDED, ttlSeconds: %d}}]}`
	return set("/spec/deletionStrategy", inline(fmt.Sprintf(strategy, seconds)))
}

// listenDashboard returns a stand-in, and the rayStartParams of a head that leads to it.
func (s *scene) listenDashboard() (*raytest.Dashboard, map[string]string) {
	s.Helper()
	dashboard, err := raytest.ListenDashboard(podIP + ":0")
	s.must(err)
	s.Cleanup(dashboard.Close)
	_, port, err := net.SplitHostPort(dashboard.Address())
	s.must(err)
	return dashboard, map[string]string{"dashboard-port": port}
}

func (s *scene) createJob(edits ...edit) rayJob {
	s.Helper()
	dashboard, params := s.listenDashboard()
	return rayJob{s.create(jobManifest, append([]edit{set(jobHeadSpec+"/rayStartParams", params)}, edits...)...), dashboard}
}

// createSharedJob creates a job for the cluster "demo", which start then creates.
func (s *scene) createSharedJob(edits ...edit) (j rayJob, start func() cluster) {
	s.Helper()
	dashboard, params := s.listenDashboard()
	shared := []edit{remove("/spec/rayClusterSpec"), set("/spec/clusterSelector", map[string]string{rayv1.LabelCluster: "demo"})}
	return rayJob{s.create(jobManifest, append(shared, edits...)...), dashboard}, func() cluster {
		return s.readyCluster(set(head+"/rayStartParams", params))
	}
}

func (s *scene) runningJob(edits ...edit) rayJob {
	s.Helper()
	j := s.createJob(edits...)
	j.waitRunning()
	return j
}

func (j rayJob) status() (status rayv1.RayJobStatus) {
	j.s.Helper()
	j.read("status", &status)
	return status
}

func (j rayJob) cluster() cluster {
	j.s.Helper()
	return cluster{j.s.object("ray.io/v1", "RayCluster", j.status().RayClusterName)}
}

func (j rayJob) submitter() object { return j.s.object("batch/v1", "Job", j.name) }

func (j rayJob) waitState(want rayv1.JobDeploymentStatus) {
	j.s.Helper()
	j.s.eventually(func() error {
		if status := j.status(); status.JobDeploymentStatus != want {
			return fmt.Errorf("%s is %q, not %s: %v", j.name, status.JobDeploymentStatus, want, status.Conditions)
		}
		return nil
	})
}

func (j rayJob) waitRunning() {
	j.s.Helper()
	j.waitNotReady(rayv1.ReasonJobRunning)
}

// raySays sets the job's status in Ray.
func (j rayJob) raySays(status rayv1.JobStatus) {
	j.s.Helper()
	job := ray.Job{Status: string(status), Start: time.Now()}
	if status == rayv1.JobFailed {
		job.Message, job.ExitCode, job.Log = "the entrypoint failed", new(int32(7)), "last words\n"
	}
	if status != rayv1.JobRunning {
		job.End = time.Now()
	}
	j.dashboard.SetJob(j.status().JobID, job)
}

func (j rayJob) succeed() {
	j.s.Helper()
	j.raySays(rayv1.JobSucceeded)
	var submitter batchv1.Job
	if j.s.client.Get(j.s.Context(), client.ObjectKey{Name: j.name}, &submitter) == nil && len(submitter.Status.Conditions) == 0 {
		j.endSubmitter()
	}
	j.waitCondition(rayv1.ConditionComplete, metav1.ConditionTrue, rayv1.ReasonJobSucceeded)
	j.waitReady()
}

func (j rayJob) waitFailed(reason string, phrases ...string) {
	j.s.Helper()
	u := j.waitCondition(rayv1.ConditionFailed, metav1.ConditionTrue, reason, phrases...)
	j.s.equal("kstatus", j.s.kstatus(u), kstatus.FailedStatus)
	j.s.equal("status.reason", j.status().Reason, reason)
}

func (j rayJob) wantSubmissions(n int) {
	j.s.Helper()
	j.s.equal("submissions", len(j.dashboard.Submissions()), n)
}

// waitPolls waits until the operator has had a few more answers.
func (j rayJob) waitPolls() {
	j.s.Helper()
	before := j.dashboard.Calls()
	j.s.eventually(func() error {
		if made := j.dashboard.Calls() - before; made < 3 {
			return fmt.Errorf("only %d more calls to the dashboard", made)
		}
		return nil
	})
}

// failSubmitter and endSubmitter write what the Job controller would.
func (j rayJob) failSubmitter() {
	j.concludeSubmitter(nil, batchv1.JobFailureTarget, batchv1.JobFailed)
}
func (j rayJob) endSubmitter() {
	j.concludeSubmitter(new(metav1.Now()), batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
}

func (j rayJob) concludeSubmitter(completion *metav1.Time, kinds ...batchv1.JobConditionType) {
	j.s.Helper()
	var job batchv1.Job
	j.s.must(j.s.client.Get(j.s.Context(), client.ObjectKey{Name: j.name}, &job))
	job.Status.StartTime, job.Status.CompletionTime = &job.CreationTimestamp, completion
	for _, kind := range kinds {
		condition := batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Message: "out of tries"}
		job.Status.Conditions = append(job.Status.Conditions, condition)
	}
	j.s.must(j.s.client.Status().Update(j.s.Context(), &job))
}

func (s *scene) countClusters() int {
	s.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(rayv1.GroupVersion.WithKind("RayClusterList"))
	s.must(s.client.List(s.Context(), list))
	return len(list.Items)
}

// startSubmitterPod makes the Pod that the Job controller would.
func (j rayJob) startSubmitterPod(edits ...edit) *corev1.Pod {
	j.s.Helper()
	var spec batchv1.JobSpec
	j.submitter().read("spec", &spec)
	pod := &corev1.Pod{ObjectMeta: spec.Template.ObjectMeta, Spec: spec.Template.Spec}
	pod.APIVersion, pod.Kind = "v1", "Pod"
	pod.Name = j.name + "-submitter"
	j.s.must(j.s.client.Create(j.s.Context(), j.s.edited(pod, edits)))
	j.s.eventually(func() error {
		if err := j.s.client.Get(j.s.Context(), client.ObjectKey{Name: pod.Name}, pod); err != nil || diagnose.PodReady(pod) {
			return err
		}
		return fmt.Errorf("Pod %s is not ready", pod.Name)
	})
	return pod
}

// submittedJob is a job in K8sJobMode whose submitter has brought it to Ray.
func (s *scene) submittedJob(edits ...edit) rayJob {
	s.Helper()
	j := s.createJob(append(edits, inMode(rayv1.K8sJobMode))...)
	j.waitState(rayv1.JobDeploymentRunning)
	j.raySays(rayv1.JobRunning)
	j.waitRunning()
	return j
}

// shows checks what kubectl and kstatus make of a job that has not ended.
func (j rayJob) shows(state rayv1.JobDeploymentStatus, reason string, phrases ...string) {
	j.s.Helper()
	j.waitState(state)
	j.waitNotReady(reason, phrases...)
	j.s.equal("kstatus", j.s.kstatus(j.get()), kstatus.InProgressStatus)
	hasResult := j.condition(rayv1.ConditionComplete) != nil || j.condition(rayv1.ConditionFailed) != nil
	j.s.equal("Complete or Failed is present", hasResult, false)
	j.prints("deployment status=" + string(state))
}

func (j rayJob) prints(cells ...string) {
	j.s.Helper()
	if row := j.row(); !containsAll(row, cells) {
		j.s.Errorf("kubectl get lacks %q: %s", cells, row)
	}
}

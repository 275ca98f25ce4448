package controller

import (
	"regexp"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var everyMode = map[string]rayv1.SubmissionMode{
	"HTTPMode": rayv1.HTTPMode, "K8sJobMode": rayv1.K8sJobMode, "SidecarMode": rayv1.SidecarMode, "InteractiveMode": rayv1.InteractiveMode,
}

func TestJobRunsInEveryMode(t *testing.T) {
	together(newScene(t), everyMode, func(s *scene, mode rayv1.SubmissionMode) {
		j := s.runningJob(inMode(mode), set("/metadata/labels/team", "vision"), annotate("note", "mine"))
		j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobRunning)
		status, c := j.status(), j.cluster()
		j.prints("job status=RUNNING", "ray cluster name="+c.name)
		generated := regexp.MustCompile("^" + j.name + "-[a-z0-9]{5}$")
		s.equal("the cluster's name is generated", generated.MatchString(c.name), true)
		s.equal("the id is generated", generated.MatchString(status.JobID), mode != rayv1.InteractiveMode)
		s.equal("finalizers", j.get().GetFinalizers(), []string{rayv1.FinalizerJob})
		s.equal("dashboardURL", regexp.MustCompile("^"+c.name+"-head-svc."+s.namespace+`.svc.cluster.local:\d+$`).MatchString(status.DashboardURL), true)
		j.waitStatus("the cluster's status", func(status rayv1.RayJobStatus) bool { return status.RayClusterStatus.Head.PodIP == podIP })

		service := s.service(j.name + "-head-svc")
		children := []object{c.object, service}
		if mode == rayv1.K8sJobMode {
			children = append(children, j.submitter())
		}
		for _, child := range children {
			s.equal("owner of "+child.name, child.get().GetOwnerReferences(), j.ownerReference())
			s.hasLabels(child.get(), map[string]string{rayv1.LabelOriginName: j.name, rayv1.LabelOriginKind: "RayJob"})
		}
		s.hasLabels(c.get(), map[string]string{"team": "vision", rayv1.LabelSubmissionMode: string(mode)})
		s.equal("the cluster's annotation", c.get().GetAnnotations()["note"], "mine")
		s.hasLabels(service.get(), map[string]string{rayv1.LabelNodeType: "head", rayv1.LabelIdentifier: j.name + "-head"})
		s.equal("selector", s.serviceSpec(service.name).Selector, s.serviceSpec(c.name+"-head-svc").Selector)

		status = j.succeed()
		j.prints("job status=SUCCEEDED")
		s.equal("counters", counters(status), "1 succeeded, 0 failed")
		s.equal("times that are missing", slices.Index([]*metav1.Time{status.StartTime, status.EndTime, status.RayJobInfo.StartTime, status.RayJobInfo.EndTime}, nil), -1)
		s.equal("the operator submitted", len(j.ray.submitted()) > 0, mode == rayv1.HTTPMode)
		s.equal("a Job was created", len(s.api.requests(creates("jobs"), mentions(j.name))) > 0, mode == rayv1.K8sJobMode)
		c.stays()
	})
}

func TestJobFailsInEveryMode(t *testing.T) {
	together(newScene(t), everyMode, func(s *scene, mode rayv1.SubmissionMode) {
		j := s.runningJob(inMode(mode))
		j.crash()
		status := j.waitFailed(rayv1.ReasonAppFailed)
		j.prints("job status=FAILED")
		s.equal("counters", counters(status), "0 succeeded, 1 failed")
	})
}

func TestJobShowsEachStage(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold(rayv1.HeadGroupName, waiting("ImagePullBackOff", "Back-off pulling image"))
	s.kubelet.hold("pool", unscheduled("Unschedulable", "0/3 nodes are available: 3 Insufficient cpu."))
	j := s.createJob(withWorker, set("/spec/jobId", "mine"))
	j.ray.refuse()
	j.shows(rayv1.JobDeploymentInitializing, rayv1.ReasonImagePullFailed, "rayproject/ray:2.54.0")
	s.kubelet.release(rayv1.HeadGroupName)
	j.shows(rayv1.JobDeploymentInitializing, rayv1.ReasonUnschedulable, "Insufficient cpu")
	s.kubelet.release("pool")
	j.shows(rayv1.JobDeploymentInitializing, rayv1.ReasonDashboardUnreachable)
	j.ray.heal()
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobPending)
	j.ray.waitKnown("mine")
	j.ray.report("mine", rayv1.JobRunning)
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobRunning)
	j.ray.report("mine", rayv1.JobStopped)
	s.equal("counters", counters(j.waitComplete(rayv1.ReasonJobStopped)), "0 succeeded, 0 failed")
}

func TestJobSubmitterIsToldItsSession(t *testing.T) {
	s := newScene(t)
	j := s.createJob(inMode(rayv1.K8sJobMode), set("/spec/submitterConfig/backoffLimit", 5))
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission)
	var spec batchv1.JobSpec
	j.submitter().read("spec", &spec)
	s.equal("backoffLimit", *spec.BackoffLimit, int32(5))
	for _, want := range []string{j.ray.session(), j.status().JobID} {
		if env := spec.Template.Spec.Containers[0].Env; !slices.ContainsFunc(env, func(v corev1.EnvVar) bool { return v.Value == want }) {
			t.Errorf("no variable holds %q: %+v", want, env)
		}
	}
}

func TestJobSidecarIsReleasedByItsHeadAlone(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold(rayv1.HeadGroupName, unready)
	s.kubelet.hold("pool", unready)
	j := s.createJob(inMode(rayv1.SidecarMode), withWorker)
	j.shows(rayv1.JobDeploymentInitializing, rayv1.ReasonStarting)
	s.equal("the head's annotation before it is ready", j.cluster().head().Annotations[rayv1.AnnotationSubmit], "")
	s.kubelet.release(rayv1.HeadGroupName)
	s.eventually(func() error {
		return differ("the head's annotation", j.cluster().head().Annotations[rayv1.AnnotationSubmit], j.ray.session())
	})
}

func TestJobWaitsForItsSelectedCluster(t *testing.T) {
	s := newScene(t)
	j := s.createJob(onCluster("late")...)
	j.shows(rayv1.JobDeploymentInitializing, rayv1.ReasonClusterNotFound, "late")
	c := s.sharedCluster(j.ray, set("/metadata/name", "late"))
	j.start()
	s.equal("rayClusterName", j.succeed().RayClusterName, "late")
	s.equal("owners of the cluster", len(c.get().GetOwnerReferences()), 0)
	s.equal("children", s.api.requests(isWrite, notEvent, mentions(j.name), func(r request) bool { return r.resource != "rayjobs" }).String(), "")
}

func TestJobWithAnInvalidSpecStartsOnceCorrected(t *testing.T) {
	s := newScene(t)
	j := s.createJob(set("/spec/ttlSecondsAfterFinished", 60))
	j.waitNotReady("", "spec.ttlSecondsAfterFinished")
	s.equal("reason", j.waitStage(rayv1.JobDeploymentValidationFailed).Reason, rayv1.ReasonValidationFailed)
	s.equal("kstatus", s.kstatus(j.get()), kstatus.FailedStatus)
	s.waitEvent("InvalidRayJobSpec", "spec.ttlSecondsAfterFinished")
	s.equal("clusters", j.clustersCreated(), 0)
	j.edit(withShutdown)
	j.start()
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobRunning)

	// A bad edit must not cost a job that is under way its result.
	j.edit(set("/spec/runtimeEnvYAML", "["))
	j.ray.waitPolls()
	status := j.succeed()
	s.equal("reason", status.Reason, "")
	s.equal("counters", counters(status), "1 succeeded, 0 failed")
}

func TestJobCaseRuntimeEnvNumber(t *testing.T) {
	s := newScene(t)
	j := rayJob{object: s.create(s.manifest(cases + "runtime-env-number.yaml"))}
	j.waitNotReady("", "spec.runtimeEnvYAML", "STEP")
	j.waitStage(rayv1.JobDeploymentValidationFailed)
	s.waitQuiet(time.Second)
	s.equal("clusters", s.api.requests(creates("rayclusters")).String(), "")
}

func TestJobManagedByAnotherGetsNoWrite(t *testing.T) {
	s := newScene(t)
	theirs := set("/spec/managedBy", rayv1.ManagedByMultiKueue)
	valid, invalid := s.createJob(theirs), s.createJob(theirs, set("/spec/backoffLimit", -1))
	s.runningJob(set("/spec/managedBy", rayv1.ManagedByOperator)).succeed()
	s.waitQuiet(time.Second)
	for _, j := range []rayJob{valid, invalid} {
		s.equal("writes", s.api.requests(isWrite, mentions(j.name)).String(), "")
	}
}

func TestJobThatRunsOrHasEndedCostsNothing(t *testing.T) {
	s := newScene(t)
	running, sidecar := s.runningJob(inMode(rayv1.K8sJobMode)), s.runningJob(inMode(rayv1.SidecarMode))
	complete, failed := s.runningJob(withShutdown, set("/spec/ttlSecondsAfterFinished", 3600)), s.runningJob()
	complete.succeed()
	failed.crash()
	failed.waitFailed(rayv1.ReasonAppFailed)
	s.waitQuiet(2 * time.Second)
	calls := complete.ray.calls() + failed.ray.calls()

	s.stopOperator()
	s.api.forget()
	s.startOperator()
	running.ray.waitPolls()
	s.equal("writes after a restart", s.api.requests(isWrite).String(), "")
	s.api.forget()
	running.ray.waitPolls()
	sidecar.ray.waitPolls()
	s.equal("requests", s.api.requests(notWatch).String(), "")
	s.equal("calls to Ray about jobs that have ended", complete.ray.calls()+failed.ray.calls(), calls)
}

func TestJobIsNotDelayedByHungDashboards(t *testing.T) {
	const count = 50
	s := newIdleScene(t)
	s.config.Concurrency = 1
	s.startOperator()
	// Each job has a dashboard of its own in all but the listener, so calls to them cannot be shared.
	hung := s.startDashboard()
	hung.hang()
	for range count {
		s.createJobAt(hung)
	}
	hung.waitHanging(count)
	s.runningJob().succeed()
	hung.waitHanging(count)
	s.equal("submissions to the hung dashboards", hung.submitted(), []string{})
}

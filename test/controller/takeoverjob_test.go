package controller

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// job is a RayJob that KubeRay has brought to a state. It has no cluster yet.
func (s *takeoverScene) job(name string, mode rayv1.SubmissionMode, state rayv1.JobDeploymentStatus, edits ...edit) rayJob {
	s.Helper()
	j := s.createJob(append([]edit{
		nameIs(name), inMode(mode), set("/metadata/finalizers", []string{"ray.io/rayjob-finalizer"}), set(jobGroups, []any{}),
	}, edits...)...)
	status := map[string]any{"jobDeploymentStatus": state, "rayClusterName": name + "-kkkkk", "startTime": kubeRayTime(time.Hour)}
	if mode != rayv1.InteractiveMode {
		status["jobId"] = name + "-jjjjj"
	}
	j.writeStatus(set("", status))
	return j
}

// started is job, with the children that it has once its cluster is ready.
func (s *takeoverScene) started(name string, mode rayv1.SubmissionMode, state rayv1.JobDeploymentStatus, edits ...edit) rayJob {
	s.Helper()
	j, more := s.job(name, mode, state, edits...), []edit{set("/metadata/labels/ray.io~1job-submission-mode", mode)}
	if mode == rayv1.SidecarMode {
		more = append(more, annotate("ray.io/disable-provisioned-head-restart", "true"), set(headPod+"/restartPolicy", "Never"),
			set(headPod+"/containers/-", inline(`{name: ray-job-submitter, image: "rayproject/ray:2.54.0"}`)))
	}
	c := s.clusterOf(j.object, "rayClusterSpec", "kkkkk", more...)
	if state != rayv1.JobDeploymentInitializing {
		j.writeStatus(set("/dashboardURL", fmt.Sprintf("%s-head-svc.%s.svc.cluster.local:8265", c.name, s.namespace)))
	}
	if state == rayv1.JobDeploymentRunning {
		s.headService(j.object, c)
	}
	return j
}

// running is a job that Ray runs, as its status says.
func (s *takeoverScene) running(name string, mode rayv1.SubmissionMode, edits ...edit) rayJob {
	s.Helper()
	j := s.started(name, mode, rayv1.JobDeploymentRunning, edits...)
	if mode == rayv1.K8sJobMode {
		s.submitterJob(j)
	}
	j.writeStatus(set("/jobStatus", "RUNNING"), set("/jobId", name+"-jjjjj"))
	j.raySays(rayv1.JobRunning)
	return j
}

func (s *takeoverScene) submitterJob(j rayJob) {
	s.Helper()
	s.child(`{apiVersion: batch/v1, kind: Job, spec: {backoffLimit: 2, template: {spec: {restartPolicy: Never,
		containers: [{name: ray-job-submitter, image: "rayproject/ray:2.54.0"}]}}}}`,
		j.object, j.name, withLabels(kubeRayOrigin(j.object), "app.kubernetes.io/created-by", "kuberay-operator"))
}

// waitRay waits on a field that no CRD prunes.
func (j rayJob) waitRay(want rayv1.JobStatus) {
	j.s.Helper()
	j.s.eventually(func() error {
		status := j.status()
		return differ(fmt.Sprint("jobStatus of ", j.name, " with ", status.Message, status.Conditions), status.JobStatus, want)
	})
}

func (j rayJob) waitBound() {
	j.s.Helper()
	j.s.eventually(func() error {
		return differ(j.name+" has a head", j.get().GetAnnotations()[rayv1.AnnotationAttempt] != "", true)
	})
}

func sidecarEnded(pod *corev1.Pod) corev1.PodStatus {
	status := unready(pod)
	status.ContainerStatuses[0].Ready = true
	status.ContainerStatuses[1].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
	return status
}

func (s *takeoverScene) jobsGoOn() {
	k8s, lost := s.running("k8s", rayv1.K8sJobMode), s.running("lost", rayv1.K8sJobMode)
	jobs := []rayJob{
		k8s, s.running("http", rayv1.HTTPMode, set("/spec/backoffLimit", 1)), s.running("sidecar", rayv1.SidecarMode),
		s.running("interactive", rayv1.InteractiveMode, set("/spec/jobId", "interactive-jjjjj")),
		s.running("refused", rayv1.HTTPMode, set("/spec/runtimeEnvYAML", "{pip: [a], conda: b}")),
	}
	ended, deleted := s.running("ended", rayv1.K8sJobMode), s.running("deleted", rayv1.HTTPMode)
	ended.raySays(rayv1.JobSucceeded)
	ended.failSubmitter()
	deleted.delete()

	before := s.takeOver(func() {
		for _, j := range append(jobs, lost) {
			j.waitBound()
		}
		ended.waitState(rayv1.JobDeploymentComplete)
		deleted.waitGone()
	})
	s.equal("jobs stopped", deleted.dashboard.Stops(), []string{"deleted-jjjjj"})
	s.wantNoStatusWrites(k8s.object, jobs[1].object, ended.object)
	s.restartOperator()
	for _, j := range jobs {
		j.waitPolls()
		j.raySays(rayv1.JobSucceeded)
	}
	k8s.endSubmitter()
	s.kubelet.report(new(jobs[2].cluster().head()), sidecarEnded)
	for _, j := range jobs {
		j.waitState(rayv1.JobDeploymentComplete)
		j.wantSubmissions(0)
		status := j.status()
		s.equal("id", status.JobID, j.name+"-jjjjj")
		s.equal("successes and failures", []int32{*status.Succeeded, *status.Failed}, []int32{1, 0})
	}
	s.wantChanges()
	s.equal("Pods", identities(s.pods()), identities(before))

	// KubeRay's submitter would give the job to the next head.
	lost.dashboard.SetSession("next")
	lost.waitState(rayv1.JobDeploymentFailed)
	lost.submitter().waitGone()
	k8s.delete()
	k8s.waitGone()
}

func (s *takeoverScene) jobsMoveOn() {
	const initializing, running = rayv1.JobDeploymentInitializing, rayv1.JobDeploymentRunning
	late, retries := set("/spec/preRunningDeadlineSeconds", 60), set("/spec/backoffLimit", 1)
	named := s.job("named", rayv1.HTTPMode, initializing, unstartable("/spec/rayClusterSpec"))
	unsent := s.started("unsent", rayv1.HTTPMode, running)
	unlaunched := s.started("unlaunched", rayv1.K8sJobMode, initializing)
	launched := s.started("launched", rayv1.K8sJobMode, initializing, late)
	s.submitterJob(launched)
	launched.raySays(rayv1.JobRunning)
	// The head is younger than the cluster's readiness, so an earlier one may have run the job.
	doubtful := s.started("doubtful", rayv1.HTTPMode, running)
	doubtful.cluster().writeStatus(set("/stateTransitionTimes/ready", kubeRayTime(time.Hour)))
	sidecar, headless := s.started("sidecar", rayv1.SidecarMode, initializing, late), s.running("headless", rayv1.SidecarMode)
	sidecar.raySays(rayv1.JobSucceeded)
	s.eventually(func() error { return differ("the head's IP", sidecar.cluster().head().Status.PodIP, podIP) })
	s.kubelet.report(new(sidecar.cluster().head()), sidecarEnded)
	s.deletePod(headless.cluster().head())
	retrying := s.started("retrying", rayv1.HTTPMode, rayv1.JobDeploymentRetrying, retries)
	retrying.writeStatus(set("/failed", 1))
	suspend, shutdown := set("/spec/suspend", true), set("/spec/shutdownAfterJobFinishes", true)
	suspending := s.started("suspending", rayv1.HTTPMode, rayv1.JobDeploymentSuspending, suspend, shutdown)

	s.takeOver(func() {
		for _, j := range []rayJob{named, unsent, launched, retrying} {
			j.waitRay(rayv1.JobRunning)
		}
		unlaunched.waitState(running)
		sidecar.waitState(rayv1.JobDeploymentComplete)
		doubtful.waitState(rayv1.JobDeploymentFailed)
		headless.waitState(rayv1.JobDeploymentFailed)
		suspending.waitState(rayv1.JobDeploymentSuspended)
		unlaunched.raySays(rayv1.JobRunning)
		unlaunched.waitRay(rayv1.JobRunning)
	})
	for j, n := range map[rayJob]int{named: 1, unsent: 1, retrying: 1, launched: 0, doubtful: 0, sidecar: 0, headless: 0, suspending: 0} {
		s.equal("submissions of "+j.name, len(j.dashboard.Submissions()), n)
	}
	s.equal("KubeRay's names", []string{named.status().RayClusterName, named.status().JobID}, []string{"named-kkkkk", "named-jjjjj"})
	s.equal("submitters created", len(s.api.requests(creates("jobs"), succeeded)), 1)
	s.wantClustersCreated(2)
	s.wantNoStatusWrites(doubtful.object, suspending.object)
	retrying.raySays(rayv1.JobFailed)
	retrying.waitState(rayv1.JobDeploymentFailed)
	s.equal("failures", *retrying.status().Failed, int32(2))
}

func (s *takeoverScene) jobsRest() {
	suspend, shutdown := set("/spec/suspend", true), set("/spec/shutdownAfterJobFinishes", true)
	finish := func(j rayJob, edits ...edit) rayJob {
		j.writeStatus(append(edits, set("/endTime", kubeRayTime(time.Minute)))...)
		return j
	}
	due := finish(s.started("due", rayv1.HTTPMode, rayv1.JobDeploymentComplete, shutdown), set("/jobStatus", "SUCCEEDED"))
	kept := finish(s.started("kept", rayv1.K8sJobMode, rayv1.JobDeploymentFailed), set("/reason", "DeadlineExceeded"), set("/failed", 1))
	s.submitterJob(kept)
	guest := finish(s.job("guest", rayv1.HTTPMode, rayv1.JobDeploymentComplete, remove("/spec/rayClusterSpec"),
		set("/spec/clusterSelector", map[string]string{"ray.io/cluster": "guest-kkkkk"}),
		deletesItselfAfter(0)), set("/jobStatus", "SUCCEEDED"))
	corrected := s.job("corrected", rayv1.HTTPMode, rayv1.JobDeploymentValidationFailed)
	waiting := s.started("waiting", rayv1.InteractiveMode, rayv1.JobDeploymentWaiting, shutdown, suspend,
		set("/spec/activeDeadlineSeconds", 60))
	queued := s.job("queued", rayv1.HTTPMode, rayv1.JobDeploymentSuspended, shutdown, suspend, unstartable("/spec/rayClusterSpec"))
	queued.writeStatus(remove("/jobId"), remove("/rayClusterName"))

	s.takeOver(func() {
		due.cluster().waitGone()
		s.waitDeferred(guest.object, "deleting the RayJob")
		s.waitDeferred(corrected.object, "starting the job")
		s.waitDeferred(waiting.object, "suspending", "activeDeadlineSeconds")
		s.waitDeferred(queued.object, "num-cpus")
	})
	s.wantChanges("DELETE rayclusters/due-kkkkk")
	s.equal("states", []any{corrected.status().JobDeploymentStatus, waiting.status().JobDeploymentStatus},
		[]any{rayv1.JobDeploymentValidationFailed, rayv1.JobDeploymentWaiting})
	s.wantNoStatusWrites(due.object, kept.object, guest.object, corrected.object, waiting.object, queued.object)

	queued.edit(set("/spec/suspend", false))
	corrected.edit(set("/spec/entrypoint", "python other.py"))
	waiting.edit(remove("/spec/suspend"), remove("/spec/activeDeadlineSeconds"), set("/spec/jobId", "mine"))
	waiting.waitState(rayv1.JobDeploymentRunning)
	waiting.raySays(rayv1.JobRunning)
	for _, j := range []rayJob{queued, corrected, waiting} {
		j.waitRay(rayv1.JobRunning)
	}
}

package e2e

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func (c cluster) passDeadline() {
	j := job{c.s, c.s.apply(cases+"job-deadline-shared.yaml", set("/spec/activeDeadlineSeconds", 15))}
	c.s.equal("jobStatus", j.waitFailed(rayv1.ReasonDeadline).JobStatus, rayv1.JobStopped)
	c.s.equal("the job in Ray", j.inRay().Status, rayv1.JobStopped)
}

// submitterHasEnded reads the Job once, as a script does that has seen the RayJob's final state.
func (j job) submitterHasEnded() bool {
	j.s.Helper()
	var submitter batchv1.Job
	j.s.get(&submitter, "job", j.name)
	return submitter.Status.Active == 0 && len(submitter.Status.Conditions) > 0
}

func TestJobRunsInARestrictedNamespace(t *testing.T) {
	s := full(t)
	s.kubectl("label", "namespace", s.namespace, "pod-security.kubernetes.io/enforce=restricted")
	j := job{s, s.apply(cases + "job-restricted.yaml")}
	j.waitSucceeded()
	s.equal("the submitter has ended", j.submitterHasEnded(), true)
	s.holds("its log", s.kubectl("logs", "job/"+j.name), "\nhi\n")
}

func TestJobWhoseHeadIsEvictedFreesItsClusterAndKeepsItsLog(t *testing.T) {
	s := full(t)
	j := job{s, s.apply(cases+"job-lost-leak.yaml",
		set("/spec/submissionMode", rayv1.K8sJobMode), set("/spec/entrypoint", "echo first; echo words; sleep 900"))}
	j.waitFor("jsonpath={.status.jobStatus}=RUNNING")
	s.eventually(func() error {
		if log, err := s.try("", "logs", "job/"+j.name); countLines(log, "words") != 1 {
			return fmt.Errorf("the submitter has only %q: %w", log, err)
		}
		return nil
	})
	s.evict(j.cluster().head())

	status := j.waitFailed(rayv1.ReasonAppFailed)
	s.equal("the submitter has ended", j.submitterHasEnded(), true)
	s.equal("jobStatus", status.JobStatus, rayv1.JobFailed)
	s.holds("the message", status.Message, "it was evicted")
	s.waitGone("rayclusters")
	s.holds("the submitter's log", s.kubectl("logs", "job/"+j.name), "first\nwords\n")
}

func TestJobWhoseHeadNeverStartsFails(t *testing.T) {
	s := full(t)
	j := job{s, s.apply(cases + "job-init-fails.yaml")}
	s.holds("the message", j.waitFailed(rayv1.ReasonAppFailed).Message, `container "fetch" exited with code 7`)
	s.waitGone("rayclusters")
}

func TestFailedJobNamesItsLostWorker(t *testing.T) {
	for shows, fault := range map[string]string{"ran out of memory": "oom-kill=ray", "it was evicted": "evict=memory"} {
		t.Run(shows, func(t *testing.T) {
			s := full(t)
			s.needLab()
			s.startCounter()
			spec := s.headOnly(oldRay)
			withWorker(spec)
			task := `ray.remote(max_retries=0)(lambda: r.urlopen('http://counter:8000/struck?hold').read())`
			s.applySpec("RayJob", "struck", rayv1.RayJobSpec{
				SubmissionMode: rayv1.HTTPMode, RayClusterSpec: spec, ShutdownAfterJobFinishes: true,
				Entrypoint: `python -c "import ray, urllib.request as r; ray.get(` + task + `.remote())"`,
			})
			j := job{s, "struck"}
			j.waitRunning(1)
			worker := j.cluster().workers()[0].Name
			s.kubectl("annotate", "pod", worker, "lab.raykeeper.io/"+fault)
			j.waitFailed(rayv1.ReasonAppFailed)
			j.waitNotReady(rayv1.ReasonAppFailed, shows)
			s.holds("the message", j.status().Message, worker)
		})
	}
}

package e2e

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// startHeld returns an HTTPMode job and a K8sJobMode job, both in mid-run.
func (c cluster) startHeld(prefix string) []job {
	c.s.Helper()
	jobs := []job{
		c.applyJob(prefix+"-http", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: held(prefix + "-http")}),
		c.applyJob(prefix+"-k8s", rayv1.RayJobSpec{SubmissionMode: rayv1.K8sJobMode, Entrypoint: held(prefix + "-k8s")}),
	}
	for _, j := range jobs {
		j.waitRunning(1)
	}
	return jobs
}

func (j job) submitterLabel() string { return batchv1.JobNameLabel + "=" + j.name }

func (c cluster) killSubmitter() {
	j := c.applyJob("orphan", rayv1.RayJobSpec{Entrypoint: "printf 'first %s\\n' words && " + held("orphan")})
	j.waitRunning(1)
	c.s.kubectl("delete", "pods", "-l", j.submitterLabel(), "--now")
	// The second submitter must meet the job while it runs.
	c.s.eventually(func() error {
		if log, err := c.s.try("", "logs", "-l", j.submitterLabel(), "--tail=-1"); countLines(log, "first words") != 1 {
			return fmt.Errorf("no new submitter follows the log: %q, %w", log, err)
		}
		return nil
	})
	j.release()
	j.waitSucceeded()
	j.submitterLog()
	j.ranOnce()
}

func (c cluster) killSharedHead() {
	jobs := c.startHeld("beheaded")
	old := c.head()
	c.s.kubectl("delete", "pod", old, "--now")
	for _, j := range jobs {
		j.waitFailed(rayv1.ReasonAppFailed)
	}
	c.waitNewHead(old)
	c.waitReady()
	// Only once no submitter is left can nothing more arrive.
	c.s.eventually(func() error {
		var list batchv1.JobList
		c.s.get(&list, "jobs", "--field-selector", "metadata.name="+jobs[1].name)
		if len(list.Items) > 0 && len(list.Items[0].Status.Conditions) == 0 {
			return fmt.Errorf("the submitter is still at work: %+v", list.Items[0].Status)
		}
		return nil
	})
	var known []rayRecord
	c.askDashboard(&known, "/api/jobs/")
	c.s.equal("jobs on the new head", known, []rayRecord{})
	for _, j := range jobs {
		j.ranOnce()
	}
}

func TestJobRetriesAfterLosingItsHead(t *testing.T) {
	s := full(t)
	s.startCounter()
	j := s.applyJob("retried", oldRay, rayv1.RayJobSpec{Entrypoint: held("retried"), BackoffLimit: new(int32(1))})
	j.waitRunning(1)
	first := j.status()
	s.kubectl("delete", "pod", j.cluster().head(), "--now")
	j.waitRunning(2)
	j.release()
	j.waitSucceeded()
	second := j.status()
	s.equal("runs, failures and successes", []int{j.runs(), int(*second.Failed), int(*second.Succeeded)}, []int{2, 1, 1})
	if second.RayClusterName == first.RayClusterName || second.JobID == first.JobID {
		t.Errorf("both attempts ran as %s, or on %s", second.JobID, second.RayClusterName)
	}
	s.equal("clusters", s.kubectl("get", "rayclusters", "-o", "jsonpath={.items[*].metadata.name}"), second.RayClusterName)
	if second.LastFailure == nil {
		t.Fatal("the first attempt's failure was not kept")
	}
	t.Log(second.LastFailure.Message)
	s.equal("the last failure", []string{second.LastFailure.JobID, second.LastFailure.Reason}, []string{first.JobID, rayv1.ReasonAppFailed})
}

// It runs alone, since it kills the operator that all other tests share.
func TestJobsOutliveTheOperator(t *testing.T) {
	s := fullAlone(t)
	s.startCounter()
	sidecar := s.applyJob("sidecar", oldRay, rayv1.RayJobSpec{SubmissionMode: rayv1.SidecarMode, Entrypoint: held("sidecar")})
	sidecar.waitRunning(1)
	jobs := append(sidecar.cluster().startHeld("guest"), sidecar)
	s.killOperator()
	// The first ends while the dead operator's Lease lasts, the others under its successor.
	for _, j := range jobs {
		j.release()
		j.waitSucceeded()
	}
	for _, j := range jobs {
		j.ranOnce()
	}
}

// killOperator gives it no time to finish anything, where the cluster allows that.
func (s *scene) killOperator() {
	s.Helper()
	kubectl := func(arguments ...string) string {
		return s.kubectl(append(arguments, "--namespace", operator.namespace, "-l", operatorLabel)...)
	}
	if !s.inLab() {
		kubectl("delete", "pods", "--now")
		return
	}
	container := kubectl("get", "pods", "-o", "jsonpath={.items[0].spec.containers[0].name}")
	kubectl("annotate", "pods", "lab.raykeeper.io/oom-kill="+container)
	const killed = "--for=jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=137"
	kubectl("wait", "pods", killed, "--timeout", patience.String())
}

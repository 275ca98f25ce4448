package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/test/browser"
)

// wantLastCopies demands that every Pod of a session had its last copy, and that none counts as a fault.
func (s *scene) wantLastCopies(session record.Record, pods int) {
	s.Helper()
	s.equal("Pods in the record", len(session.Pods), pods)
	for _, pod := range session.Pods {
		if len(pod.Runs) != 1 || !pod.Runs[0].Whole || pod.Fault != nil {
			s.Errorf("Pod %s has the fault %v and the first of %d runs %+v", pod.Name, pod.Fault, len(pod.Runs), pod.Runs[0])
		}
	}
}

func TestHistoryOfAChangingCluster(t *testing.T) {
	s := full(t)
	s.needHistory()
	c := s.applyCluster(example, slices.Concat(onRay(oldRay), []edit{rolling, set(replicas, 2)})...)
	c.waitReady()
	s.step("scale down", func() {
		c.edit(set(replicas, 1))
		c.waitWorkerCount(1)
	})
	d := c.startDriver()
	d.underTasks(c, 2, "roll out", func() {
		head, old := c.head(), names(c.workers())
		c.edit(release("second"))
		c.waitRolledOut(head, old, 1)
	})
	d.end()
	s.step("suspend", c.suspend)
	first := s.waitRecord("raycluster/" + c.name)
	s.equal("how the session ended", []any{first.Result, first.Reason}, []any{record.Ended, rayv1.ReasonSuspended})
	s.wantLastCopies(first.Record, 4)
	s.equal("the shortfalls", first.Shortfalls, []string(nil))
	s.equal("folders of a suspended cluster's logs", strings.Count(matching(s.savedLogs(c.name), "*/raylet.out"), "Setting node ID"), 4)

	s.step("a resumed cluster begins another session", func() {
		c.edit(set("/spec/suspend", false), set(replicas, 0))
		c.waitReady()
		var list record.List
		s.must(s.askHistory(&list, "raycluster/"+c.name))
		s.equal("the records", []any{list.Total, list.Items[0].Result, list.Items[1].ID}, []any{2, record.Running, first.ID})
		s.holds("the earlier record", matching(s.savedLogs(c.name, "--history="+first.ID), "*-worker-*/raylet.out"), "Setting node ID")
	})
}

func TestHistoryKeepsTheAutoscalersDecisions(t *testing.T) {
	for _, by := range []scaler{native, sidecarV1} {
		t.Run(string(by), func(t *testing.T) {
			s := full(t)
			s.needHistory()
			c := s.applyAutoscaled(by, oldRay)
			d := c.drive()
			task := d.tasks(1, oneCPU)
			task.waitHosts()
			task.release()
			c.waitWorkers()
			d.end()
			c.suspend()
			details := s.waitRecord("raycluster/" + c.name)
			// This cluster has no dashboard.
			s.holds("the shortfalls", strings.Join(details.Shortfalls, "\n"), "The head's dashboard does not answer")
			if by == native {
				// Ray's sidecar ends a node by itself, before the operator hears of it.
				s.wantLastCopies(details.Record, 2)
				shown, _ := s.runPlugin(0, "", "history", "show", "raycluster/"+c.name)
				s.holds("the events", shown, "ScaledUp")
				s.holds("the events", shown, "ScaledDown")
			} else {
				s.holds("the sidecar's output", matching(s.savedLogs(c.name), "*/containers/autoscaler.log"), "Adding 1 node(s)")
			}
		})
	}
}

func TestHistoryOfAService(t *testing.T) {
	s := fullAlone(t)
	s.needHistory()
	r := s.applyService(newRay)
	r.waitAnswers()
	first := r.active()
	r.edit(pythonPath("/code:/second")...)
	r.waitOnly(r.waitPending())
	var old record.Summary
	s.eventually(func() error {
		var list record.List
		err := s.askHistory(&list, "rayservice/"+r.name, "--result", "ended")
		if err != nil || len(list.Items) == 0 {
			return fmt.Errorf("no session of the service has ended: %w", err)
		}
		old = list.Items[0]
		return nil
	})
	s.equal("the cluster that has gone", old.Name, first.name)
	logs := s.savedLogs("rayservice/"+r.name, "--history="+old.ID)
	s.holds("a replica's log", matching(logs, "*/serve/replica_*"), "GET / 200")
	s.holds("the controller's log", matching(logs, "*/serve/controller_*"), "Greeter")
	dashboard := s.openPastDashboard("rayservice/"+r.name, "--history="+old.ID)
	b := browser.Start(s, *patience)
	b.Open(dashboard.url.String()+"/#/serve", "greeter", "Greeter", "RUNNING", "Deploying")
}

func TestHistoryOfJobsOnASharedCluster(t *testing.T) {
	s := full(t)
	s.needHistory()
	c := s.applyShared()
	says := func(name string, exit int) job {
		const program = `python -c 'import ray; ray.get(ray.remote(lambda: print("task", "of", "%s")).remote()); exit(%d)'`
		return c.applyJob(name, rayv1.RayJobSpec{
			SubmissionMode: rayv1.HTTPMode, Entrypoint: fmt.Sprintf(program, name, exit), BackoffLimit: new(int32(1)),
		})
	}
	good, bad := says("good", 0), says("bad", 3)
	good.waitSucceeded()
	bad.waitFailed(rayv1.ReasonAppFailed)
	search := func(name string, attempts int, flags ...string) {
		found, _ := s.runPlugin(0, "", append([]string{"job", "logs", name, "--grep", "^task of"}, flags...)...)
		s.equal("lines of the workers of "+name,
			[]int{strings.Count(found, "\n"), strings.Count(found, "of "+name)}, []int{attempts, attempts})
	}
	s.step("search the logs of one job, with the history and from the Pods", func() {
		search("good", 1)
		search("bad", 2)
		withoutServer := s.plugin("job", "logs", "good", "--grep", "^task of")
		withoutServer.Env = append(withoutServer.Environ(), "RAYKEEPER_SERVER=nowhere")
		found, err := withoutServer.Output()
		s.must(err)
		s.equal("lines from the Pods", strings.Count(string(found), "\n"), 1)
	})
	s.step("read each attempt after all has gone", func() {
		c.suspend()
		s.kubectl("delete", "rayjobs,rayclusters", "--all")
		details := s.waitRecord("rayjob/bad")
		s.equal("the attempts, the jobs in Ray and the exit code", []any{len(details.Attempts), len(details.Jobs), details.ExitCode},
			[]any{2, 2, new(int32(3))})
		s.holds("the first attempt's failure", details.Attempts[0].Failure, "exit code 3")
		log, _ := s.runPlugin(0, "", "job", "logs", "bad", "--attempt", "1")
		s.holds("the first attempt's log", log, "Connected to Ray cluster")
		search("good", 1)
	})
}

func TestHistoryOfWhatNeverRan(t *testing.T) {
	s := full(t)
	spec := s.pastSpec(oldRay, "fail")
	spec.ActiveDeadlineSeconds = new(int32(5))
	spec.RayClusterSpec.HeadGroupSpec.Template.Spec.Containers[0].Image = "example.test/missing:1"
	spec.RayClusterSpec.WorkerGroupSpecs = nil
	s.applySpec("RayJob", "stuck", spec)
	s.applyObject("RayJob", metav1.ObjectMeta{Name: "private", Annotations: map[string]string{rayv1.AnnotationHistory: "false"}}, spec)
	stuck := job{s, "stuck"}
	stuck.waitEnd(rayv1.ConditionFailed)
	job{s, "private"}.waitEnd(rayv1.ConditionFailed)
	stuck.remove()
	report, _ := s.runPlugin(1, "", "doctor", "rayjob/stuck")
	s.holds("the doctor's report", report, "Root cause  ImagePullFailed")
	records := func() int {
		var jobs, clusters record.List
		s.must(s.askHistory(&jobs, "rayjobs"))
		s.must(s.askHistory(&clusters, "rayclusters"))
		return jobs.Total + clusters.Total
	}
	s.equal("records, of which the job that opted out has none", records(), 2)

	s.step("a later namespace of the same name", func() {
		s.kubectl("delete", "rayjobs", "--all", "--cascade=foreground")
		s.kubectl("delete", "namespace", s.namespace)
		s.equal("records for an administrator while there is no such namespace", records(), 2)
		s.kubectl("create", "namespace", s.namespace)
		s.equal("records in the new namespace", records(), 0)
		_, refusal := s.runPlugin(1, "", "job", "logs", "stuck")
		s.holds("the refusal", refusal, "The history has no record of it")
	})
}

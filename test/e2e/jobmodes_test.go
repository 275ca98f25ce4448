package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// awkward holds what a shell, JSON, YAML or Kubernetes' $(VAR) expansion would change.
const awkward = `it's "quoted" \n $ $$ $HOME $(HOME) $$(HOME) $(PYTHONUNBUFFERED) $(RAY_JOB_SUBMISSION_ID) a && b; <c> | ` +
	"`d`\n\tgrüße 世界 🙂"

// awkwardSpec runs the command, and then prints the awkward text.
func (s *scene) awkwardSpec(mode rayv1.SubmissionMode, command string) rayv1.RayJobSpec {
	s.Helper()
	env, err := yaml.Marshal(map[string]any{"env_vars": map[string]string{"TEXT": awkward}})
	s.must(err)
	return rayv1.RayJobSpec{
		SubmissionMode: mode, Entrypoint: command + " && cat <<'END'\n" + awkward + "\nEND\n",
		RuntimeEnvYAML: string(env), Metadata: map[string]string{"text": awkward, "$(HOME) ü": ""},
	}
}

func (j job) succeedsUnchanged(spec rayv1.RayJobSpec) {
	j.s.Helper()
	j.waitSucceeded()
	j.ranOnce()
	got := j.inRay()
	j.s.equal("the entrypoint", got.Entrypoint, spec.Entrypoint)
	j.s.equal("env_vars", got.RuntimeEnv.EnvVars, map[string]string{"TEXT": awkward})
	j.s.equal("the metadata", got.Metadata, spec.Metadata)
}

// failing prints words that its own text does not hold, since Ray may log the entrypoint.
func failing(name string) string { return counted(name) + " && printf 'last %s\\n' words && exit 7" }

func (j job) failsWithItsReason() {
	j.s.Helper()
	status := j.waitFailed(rayv1.ReasonAppFailed)
	j.ranOnce()
	j.s.equal("the status in Ray", status.JobStatus, rayv1.JobFailed)
	if status.LastFailure == nil {
		j.s.Fatalf("%s has no lastFailure", j.name)
	}
	j.s.equal("the exit code", status.LastFailure.ExitCode, new(int32(7)))
	j.s.holds("the log's tail", status.LastFailure.LogTail, "last words")
}

func TestJobExample(t *testing.T) {
	s := full(t)
	const grace = "/template/spec/terminationGracePeriodSeconds"
	j := job{s, s.apply("../../examples/rayjob.yaml",
		set("/spec/rayClusterSpec/headGroupSpec"+grace, 1), set("/spec/rayClusterSpec/workerGroupSpecs/0"+grace, 1))}
	j.waitSucceeded()
	s.wait("delete", "raycluster/"+j.cluster().name)
	s.wait("delete", "pods", "-l", rayv1.LabelNodeType)
	s.holds("the submitter's log", j.submitterLog(), "the sum of the squares is 285")
}

func TestJobsOverHTTPAndOnSchedule(t *testing.T) {
	s := quick(t)
	c := s.applyShared()
	s.startCounter()
	s.step("succeed and fail", func() { c.succeedAndFail(rayv1.HTTPMode) })
	s.step("the RayCronJob example", c.runCronExample)
}

// succeedAndFail returns the job that succeeded.
func (c cluster) succeedAndFail(mode rayv1.SubmissionMode) job {
	name := strings.ToLower(string(mode))
	spec := c.s.awkwardSpec(mode, counted(name+"-good"))
	good := c.applyJob(name+"-good", spec)
	bad := c.applyJob(name+"-bad", rayv1.RayJobSpec{SubmissionMode: mode, Entrypoint: failing(name + "-bad")})
	good.succeedsUnchanged(spec)
	bad.failsWithItsReason()
	return good
}

func (c cluster) runCronExample() {
	s := c.s
	// Several ticks have been missed, and the next is half a year away.
	yearly := fmt.Sprintf("0 0 1 %d *", (time.Now().Month()+5)%12+1)
	name := s.apply("../../examples/raycronjob.yaml", append(c.inPlaceOfOwn("/spec/jobTemplate"), set("/spec/schedule", yearly))...)
	s.wait("condition=Ready", "raycronjob/"+name)
	s.kubectl("patch", "raycronjob", name, "--subresource=status", "--type=json",
		"-p", s.patch([]edit{set("/status/lastScheduleTime", time.Now().AddDate(-3, 0, 0).Format(time.RFC3339))}))
	started := func() []string {
		return strings.Fields(s.kubectl("get", "rayjobs", "-l", rayv1.LabelCronJob+"="+name, "-o", "jsonpath={.items[*].metadata.name}"))
	}
	s.eventually(func() error {
		return failIf(len(started()) == 0, "%s has started no job", name)
	})
	job{s, started()[0]}.waitSucceeded()
	s.equal("jobs started", len(started()), 1)
}

func (c cluster) succeedAndFailInteractively() {
	submit := func(name, entrypoint string) job {
		j := c.applyJob(name, rayv1.RayJobSpec{SubmissionMode: rayv1.InteractiveMode})
		j.waitFor("jsonpath={.status.jobDeploymentStatus}=Waiting")
		body, err := json.Marshal(map[string]string{"entrypoint": entrypoint, "submission_id": name})
		c.s.must(err)
		c.askDashboard(new(any), "/api/jobs/", string(body))
		c.s.kubectl("patch", "rayjob", name, "--type=json", "-p", c.s.patch([]edit{set("/spec/jobId", name)}))
		return j
	}
	good, bad := submit("by-hand-good", counted("by-hand-good")), submit("by-hand-bad", failing("by-hand-bad"))
	good.waitSucceeded()
	good.ranOnce()
	bad.failsWithItsReason()
}

func TestJobsOnNewRay(t *testing.T) {
	s := full(t)
	s.startCounter()
	spec := s.awkwardSpec(rayv1.SidecarMode, held("sidecar"))
	j := s.applyJob("sidecar", newRay, spec)
	j.waitRunning(1)
	// The cluster is ready for as long as its sidecar runs, which saves a second head.
	c := j.cluster()
	s.step("HTTPMode", func() { c.succeedAndFail(rayv1.HTTPMode) })
	s.step("SidecarMode", func() {
		j.release()
		j.succeedsUnchanged(spec)
		sidecar := fmt.Sprintf(".status.containerStatuses[?(@.name==%q)]", rayv1.SubmitterContainer)
		s.wait("jsonpath={"+sidecar+".state.terminated.reason}=Completed", "pod/"+c.head())
		s.holds("the sidecar's log", s.kubectl("logs", c.head(), "-c", rayv1.SubmitterContainer), awkward)
	})
}

func TestJobFailsInSidecar(t *testing.T) {
	s := full(t)
	s.startCounter()
	spec := rayv1.RayJobSpec{SubmissionMode: rayv1.SidecarMode, Entrypoint: failing("bad"), ShutdownAfterJobFinishes: true}
	j := s.applyJob("bad", oldRay, spec)
	j.waitEnd(rayv1.ConditionFailed)
	s.wait("delete", "raycluster/"+j.cluster().name)
	j.failsWithItsReason()
}

func TestCaseRuntimeEnvNumber(t *testing.T) {
	s := full(t)
	j := job{s, s.apply(cases + "runtime-env-number.yaml")}
	j.waitFor("jsonpath={.status.jobDeploymentStatus}=ValidationFailed")
	s.holds("the message", j.status().Message, "spec.runtimeEnvYAML")
	s.holds("the message", j.status().Message, "STEP")
	s.equal("what was created", s.kubectl("get", "rayclusters,jobs,pods", "-o", "name"), "")
}

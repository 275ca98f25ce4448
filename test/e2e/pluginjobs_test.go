package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/top"
)

// top runs the command for one cluster until its row passes the check.
func (c cluster) top(passes func(top.Cluster) bool) {
	c.s.Helper()
	c.s.eventually(func() error {
		var report top.Report
		stdout, _ := c.s.runPlugin(0, "", "top", c.name, "-o", "json")
		c.s.must(json.Unmarshal([]byte(stdout), &report))
		return failIf(!passes(report.Clusters[0]), "top gives %s", stdout)
	})
}

func reserves(cpus float64, activity top.Activity) func(top.Cluster) bool {
	return func(row top.Cluster) bool {
		return len(row.Unknown) == 0 && *row.CPUs.Used == cpus && *row.Memory.Used > 0 && row.Memory.Held > 0 && row.Activity == activity
	}
}

// followUntil starts `job logs -f`, and returns once that has printed the line. The result waits for its end.
func (j job) followUntil(line string) (finish func()) {
	j.s.Helper()
	var stderr strings.Builder
	command := j.s.plugin("job", "logs", "-f", j.name)
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	j.s.must(err)
	j.s.must(command.Start())
	for lines := bufio.NewScanner(stdout); lines.Text() != line; {
		if !lines.Scan() {
			j.s.Fatalf("the log of %s ended without %q: %v\n%s", j.name, line, command.Wait(), &stderr)
		}
	}
	return func() {
		_, _ = io.Copy(io.Discard, stdout)
		j.s.must(command.Wait())
		j.s.holds("the messages", stderr.String(), "ended as STOPPED")
	}
}

// manageJobs takes a job on this cluster through every command, with another in the queue behind it.
func (c cluster) manageJobs() {
	s := c.s
	c.annotate(rayv1.AnnotationMaxJobs + "=1")
	dir := s.TempDir()
	s.must(os.WriteFile(filepath.Join(dir, "run.sh"), []byte(`echo "got $1 and $WORD"; sleep 600`), 0o600))
	const line = "got --password=hunter2hunter2 and bird"
	first, queued := job{s, "first"}, job{s, "queued"}
	var finish func()
	s.step("submit, and follow the log", func() {
		s.runPlugin(0, "", "job", "submit", "--ray-cluster", c.name, "--name", first.name, "--no-wait", "--working-dir", dir,
			"--entrypoint-num-cpus", "0.5", "--runtime-env-json", `{"env_vars": {"WORD": "bird"}}`,
			"--", "sh", "run.sh", "--password=hunter2hunter2")
		finish = first.followUntil(line)
		c.top(reserves(0.5, top.Active))
	})
	s.step("stop it, and the next in line runs", func() {
		c.applyJob(queued.name, rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: "echo my turn"})
		queued.waitNotReady(rayv1.ReasonQueued, c.name)
		stdout, _ := s.runPlugin(0, "", "job", "stop", first.name)
		s.holds("the result", stdout, "first stopped")
		finish()
		stdout, _ = s.runPlugin(0, "", "job", "logs", "-f", queued.name)
		s.equal("lines of the queued job", countLines(stdout, "my turn"), 1)
	})
	s.step("rerun it with its files, its secret and its reservation", func() {
		stdout, _ := s.runPlugin(0, "", "job", "rerun", first.name, "-o", "name")
		again := job{s, strings.TrimSpace(strings.TrimPrefix(stdout, "rayjob.ray.io/"))}
		finish = again.followUntil(line)
		c.top(reserves(0.5, top.Active))
		s.runPlugin(0, "", "job", "stop", again.name)
		finish()
		stdout, _ = s.runPlugin(0, "", "job", "logs", again.name)
		s.equal("lines of the stopped job", countLines(stdout, line), 1)
		stdout, _ = s.runPlugin(0, "", "get", "job", again.name, "-o", "wide")
		s.holds("the row", stdout, "sh run.sh --password=[removed]")
		c.top(reserves(0, top.Idle))
	})
}

func TestPluginManagesJobs(t *testing.T) {
	quick(t).applyShared().manageJobs()
}

func TestPluginManagesJobsWithAToken(t *testing.T) {
	s := full(t)
	spec := s.headOnly(newRay)
	spec.AuthOptions, spec.HeadGroupSpec.RayStartParams["num-cpus"] = &rayv1.AuthOptions{Mode: rayv1.AuthToken}, "1"
	s.applySpec("RayCluster", "private", spec)
	cluster{s, "private"}.manageJobs()
}

func TestPluginRefusesARerunWithoutItsFiles(t *testing.T) {
	s := full(t)
	spec := s.headOnly(oldRay)
	head := &spec.HeadGroupSpec.Template.Spec.Containers[0]
	head.Env = append(head.Env, corev1.EnvVar{Name: "RAY_RUNTIME_ENV_TEMPORARY_REFERENCE_EXPIRATION_S", Value: "15"})
	s.applySpec("RayCluster", "forgetful", spec)
	dir := s.TempDir()
	s.must(os.WriteFile(filepath.Join(dir, "run.sh"), []byte("true"), 0o600))
	s.runPlugin(0, "", "job", "submit", "-c", "forgetful", "--name", "old", "--working-dir", dir, "--", "sh", "run.sh")
	// Asking the dashboard would renew the package's lease, so this looks in the GCS.
	const packages = `import ray
print(ray._raylet.GcsClient(address="127.0.0.1:6379").internal_kv_keys(b"gcs://", None))`
	s.eventually(func() error {
		keys := s.feed(packages, "exec", "-i", cluster{s, "forgetful"}.head(), "-c", "ray", "--", "python", "-")
		return failIf(strings.Contains(keys, "_ray_pkg_"), "Ray holds %s", keys)
	})
	_, stderr := s.runPlugin(1, "", "job", "rerun", "old")
	s.holds("the refusal", stderr, "has dropped its uploaded files")
	s.holds("the refusal", stderr, "job submit -f - -- 'sh run.sh'")
	s.equal("RayJobs", strings.Fields(s.kubectl("get", "rayjobs", "-o", "name")), []string{"rayjob.ray.io/old"})
}

func TestPluginRerunsOnANewCluster(t *testing.T) {
	s := full(t)
	s.runPlugin(0, "", "job", "submit", "--name", "old", "--ray-version", oldRay, "--worker-replicas", "0", "--", "echo $((6*7))")
	s.runPlugin(0, "", "job", "rerun", "old", "--name", "new")
	stdout, _ := s.runPlugin(0, "", "job", "logs", "-f", "new")
	s.equal("lines of the new job", countLines(stdout, "42"), 1)
	s.equal("clusters", len(strings.Fields(s.kubectl("get", "rayclusters", "-o", "name"))), 2)
}

func TestPluginFollowsRetriesAndOutlivesTheCluster(t *testing.T) {
	s := full(t)
	// With no history, only the submitter's log outlives the cluster.
	j := job{s, "flaky"}
	object := metav1.ObjectMeta{Name: j.name, Annotations: map[string]string{rayv1.AnnotationHistory: "false"}}
	s.applyObject("RayJob", object, rayv1.RayJobSpec{
		Entrypoint: "echo trying; sleep 3; exit 3", BackoffLimit: new(int32(1)), ShutdownAfterJobFinishes: true,
		RayClusterSpec: s.headOnly(oldRay),
	})
	stdout, stderr := s.runPlugin(0, "", "job", "logs", "-f", j.name)
	s.equal("attempts in the log", countLines(stdout, "trying"), 2)
	s.holds("the messages", stderr, "The attempt before it failed")
	s.waitGone("rayclusters")
	stdout, stderr = s.runPlugin(0, "", "job", "logs", j.name)
	s.equal("attempts in the submitter's log", countLines(stdout, "trying"), 1)
	s.holds("the messages", stderr, "the log of the submitter")
}

func TestPluginTopReachesTheGCSOverTLS(t *testing.T) {
	s := full(t)
	s.needCertManager()
	c := s.applyCluster(tlsExample, stopQuickly...)
	c.waitReady()
	c.top(reserves(0, top.Idle))
}

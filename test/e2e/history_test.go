package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

// plantedSecret starts every secret that a job of past.py is given.
const plantedSecret = "planted-"

func (s *scene) needHistory() {
	s.Helper()
	if s.kubectl("get", "statefulsets", "--all-namespaces", "-l", serverLabel, "-o", "name") == "" {
		s.Skip("needs raykeeper-server: install the chart with server.enabled=true")
	}
}

// pastSpec is a job of testdata/past.py on a head and a worker, whose cluster is deleted at its end. Ray 2.54 gets a token.
func (s *scene) pastSpec(version, arguments string) rayv1.RayJobSpec {
	s.Helper()
	s.needHistory()
	s.feed(s.kubectl("create", "configmap", "past", "--from-file=testdata/past.py", "--dry-run=client", "-o", "yaml"), "apply", "-f", "-")
	cluster := s.headOnly(version)
	if version == newRay {
		cluster.AuthOptions = &rayv1.AuthOptions{Mode: rayv1.AuthToken}
	}
	withWorker(cluster)
	head := &cluster.HeadGroupSpec.Template.Spec
	head.Volumes = []corev1.Volume{{Name: "code", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "past"}},
	}}}
	head.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "code", MountPath: "/code"}}
	head.Containers[0].Env = []corev1.EnvVar{{Name: "OF_THE_HEAD", Value: plantedSecret + "in-a-pod"}}
	return rayv1.RayJobSpec{
		SubmissionMode: rayv1.HTTPMode, Entrypoint: "python /code/past.py " + arguments, RayClusterSpec: cluster,
		ShutdownAfterJobFinishes: true, RuntimeEnvYAML: "env_vars: {OF_THE_JOB: " + plantedSecret + "in-a-job}",
	}
}

func (s *scene) applyPast(name, version, arguments string) job {
	s.Helper()
	s.applySpec("RayJob", name, s.pastSpec(version, arguments))
	return job{s, name}
}

// askHistory decodes what the command history prints.
func (s *scene) askHistory(into any, arguments ...string) error {
	output, err := run(s.Context(), "", "raykeeper", append([]string{"history", "--namespace", s.namespace, "-o", "json"}, arguments...)...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(output), into)
}

// waitRecord waits until the latest record of KIND/NAME has ended, and its first session too.
func (s *scene) waitRecord(object string) (details record.Details) {
	s.Helper()
	s.eventually(func() error {
		details = record.Details{}
		if err := s.askHistory(&details, "show", object); err != nil {
			return err
		}
		for _, session := range details.Sessions {
			if session.Open() && session.Owner.UID == details.UID {
				return fmt.Errorf("session %s is open", session.ID)
			}
		}
		return failIf(details.Open(), "record %s is open", details.ID)
	})
	return details
}

// remove deletes the RayJob, and waits until nothing of it is left but its history.
func (j job) remove() record.Details {
	j.s.Helper()
	name := j.status().RayClusterName
	j.s.kubectl("delete", "rayjob", j.name)
	j.s.waitGone("pods", "-l", rayv1.LabelCluster+"="+name)
	return j.s.waitRecord("rayjob/" + j.name)
}

// savedLogs returns the files that the command log saves, by path.
func (s *scene) savedLogs(arguments ...string) map[string]string {
	s.Helper()
	dir, files := s.TempDir(), map[string]string{}
	s.runPlugin(0, "", append([]string{"log", "--out-dir", dir}, arguments...)...)
	s.must(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = s.read(filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

// matching joins the files whose paths match a pattern.
func matching(files map[string]string, pattern string) (text string) {
	for path, content := range files {
		if matches, _ := filepath.Match(pattern, path); matches {
			text += content
		}
	}
	return text
}

// pastDashboard is the command session, on a past record.
type pastDashboard struct {
	s   *scene
	url *url.URL
}

func (s *scene) openPastDashboard(arguments ...string) pastDashboard {
	s.Helper()
	session := s.plugin(append([]string{"session", "--port", "dashboard=0"}, arguments...)...)
	session.Stderr = s.Output()
	stdout, err := session.StdoutPipe()
	s.must(err)
	s.must(session.Start())
	s.Cleanup(func() { _ = session.Wait() }) // The end of the test kills it.
	line, err := bufio.NewReader(stdout).ReadString('\n')
	s.must(err)
	address, err := url.Parse(strings.Fields(line)[1])
	s.must(err)
	return pastDashboard{s, address}
}

func (d pastDashboard) get(route string) string {
	d.s.Helper()
	request, err := http.NewRequestWithContext(d.s.Context(), http.MethodGet, "http://localhost:"+d.url.Port()+route, nil)
	d.s.must(err)
	reply, err := http.DefaultClient.Do(request)
	d.s.must(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	d.s.must(err)
	if reply.StatusCode != http.StatusOK {
		d.s.Fatalf("%s: %s: %s", route, reply.Status, body)
	}
	return string(body)
}

// readsFailedJob runs a job that fails in a worker, deletes it, and reads all about it.
func (s *scene) readsFailedJob(version string) (pastDashboard, record.Details) {
	j := s.applyPast("train", version, "fail")
	var details record.Details
	secrets := []string{plantedSecret}
	s.step("the job fails, and its cluster goes", func() {
		c := j.cluster()
		if version == newRay {
			s.wait("create", "secret/"+c.name)
			token, _ := s.runPlugin(0, "", "get", "token", c.name)
			secrets = append(secrets, strings.TrimSpace(token))
		}
		j.waitFailed(rayv1.ReasonAppFailed)
		s.waitGone("rayclusters,pods", "-l", rayv1.LabelCluster+"="+c.name)
		s.waitGone("rayclusters")
		log, messages := s.runPlugin(0, "", "job", "logs", j.name)
		s.holds("the log of a RayJob without a cluster", log+messages, "This is the log from record")
		details = j.remove()
	})
	s.step("the record", func() {
		s.equal("the result", []any{details.Result, details.Reason, details.ExitCode, details.RayVersion},
			[]any{record.Failed, rayv1.ReasonAppFailed, new(int32(1)), version})
		s.equal("the shortfalls", details.Shortfalls, []string(nil))
		s.equal("the failed tasks", details.FailedTaskCount, 1)
		listed, _ := s.runPlugin(0, "", "history", "--result", "failed", "--since", "1h")
		s.holds("the list", listed, "rayjob/train   Failed   AppFailed")
		report, _ := s.runPlugin(1, "", "doctor", "rayjob/train")
		s.holds("the doctor's report", report, "task broken failed: ValueError: bad shard 7")
	})
	var files map[string]string
	s.step("the logs", func() {
		log, _ := s.runPlugin(0, "", "job", "logs", j.name)
		s.holds("the driver's log", log, "in broken\nValueError: bad shard 7")
		found, _ := s.runPlugin(0, "", "job", "logs", j.name, "--grep", "^reading shard")
		s.holds("the search", found, "-worker-")
		s.runPlugin(1, "", "job", "logs", j.name, "--grep", "no such line")
		files = s.savedLogs("rayjob/train")
		s.holds("the worker's output", matching(files, "*-worker-*/worker-*.out"), "the actor counts")
		s.holds("the head's container", matching(files, "*-head-*/stdout.log"), "Ray runtime started")
	})
	dashboard := s.openPastDashboard("rayjob/train")
	s.step("the dashboard, and no secret anywhere", func() {
		for route, phrase := range map[string]string{
			"/": "Ray Dashboard", "/api/jobs/": `"driver_exit_code":1`, "/logical/actors": "Counter", "/nodes?view=summary": "-worker-",
			"/api/v0/tasks?detail=1&limit=10000": "OF_THE_TASK",
		} {
			files[route] = dashboard.get(route)
			s.holds(route, files[route], phrase)
		}
		files["the record"], _ = s.runPlugin(0, "", "history", "show", j.name, "-o", "json")
		files["the head"], _ = s.runPlugin(0, "", "history", "show", j.name, "--pod", details.Sessions[0].Pods[0].Name)
		s.holds("the job's manifest", files["the record"], "OF_THE_JOB")
		s.holds("Ray's own log", matching(files, "*/runtime_env_agent.log"), "env_vars")
		for name, content := range files {
			for _, secret := range secrets {
				if at := strings.Index(content, secret); at >= 0 {
					s.Errorf("%s holds a secret: %s", name, content[max(0, at-200):at+len(secret)])
				}
			}
		}
	})
	s.step("who may read", func() { s.refusesStrangers(j) })
	return dashboard, details
}

// refusesStrangers tries a reader who has the one right in this namespace, and one who has it in another.
func (s *scene) refusesStrangers(j job) {
	other := newSerialScene(s.TB)
	tokens := map[*scene]string{}
	for _, home := range []*scene{s, other} {
		home.kubectl("create", "serviceaccount", "reader")
		home.kubectl("create", "role", "logs", "--verb=get", "--resource=pods/log")
		home.kubectl("create", "rolebinding", "logs", "--role=logs", "--serviceaccount="+home.namespace+":reader")
		tokens[home] = home.kubeconfigOf("reader")
	}
	for _, as := range []func(*scene) string{
		func(home *scene) string { return "--kubeconfig=" + tokens[home] },
		func(home *scene) string { return "--as=system:serviceaccount:" + home.namespace + ":reader" },
	} {
		log, _ := s.runPlugin(0, "", "job", "logs", j.name, as(s))
		s.holds("the log for a reader of logs", log, "bad shard 7")
		log, refusal := s.runPlugin(1, "", "job", "logs", j.name, as(other))
		s.equal("the log for a stranger", log, "")
		s.holds("the refusal", refusal, "you may not read the history of namespace "+s.namespace)
		listed, _ := s.runPlugin(0, "", "history", "-A", as(other))
		s.equal("a stranger's list of all namespaces", listed, "")
	}
}

func TestHistoryOfAFailedJob(t *testing.T) { quick(t).readsFailedJob(oldRay) }

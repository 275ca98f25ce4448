package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// plugin prepares a command of raykeeper's, with no Python or Ray on its PATH.
func (s *scene) plugin(arguments ...string) *exec.Cmd {
	s.Helper()
	s.needCommandLine()
	ctx, cancel := context.WithTimeout(s.Context(), *patience)
	s.Cleanup(cancel)
	command := exec.CommandContext(ctx, "raykeeper", append([]string{arguments[0], "--namespace", s.namespace}, arguments[1:]...)...)
	if s.inLab() {
		command.Env = append(os.Environ(), "PATH=")
	}
	return command
}

func (s *scene) runPlugin(status int, stdin string, arguments ...string) (stdout, stderr string) {
	s.Helper()
	var out, messages bytes.Buffer
	command := s.plugin(arguments...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &out, &messages
	err := command.Run()
	s.Logf("raykeeper %q\n%s%s", arguments, &messages, &out)
	if command.ProcessState.ExitCode() != status {
		s.Fatalf("want the exit status %d, got %v", status, err)
	}
	return out.String(), messages.String()
}

func (c cluster) interactiveJob(name string) string {
	return fmt.Sprintf("{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: %s}, spec: {clusterSelector: {%s: %s}}}",
		name, rayv1.LabelCluster, c.name)
}

// submitProject runs a job that needs every kind of upload, and prints what it finds.
func (s *scene) submitProject(stdin string, flags ...string) (stderr string) {
	s.Helper()
	dir := s.TempDir()
	for name, text := range map[string]string{
		"app/main.py": "import os, sys, shapes, single\n" +
			"print('found', sorted(os.listdir('data')), shapes.NAME, single.NAME, sys.argv[1:], os.environ['GREETING'])\n",
		"app/.gitignore":      "*.tmp\n",
		"app/data/.rayignore": "/big\n",
		"app/data/big":        "", "app/data/a.tmp": "", "app/data/excluded": "",
		"app/data/noise":     string(noise(3 << 20)),
		"shapes/__init__.py": "NAME = 'package'\n",
		"single.py":          "NAME = 'file'\n",
	} {
		s.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	env, err := json.Marshal(map[string]any{"py_modules": []string{dir + "/shapes", dir + "/single.py"}, "excludes": []string{"excluded"}})
	s.must(err)
	submit := []string{"job", "submit", "--working-dir", dir + "/app", "--runtime-env-json", string(env), "--entrypoint-memory", "1000000"}
	command := []string{"--", "GREETING=good day", "python", "main.py", "two words", "$HOME", "it's", "", "a;b"}
	stdout, stderr := s.runPlugin(0, stdin, slices.Concat(submit, flags, command)...)
	const want = `found ['.rayignore', 'noise'] package file ['two words', '$HOME', "it's", '', 'a;b'] good day`
	s.equal("lines of the job in its log", countLines(stdout, want), 1)
	return stderr
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestPluginSubmitsAndSavesLogs(t *testing.T) {
	s := quick(t)
	good := job{s, "good"}
	s.step("a job that succeeds", func() {
		stderr := s.submitProject("", "--name", good.name, "--ray-version", oldRay,
			"--worker-replicas", "0", "--head-cpu", "1", "--submission-id", "first")
		s.holds("the messages", stderr, "RayCluster "+good.cluster().name+" keeps running")
		good.waitSucceeded()
	})
	c := good.cluster()
	s.step("a job that fails", func() {
		stdout, stderr := s.runPlugin(1, c.interactiveJob("bad"), "job", "submit", "-f", "-", "--", "echo last $((1+1)) words; exit 7")
		s.holds("the log", stdout, "last 2 words")
		s.holds("the messages", stderr, "exit code 7")
	})
	s.step("log", func() {
		dir := s.TempDir()
		s.runPlugin(0, "", "log", "rayjob/good", "--out-dir", dir)
		s.holds("the container's output", s.read(filepath.Join(dir, c.head(), "stdout.log")), "Ray runtime started")
		s.holds("the driver's log", s.read(filepath.Join(dir, c.head(), "job-driver-first.log")), "two words")
	})
}

func TestPluginSubmitsWithAToken(t *testing.T) {
	s := full(t)
	spec := s.headOnly(newRay)
	spec.AuthOptions, spec.HeadGroupSpec.RayStartParams["num-cpus"] = &rayv1.AuthOptions{Mode: rayv1.AuthToken}, "1"
	file := s.manifest("RayJob", metav1.ObjectMeta{Name: "private"}, rayv1.RayJobSpec{RayClusterSpec: spec})
	s.holds("the messages", s.submitProject(file, "-f", "-", "--ttl-seconds-after-finished", "0"), "is deleted 10 s after")
	job{s, "private"}.waitSucceeded()
}

func TestPluginSessionOutlivesTheHead(t *testing.T) {
	s := full(t)
	c := s.applyShared()
	var stderr bytes.Buffer
	session := s.plugin("session", c.name, "--port", "dashboard=0,client=0")
	session.Stderr = &stderr
	stdout, err := session.StdoutPipe()
	s.must(err)
	s.must(session.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	s.must(err)
	reaches := func(head string) {
		s.eventually(func() error {
			request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, strings.Fields(line)[1]+"/api/v0/nodes", nil)
			s.must(err)
			reply, err := (&http.Client{Timeout: time.Minute}).Do(request)
			if err != nil {
				return err
			}
			defer func() { _ = reply.Body.Close() }()
			nodes, _ := io.ReadAll(reply.Body)
			return failIf(!bytes.Contains(nodes, []byte(`"`+head+`"`)), "want the head %s, got %s", head, nodes)
		})
	}
	c.waitReady()
	old := c.get().Status.Head
	reaches(old.PodIP)
	s.kubectl("delete", "pod", old.PodName)
	s.eventually(func() error {
		ip := c.get().Status.Head.PodIP
		return failIf(ip == "" || ip == old.PodIP, "the head's address is %q", ip)
	})
	reaches(c.get().Status.Head.PodIP)
	s.must(session.Process.Signal(os.Interrupt))
	s.must(session.Wait())
	s.Log(&stderr)
	s.equal("heads forwarded to", strings.Count(stderr.String(), "Forwarding to Pod"), 2)
}

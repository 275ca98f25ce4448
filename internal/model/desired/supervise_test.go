//go:build unix

package desired_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// supervised is the sidecar's real command, run by bash over a stand-in for ray.
type supervised struct {
	*testing.T
	dir string
	cmd *exec.Cmd
}

// A stand-in that starts a child of its own, as Ray does, and notes both processes.
const withChild = `/bin/sleep 600 & echo $$ $! >>pids; echo "started $(<token) $*"`

// supervise gives the script no program but those named here. sleep is the body of its sleep.
func supervise(t *testing.T, ray, sleep string) supervised {
	t.Helper()
	t.Parallel()
	image := newImage(t)
	s := supervised{T: t, dir: string(image)}
	cksum, err := exec.LookPath("cksum")
	s.must(err)
	s.must(os.Symlink(cksum, filepath.Join(s.dir, "cksum")))
	image.add(t, "ray", ray)
	image.add(t, "sleep", sleep)
	s.rotate("one")

	sidecar := desired.HeadPod(autoscaled(t, "", ""), defaults).Spec.Containers[1]
	sidecar.Env = []corev1.EnvVar{
		{Name: "RAY_CLUSTER_NAME", Value: "demo"}, {Name: "RAY_CLUSTER_NAMESPACE", Value: "ns"}, {Name: "sum", Value: "captured"},
	}
	sidecar.Args[0] = strings.Replace(sidecar.Args[0], tokenPath, s.dir, 1)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	s.must(err)
	s.cmd = image.command(sidecar)
	s.cmd.Stdout, s.cmd.Stderr = log, log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Like a container, it has no terminal.
	s.must(s.cmd.Start())
	s.must(log.Close())
	t.Cleanup(func() {
		if s.cmd.ProcessState == nil {
			s.terminate()
		}
	})
	return s
}

const shortSleep = "exec /bin/sleep 0.01"

func (s supervised) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s supervised) rotate(token string) {
	s.must(os.WriteFile(filepath.Join(s.dir, "next"), []byte(token), 0o600))
	s.must(os.Rename(filepath.Join(s.dir, "next"), filepath.Join(s.dir, "token")))
}

func (s supervised) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, file))
	return string(text)
}

func (s supervised) until(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("still waiting for %s; the log:\n%s", what, s.read("log"))
		}
	}
}

func (s supervised) waitLog(text string) {
	s.Helper()
	s.until(text, func() bool { return strings.Contains(s.read("log"), text) })
}

// waitKilled waits for the end of the first count processes that the stand-in noted.
func (s supervised) waitKilled(count int) {
	s.Helper()
	for _, word := range strings.Fields(s.read("pids"))[:count] {
		pid, err := strconv.Atoi(word)
		s.must(err)
		s.until("the end of "+word, func() bool {
			stat, _ := os.ReadFile("/proc/" + word + "/stat")
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func (s supervised) terminate() {
	s.Helper()
	s.must(s.cmd.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(time.Minute, func() { _ = s.cmd.Process.Kill() }).Stop()
	s.must(s.cmd.Wait())
}

func TestSupervisorRestartsOnANewToken(t *testing.T) {
	s := supervise(t, `trap 'echo got TERM' TERM; `+withChild+"; wait", shortSleep)
	const line = " kuberay-autoscaler --cluster-name demo --cluster-namespace ns\n"
	s.waitLog("started one")
	s.rotate("two")
	s.waitLog("started two")
	s.waitKilled(2)
	s.terminate()
	s.waitKilled(4)
	_, log, _ := strings.Cut(s.read("log"), "started one") // A refused ulimit may come first.
	equal(t, "log", log, line+"raykeeper: the token has changed; restarting the autoscaler\nstarted two"+line)
}

func TestSupervisorIgnoresAMissingToken(t *testing.T) {
	s := supervise(t, withChild+"; wait", "printf . >>ticks; "+shortSleep)
	s.waitLog("started one")
	s.must(os.Remove(filepath.Join(s.dir, "token")))
	before := len(s.read("ticks"))
	s.until("more checks", func() bool { return len(s.read("ticks")) > before+3 })
	equal(t, "restarted", strings.Contains(s.read("log"), "raykeeper:"), false)
}

func TestSupervisorBacksOff(t *testing.T) {
	s := supervise(t, withChild+"; exit 3", ":")
	var want []string
	for _, delay := range []int{1, 2, 4, 8, 16, 30, 30} {
		want = append(want, fmt.Sprintf("raykeeper: the autoscaler exited with status 3; restarting it in %ds", delay))
	}
	s.until("restarts", func() bool { return strings.Count(s.read("log"), "raykeeper:") > len(want) })
	var got []string
	for line := range strings.SplitSeq(s.read("log"), "\n") {
		if strings.HasPrefix(line, "raykeeper:") {
			got = append(got, line)
		}
	}
	equal(t, "lines", got[:len(want)], want)
	s.waitKilled(2 * len(want))
}

func TestSupervisorOutlivesAnyEnd(t *testing.T) {
	for ray, status := range map[string]string{"exit 0": "0", "kill -KILL $$": "137", "exec nothing": "127"} {
		t.Run(ray, func(t *testing.T) {
			supervise(t, ray, shortSleep).waitLog("status " + status + "; restarting it in 2s")
		})
	}
}

func TestSupervisorEndsWithoutFinishingItsSleep(t *testing.T) {
	s := supervise(t, withChild+"; wait", "echo $$ >>pids; echo asleep; exec /bin/sleep 600")
	s.waitLog("started")
	s.waitLog("asleep")
	s.terminate()
	s.waitKilled(3)
}

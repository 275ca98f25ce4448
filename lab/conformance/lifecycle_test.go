package conformance

import (
	"bufio"
	"io"
	"testing"
)

const first = ".status.containerStatuses[0]"

// endedBefore checks the reason and the exit code of a container's previous run, and reports whether it is still known.
// A kubelet forgets it if it collects dead containers while the next is being created, which takes seconds in the guest.
func (f fixture) endedBefore(pod, want string) bool {
	f.Helper()
	const last = "{" + first + ".lastState.terminated"
	got := f.get("pod/"+pod, last+".reason} "+last+".exitCode}")
	if got == "" && f.inGuest() {
		return false
	}
	f.equal(want, got)
	return true
}

func TestPodsThatEnd(t *testing.T) {
	f := setup(t)
	f.apply("ending")
	const end = "{" + first + ".state.terminated"
	const noProgram = "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: " +
		`unable to start container process: exec: "absent": executable file not found in $PATH: unknown`
	for pod, want := range map[string]struct{ phase, end string }{
		"succeeds":   {"Succeeded", "0 Completed from the file"},
		"fails":      {"Failed", "7 Error from the log"},
		"no-program": {"Failed", "128 StartError " + noProgram},
		"deadline":   {"Failed", "137 Error"},
		"on-failure": {"Succeeded", "0 Completed"},
	} {
		f.await("pod/"+pod, ".status.phase", want.phase)
		f.equal(want.end, f.get("pod/"+pod, end+".exitCode} "+end+".reason} "+end+".message}"))
	}
	f.equal("DeadlineExceeded", f.get("pod/deadline", "{.status.reason}"))
	f.equal("1", f.get("pod/on-failure", "{"+first+".restartCount}"))
	f.endedBefore("on-failure", "Error 3")
	f.awaitOutput("DeadlineExceeded", "get", "events", "--field-selector=type=Normal")
	f.await("pod/init-fails", ".status.phase", "Failed")
	f.equal("PodInitializing", f.get("pod/init-fails", "{"+first+".state.waiting.reason}"))
}

func TestPodsThatWait(t *testing.T) {
	f := setup(t)
	f.apply("waiting")
	const reason = first + ".state.waiting.reason"
	f.await("pod/crashes", reason, "CrashLoopBackOff")
	f.equal("Running 9", f.get("pod/crashes", "{.status.phase} {"+first+".lastState.terminated.exitCode}"))
	f.await("pod/no-image", reason, "ImagePullBackOff")
	f.await("pod/no-secret", reason, "CreateContainerConfigError")
	f.equal(`Pending secret "late" not found`, f.get("pod/no-secret", "{.status.phase} {"+first+".state.waiting.message}"))
	f.await("pod/no-volume", reason, "ContainerCreating")
	f.await("pod/too-big", conditionPath("PodScheduled", "reason"), "Unschedulable")
	f.awaitOutput("FailedMount", "get", "events")

	f.kubectl("create", "secret", "generic", "late", "--from-literal=A=b")
	f.kubectl("set", "image", "pod/no-image", "main=rayproject/ray:2.54.0")
	f.awaitReady("no-secret", "no-volume", "no-image")
	if !f.inGuest() {
		f.awaitOutput(`in place of tag "2.9.0"`, "get", "events")
		f.awaitReady("other-tag")
	}
}

func TestInitContainersRunInOrderAndSidecarsStopLast(t *testing.T) {
	f := setup(t)
	f.apply("init")
	f.await("pod/init", ".status.initContainerStatuses[0].started", "true")
	progress := "{.status.phase} {" + first + ".state.waiting.reason} {" + conditionPath("Initialized", "status") + "}"
	f.equal("Pending PodInitializing False", f.get("pod/init", progress))
	f.kubectl("exec", "init", "-c", "one", "--", "touch", "/shared/go")
	f.await("pod/init", ".status.phase", "Succeeded")
	f.equal("one\nsidecar\ntwo\nmain", f.kubectl("logs", "init", "-c", "sidecar"))
}

func TestProbes(t *testing.T) {
	f := setup(t)
	f.apply("probes")
	f.await("pod/probes", ".status.phase", "Running")
	f.equal("false false", f.get("pod/probes", "{"+first+".started} {"+first+".ready}"))
	f.sh("probes", "touch started")
	f.await("pod/probes", first+".started", "true")
	f.equal("ContainersNotReady", f.get("pod/probes", "{"+conditionPath("Ready", "reason")+"}"))
	f.sh("probes", "touch ready")
	f.await("pod/probes", conditionPath("Ready", "reason"), "ReadinessGatesNotReady")
	const openGate = `{"status":{"conditions":[{"type":"example.com/gate","status":"True"}]}}`
	f.kubectl("patch", "pod/probes", "--subresource=status", "-p", openGate)
	f.awaitReady("probes")
	f.sh("probes", "rm ready")
	f.await("pod/probes", first+".ready", "false")

	// With its server gone, the TCP liveness probe fails.
	f.sh("probes", "kill $(< server.pid)")
	f.await("pod/probes", first+".restartCount", "1")
	f.endedBefore("probes", "Error 137")
	f.equal("", f.sh("probes", "find . -maxdepth 1 -name started"))
}

func TestDeletionRunsPreStopThenSendsSIGTERM(t *testing.T) {
	f := setup(t)
	f.apply("stop")
	follow := f.command("logs", "--follow", "graceful")
	out, err := follow.StdoutPipe()
	f.must("", err)
	f.awaitReady("graceful", "stubborn")
	f.must("", follow.Start())
	lines := bufio.NewReader(out)
	f.equal("up\n", f.must(lines.ReadString('\n')))

	f.kubectl("delete", "pod", "graceful", "stubborn", "--timeout="+patience.String())
	rest, err := io.ReadAll(lines)
	f.equal("preStop\nSIGTERM\n", f.must(string(rest), err))
	f.must("", follow.Wait())
	f.equal("", f.kubectl("get", "secrets", "-o=name"))
}

func TestOOMKill(t *testing.T) {
	f := setup(t)
	f.apply("idle")
	f.awaitReady("idle")
	f.sh("idle", "sleep 86399 &> /dev/null &")
	if f.inGuest() {
		_, _ = f.try("", "exec", "idle", "--", "python", "-S", "-c", "b'x' * (1 << 30)") // The kernel kills it.
	} else {
		f.kubectl("annotate", "pod/idle", "lab.raykeeper.io/oom-kill=main")
	}
	f.await("pod/idle", first+".restartCount", "1")
	f.awaitReady("idle")
	if f.endedBefore("idle", "OOMKilled 137") {
		f.equal("one\ntwo\nthree", f.kubectl("logs", "idle", "--previous"))
	}
	f.awaitOutput("[]", "get", "pod/idle", "-o=jsonpath=[{.metadata.annotations}]")
	if running("sleep\x0086399") {
		t.Error("a process outlived its container")
	}
}

func TestControllers(t *testing.T) {
	f := setup(t)
	f.kubectl("create", "job", "job", "--image=rayproject/ray:2.54.0", "--", "true")
	f.await("job/job", ".status.succeeded", "1")
	f.kubectl("delete", "job/job")
	f.awaitOutput("[]", "get", "pods", "-o=jsonpath={.items}")

	f.apply("idle")
	f.kubectl("create", "quota", "quota", "--hard=pods=1")
	f.await("quota/quota", ".status.used.pods", "1")
	f.awaitOutput("exceeded quota", "run", "extra", "--image=rayproject/ray:2.54.0", "--dry-run=server")
	f.kubectl("delete", "namespace", f.namespace, "--timeout="+patience.String())
}

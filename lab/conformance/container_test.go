package conformance

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// running reports whether any process of the lab has text in its command line.
func running(text string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), text) {
			return true
		}
	}
	return false
}

func TestEnvironmentAndVolumes(t *testing.T) {
	f := setup(t)
	f.apply("config")
	f.awaitReady("config")
	f.awaitOutput("config $(NAME) $(ABSENT) $NAME", "logs", "config")
	const variables = "NAME IP CPUS CM_colour WORD JOINED KUBERNETES_SERVICE_PORT_HTTPS"
	ip := f.get("pod/config", "{.status.podIP}")
	want := []string{"config", ip, "2", "red", "hush", "config-red-$(LATER)", "443", "/work/here", "config"}
	f.equal(strings.Join(want, "\n"), f.sh("config", "printenv "+variables+"; pwd; echo $HOSTNAME"))
	f.equal(`red red hush 444 app="config" 1500 hush config`, f.sh("config",
		"echo $(< /etc/config/colour) $(< /usr/share/lab-test/colour) $(< /secret/a/word) $(stat -Lc %a /secret/a/word) "+
			"$(< /info/labels) $(< /info/cpu) $(< /all/word) $(< /all/name)"))
	f.equal("", f.sh("config", "cat /secret/roots 2>/dev/null || true"))

	f.kubectl("patch", "configmap/settings", "-p", `{"data":{"colour":"blue"}}`)
	f.eventually("blue red", func() string { return f.sh("config", "echo $(< /etc/config/colour) $(< /usr/share/lab-test/colour)") })
	if !f.inGuest() {
		f.equal("0", f.sh("config", "printenv RAY_USAGE_STATS_ENABLED"))
	}
	if _, err := os.Stat("/usr/share/lab-test"); err == nil {
		t.Error("a mount point was made on the machine")
	}
}

func TestContainersHaveTheirOwnRoot(t *testing.T) {
	f := setup(t)
	f.needLabNodes()
	f.apply("roots")
	f.awaitReady("roots")
	const writable = `id -u; for d in / /tmp ~ /shared /dev/shm /usr /usr/bin ~/anaconda3; do if [ -w $d/ ]; then echo $d; fi; done`
	f.equal("0\n/\n/tmp\n/home/ray\n/shared\n/dev/shm", f.sh("roots", writable))
	f.equal("65532\n/shared\n/dev/shm", f.kubectl("exec", "roots", "-c", "locked", "--", "bash", "-c", writable))
	f.equal("CapEff:\t0000000000000000", f.sh("roots", "touch /tmp/private /shared/common; grep CapEff /proc/1/status"))
	f.equal("/shared/common", f.kubectl("exec", "roots", "-c", "locked", "--", "find", "/tmp", "/shared", "-type", "f"))
	f.equal("sleep", f.sh("roots", "cat /proc/1/comm"))
	f.equal("bin/python\nbin/ray", f.sh("roots", "bash -lc 'type -p python ray' | grep -o 'bin/.*'"))
}

func TestLogsAndExec(t *testing.T) {
	f := setup(t)
	f.apply("idle")
	f.awaitOutput("one\ntwo\nthree", "logs", "idle")
	f.equal("two\nthree", f.kubectl("logs", "idle", "--tail=2"))
	f.equal("one\nt", f.kubectl("logs", "idle", "--limit-bytes=5"))
	f.awaitOutput("previous terminated container", "logs", "idle", "--previous")

	large := strings.Repeat("0123456789", 100_000)
	if out := f.must(f.try(large, "exec", "-i", "idle", "--", "cat")); out != large {
		t.Errorf("cat gave back %d bytes of %d", len(out), len(large))
	}
	_, err := f.try("", "exec", "idle", "--", "bash", "-c", "echo oops >&2; exit 5")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 5 || !strings.Contains(err.Error(), ": oops\n") {
		t.Errorf("got %v, want exit status 5 and the command's standard error", err)
	}
}

func TestTokens(t *testing.T) {
	f := setup(t)
	f.apply("idle")
	f.awaitReady("idle")
	const dir = "/var/run/secrets/kubernetes.io/serviceaccount"
	read := func() string { return f.sh("idle", "cat "+dir+"/token") }
	f.equal("200", f.kubectl("exec", "idle", "--", "python", "-c", `import requests, sys
headers = {"Authorization": "Bearer " + open(sys.argv[1] + "/token").read()}
print(requests.get("https://kubernetes.default:443/api", headers=headers, verify=sys.argv[1] + "/ca.crt").status_code)`, dir))
	audit, err := os.ReadFile(os.Getenv("LAB_AUDIT_LOG"))
	if user := "system:serviceaccount:" + f.namespace + ":default"; !strings.Contains(string(audit), user) {
		t.Errorf("the audit log has no request by %s: %v", user, err)
	}
	if f.inGuest() {
		return // A kubelet rotates no token on request.
	}
	accepted := func(token string) func() string {
		return func() string {
			review := `{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: "` + token + `"}}`
			return f.must(f.try(review, "create", "-f-", "--validate=false", "-o=jsonpath=[{.status.authenticated}]"))
		}
	}
	rotate := func() {
		f.kubectl("annotate", "pod/idle", "lab.raykeeper.io/rotate-token=now")
		f.awaitOutput("[]", "get", "pod/idle", "-o=jsonpath=[{.metadata.annotations}]")
	}
	old := read()
	rotate()
	f.equal("[]", accepted(old)())
	old = read()
	f.equal("[true]", accepted(old)())

	f.kubectl("delete", "serviceaccount/default")
	f.eventually("[]", accepted(old))
	rotate()
	old = read()
	f.equal("[true]", accepted(old)())
	f.kubectl("delete", "pod/idle")
	f.eventually("[]", accepted(old))
}

package conformance

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const patience = 4 * time.Minute

func TestMain(m *testing.M) {
	// The tests mostly wait, so they all run at once, however few the cores. A -parallel flag still wins.
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// fixture is a namespace of a test's own. It works through kubectl, as users do.
type fixture struct {
	*testing.T
	namespace string
}

func setup(t *testing.T) fixture {
	if testing.Short() || os.Getenv("LAB_DIR") == "" {
		t.Skip("needs the lab: bin/lab run -- go test -C lab ./conformance")
	}
	t.Parallel()
	f := fixture{T: t, namespace: "default"}
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {generateName: test-}}"
	f.namespace = f.must(f.try(namespace, "create", "-f-", "-o=jsonpath={.metadata.name}"))
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := f.try("", "get", "pods,events")
			t.Log(out)
		}
		f.kubectl("delete", "namespace", f.namespace, "--wait=false", "--ignore-not-found")
	})
	f.kubectl("wait", "--for=create", "serviceaccount/default", "--timeout="+patience.String())
	return f
}

// inGuest reports whether the node is a real kubelet, by which these tests are themselves checked.
func (f fixture) inGuest() bool {
	return f.kubectl("get", "node/guest", "--ignore-not-found", "-o=name") != ""
}

// needLabNodes is for a test of what only the lab's own nodes do.
func (f fixture) needLabNodes() {
	if f.inGuest() {
		f.Skip("needs the lab's own nodes")
	}
}

func (f fixture) command(args ...string) *exec.Cmd {
	return exec.Command("kubectl", append([]string{"--namespace=" + f.namespace}, args...)...)
}

func (f fixture) try(input string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := f.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func (f fixture) must(out string, err error) string {
	f.Helper()
	if err != nil {
		f.Fatal(out, err)
	}
	return out
}

func (f fixture) kubectl(args ...string) string {
	f.Helper()
	return f.must(f.try("", args...))
}

// apply creates the objects in a file of testdata.
func (f fixture) apply(name string) {
	f.Helper()
	f.kubectl("create", "-f", "testdata/"+name+".yaml")
}

// sh runs a script in a Pod's first container.
func (f fixture) sh(pod, script string) string {
	f.Helper()
	return f.kubectl("exec", pod, "--", "bash", "-ec", script)
}

func (f fixture) get(object, template string) string {
	f.Helper()
	return f.kubectl("get", object, "-o=jsonpath="+template)
}

// await waits until a JSONPath of an object has a value.
func (f fixture) await(object, path, want string) {
	f.Helper()
	f.kubectl("wait", object, "--for=jsonpath={"+path+"}="+want, "--timeout="+patience.String())
}

func (f fixture) awaitReady(pods ...string) {
	f.Helper()
	f.kubectl(append([]string{"wait", "--for=condition=Ready", "--timeout=" + patience.String(), "pod"}, pods...)...)
}

// eventually waits until observe returns a text that contains want.
func (f fixture) eventually(want string, observe func() string) {
	f.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		got := observe()
		if strings.Contains(got, want) {
			return
		}
		if time.Now().After(deadline) {
			f.Fatalf("still got %q, want it to contain %q", got, want)
		}
	}
}

func (f fixture) awaitOutput(want string, args ...string) {
	f.Helper()
	f.eventually(want, func() string { return fmt.Sprintln(f.try("", args...)) })
}

func (f fixture) equal(want, got string) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

func conditionPath(kind, field string) string {
	return fmt.Sprintf(`.status.conditions[?(@.type==%q)].%s`, kind, field)
}

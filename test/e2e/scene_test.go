package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// scene is one test's namespace.
type scene struct {
	testing.TB
	namespace string
}

// newScene makes the test parallel. A Ray head needs a core to start, which is what -parallel
// allows each test by default.
func newScene(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return newSerialScene(t)
}

// newSerialScene is for a test that runs while no other does.
func newSerialScene(t testing.TB) *scene {
	t.Helper()
	s := &scene{t, "e2e-" + strings.ToLower(rand.Text()[:8])}
	s.kubectl("create", "namespace", s.namespace)
	t.Cleanup(s.remove)
	s.eventually(func() error {
		_, err := s.try("", "get", "serviceaccount", "default")
		return err
	})
	return s
}

// remove deletes Ray's objects first: a terminating namespace would refuse the operator's requests.
func (s *scene) remove() {
	if s.Failed() {
		s.describe()
	}
	for _, arguments := range [][]string{
		{"delete", "raycronjobs,rayjobs,rayservices,rayclusters", "--all", "--cascade=foreground", "--timeout", patience.String()},
		{"delete", "namespace", s.namespace, "--wait=false"},
	} {
		if _, err := s.try("", arguments...); err != nil {
			s.Error(err)
		}
	}
}

// describe prints what is needed to understand a failure.
func (s *scene) describe() {
	show := func(arguments ...string) {
		output, err := s.try("", arguments...)
		if err != nil {
			output += err.Error()
		}
		s.Logf("kubectl %s\n%s", strings.Join(arguments, " "), output)
	}
	show("get", "raycronjobs,rayjobs,rayservices,rayclusters", "-o", "yaml")
	show("get", "pods,services,endpointslices", "-o", "wide")
	show("get", "events", "--sort-by=.metadata.resourceVersion")
	pods, _ := s.try("", "get", "pods", "-o", "name")
	for pod := range strings.FieldsSeq(pods) {
		show("logs", pod, "--all-containers", "--prefix", "--ignore-errors", "--tail=30")
	}
	show("logs", "--namespace", operator.namespace, "-l", operatorLabel, "--tail=50")
	show("logs", "--namespace", operator.namespace, "-l", serverLabel, "--tail=50")
}

// step runs one part of a test, and ends the test if it fails.
func (s *scene) step(name string, do func()) {
	s.Helper()
	start := time.Now()
	s.Log(name)
	do()
	if s.Failed() {
		s.FailNow()
	}
	s.Logf("%s: done in %s", name, time.Since(start).Round(time.Second))
}

// lasting is a context that still works during clean-up.
func (s *scene) lasting() context.Context { return context.WithoutCancel(s.Context()) }

// try runs kubectl in the namespace. It also works during clean-up.
func (s *scene) try(stdin string, arguments ...string) (string, error) {
	return run(s.lasting(), stdin, "kubectl", append([]string{"--namespace", s.namespace}, arguments...)...)
}

func (s *scene) kubectl(arguments ...string) string {
	s.Helper()
	return s.feed("", arguments...)
}

// feed runs kubectl with this standard input, and demands that it succeeds.
func (s *scene) feed(stdin string, arguments ...string) string {
	s.Helper()
	output, err := s.try(stdin, arguments...)
	s.must(err)
	return output
}

// wait runs `kubectl wait` for a condition such as "delete" or "condition=Ready".
func (s *scene) wait(condition string, arguments ...string) string {
	s.Helper()
	return s.kubectl(append([]string{"wait", "--for=" + condition, "--timeout", patience.String()}, arguments...)...)
}

// waitGone waits until `kubectl get` finds nothing.
func (s *scene) waitGone(arguments ...string) {
	s.Helper()
	s.eventually(func() error {
		left := s.kubectl(append([]string{"get", "-o", "name"}, arguments...)...)
		return failIf(left != "", "these are left:\n%s", left)
	})
}

// evict asks for a Pod's eviction, as a drain does.
func (s *scene) evict(pod string) {
	s.Helper()
	eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod)
	s.feed(eviction, "create", "--raw", "/api/v1/namespaces/"+s.namespace+"/pods/"+pod+"/eviction", "-f", "-")
}

// get decodes what `kubectl get` finds.
func (s *scene) get(into any, arguments ...string) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.kubectl(append([]string{"get", "-o", "json"}, arguments...)...)), into))
}

// edit is one step of a JSON patch.
type edit struct {
	Op    string `json:"op"`
	From  string `json:"from,omitempty"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// set writes a field whose parent exists. In a list it inserts, and "-" is the end.
func set(path string, value any) edit { return edit{Op: "add", Path: path, Value: value} }

// inline is a value written in YAML.
type inline string

func (y inline) MarshalJSON() ([]byte, error) { return yaml.YAMLToJSON([]byte(y)) }

func (s *scene) patch(edits []edit) string {
	s.Helper()
	text, err := json.Marshal(edits)
	s.must(err)
	return string(text)
}

// apply applies a file of one object, edited, and returns the object's name.
func (s *scene) apply(file string, edits ...edit) string {
	s.Helper()
	return s.feed(s.edited(file, edits...), "apply", "-f", "-", "-o", "jsonpath={.metadata.name}")
}

func (s *scene) edited(file string, edits ...edit) string {
	s.Helper()
	if len(edits) == 0 {
		return s.read(file)
	}
	return s.kubectl("patch", "--local", "-f", file, "--type=json", "-p", s.patch(edits), "-o", "json")
}

func (s *scene) read(file string) string {
	s.Helper()
	text, err := os.ReadFile(file)
	s.must(err)
	return string(text)
}

// inLab reports whether the cluster is the lab, which can simulate faults that others cannot.
func (s *scene) inLab() bool {
	s.Helper()
	return s.kubectl("get", "nodes", "-l", "lab.raykeeper.io/node=true", "-o", "name") != ""
}

// eventually waits until check returns nil, and else fails with its last error.
func (s *scene) eventually(check func() error) {
	s.Helper()
	deadline := time.Now().Add(*patience)
	// The pause grows, since each check starts kubectl, which takes CPU from Ray.
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("after %s: %v", *patience, err)
		}
		time.Sleep(pause)
	}
}

// failIf is the usual end of such a check.
func failIf(wrong bool, format string, arguments ...any) error {
	if wrong {
		return fmt.Errorf(format, arguments...)
	}
	return nil
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

package desired_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

type texts = map[string]string

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

var defaults desired.Options

func newCluster() *rayv1.RayCluster {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "ray", Image: "ray"}}}}
	c := &rayv1.RayCluster{}
	c.Name, c.Namespace, c.UID = "demo", "ns", "uid"
	c.Spec.HeadGroupSpec.Template = *template.DeepCopy()
	c.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{{GroupName: "pool", Template: template}}
	return c
}

func head(c *rayv1.RayCluster) *rayv1.HeadGroupSpec   { return &c.Spec.HeadGroupSpec }
func pool(c *rayv1.RayCluster) *rayv1.WorkerGroupSpec { return &c.Spec.WorkerGroupSpecs[0] }
func headRay(c *rayv1.RayCluster) *corev1.Container   { return &head(c).Template.Spec.Containers[0] }
func poolRay(c *rayv1.RayCluster) *corev1.Container   { return &pool(c).Template.Spec.Containers[0] }
func worker(c *rayv1.RayCluster) *corev1.Pod          { return desired.WorkerPod(c, pool(c), defaults) }

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func load[T any](t *testing.T, name string) *T {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return decode[T](t, string(text))
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

var kubernetesReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand does what a kubelet does to a container's command, args and env.
func expand(text string, env texts) string {
	return kubernetesReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, set := env[match[2:len(match)-1]]; set {
			return value
		}
		return match
	})
}

// image is a folder of programs that stands in for a container's PATH.
type image string

// newImage has a ray that prints its resource override and its arguments.
func newImage(t *testing.T) image {
	t.Helper()
	if _, err := os.Stat("/bin/bash"); err != nil {
		t.Skip("needs /bin/bash")
	}
	dir := image(t.TempDir())
	dir.add(t, "ray", `printf '%s\0' "$RAY_OVERRIDE_RESOURCES" "$@"`)
	return dir
}

func (i image) add(t *testing.T, name, script string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(string(i), name), []byte("#!/bin/bash\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}

func (i image) command(container corev1.Container) *exec.Cmd {
	env := texts{"PATH": string(i)}
	for _, e := range container.Env {
		env[e.Name] = expand(e.Value, env)
	}
	var argv []string
	for _, word := range append(container.Command, container.Args...) {
		argv = append(argv, expand(word, env))
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = string(i)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// start runs the Pod's Ray container, and returns the options that `ray start` got. The resource
// override is among them, under its variable's name.
func (i image) start(t failer, pod *corev1.Pod) texts {
	t.Helper()
	cmd := i.command(pod.Spec.Containers[0])
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	words := strings.Split(string(out), "\x00")
	if err != nil || len(words) < 3 || words[1] != "start" {
		t.Fatalf("%q printed %q and %q: %v", cmd.Args, out, stderr.String(), err)
	}
	options := texts{"RAY_OVERRIDE_RESOURCES": words[0]}
	for _, word := range words[2 : len(words)-1] {
		option, isOption := strings.CutPrefix(word, "--")
		name, value, _ := strings.Cut(option, "=")
		if _, twice := options[name]; twice || !isOption {
			t.Fatalf("stray or repeated argument %q in %q", word, words)
		}
		options[name] = value
	}
	return options
}

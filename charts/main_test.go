// Package charts_test tests the charts with Helm, and them and the CRDs on a real API server.
package charts_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const mebibyte = 1 << 20

var (
	environment = &envtest.Environment{
		CRDDirectoryPaths:        []string{"raykeeper/crds"},
		ErrorIfCRDPathMissing:    true,
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: 3 * time.Minute},
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	// kubeconfig is set once the API server runs.
	kubeconfig atomic.Pointer[[]byte]
	start      = sync.OnceValues(func() (client.Client, error) {
		// The sandbox has no default route from which the API server could learn its address.
		environment.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1")
		config, err := environment.Start()
		if err != nil {
			return nil, err
		}
		kubeconfig.Store(&environment.KubeConfig)
		return client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict})
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if environment.ControlPlane.APIServer != nil {
		if err := environment.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stop the API server:", err)
		}
	}
}

func needSandbox(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Helm or an API server")
	}
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Fatal("this test needs the lab's programs: run `bin/lab sandbox -- go test ./charts`, or pass -short")
	}
}

// apiServer returns a strict client of the API server that the tests share, and a new namespace.
func apiServer(t *testing.T) (client.Client, string) {
	t.Helper()
	needSandbox(t)
	c, err := start()
	check(t, err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	check(t, c.Create(t.Context(), namespace))
	return c, namespace.Name
}

// helm runs Helm on a copy of the chart that args name, such as ./raykeeper. Reading it here tells Go's test cache about it.
func helm(t *testing.T, values string, args ...string) ([]byte, error) {
	t.Helper()
	needSandbox(t)
	dir := t.TempDir()
	for _, arg := range args {
		if chart, found := strings.CutPrefix(arg, "./"); found {
			check(t, os.CopyFS(filepath.Join(dir, chart), os.DirFS(chart)))
			args = append(args, "--values=values")
		}
	}
	check(t, os.WriteFile(filepath.Join(dir, "values"), []byte(values), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "kubeconfig"), ptr.Deref(kubeconfig.Load(), nil), 0o600))
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "helm", append(args, "--kubeconfig=kubeconfig")...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "GOGC=off") // Helm ends before it needs to free memory.
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm %v: %w\n%s%s", args, err, out, &stderr)
	}
	return out, nil
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	check(t, err)
	return string(text)
}

func parse(t *testing.T, text string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for decoder := kyaml.NewYAMLToJSONDecoder(bytes.NewBufferString(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		check(t, err)
		if object.Object != nil {
			objects = append(objects, object)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

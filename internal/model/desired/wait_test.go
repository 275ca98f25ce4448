package desired_test

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// waitFor returns a worker's init container, waiting for a port that is open.
func waitFor(t *testing.T) (wait corev1.Container, address string) {
	t.Helper()
	c := newCluster()
	head(c).RayStartParams = texts{"port": "6380"}
	wait = desired.WorkerPod(c, pool(c), desired.Options{ClusterDomain: "k8s"}).Spec.InitContainers[0]
	gcs, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { gcs.Close() })
	script, found := strings.CutPrefix(wait.Args[0], "address=demo-head-svc.ns.svc.k8s:6380\n")
	if !found {
		t.Fatalf("the script waits for another address:\n%s", script)
	}
	wait.Args[0] = "address=" + gcs.Addr().String() + "\n" + script
	return wait, gcs.Addr().String()
}

func TestWaitForGCS(t *testing.T) {
	sleep, err := exec.LookPath("sleep")
	if err != nil {
		t.Fatal(err)
	}
	// The stand-in for sleep lets the time limit of a check pass only once that check hangs.
	const timer = `case $1 in
  0.2 | 1) ;;
  90) for ((i = 0; i < 6000; i++)); do [[ -e hung && ! -e over ]] && { : >over; exit; }; $0 0; done; exit 1;;
  *) exit 1;;
esac`
	for name, tc := range map[string]struct {
		firstCheck, want string
		fails            bool
	}{
		"a check fails": {"echo noise; exit 1", "The GCS is ready", false},
		"a check hangs": {": >hung; exec " + sleep + " 600", "The GCS is ready", false},
		"Ray 2.39 differs": {
			"echo noise; echo 'Ray cluster at x has version 2.54.0, but this processis running Ray version 2.39.0.' >&2; exit 1",
			"has version 2.54.0", true,
		},
		"Ray 2.54 differs": {
			"echo 'RuntimeError: Ray version mismatch: cluster has Ray version 2.39.0' >&2; exit 1",
			"has Ray version 2.39.0", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			image := newImage(t)
			wait, address := waitFor(t)
			image.add(t, "sleep", strings.Replace(timer, "$0 0", sleep+" 0.01", 1))
			again := `[[ -e tried && $* == "health-check --address ` + address + `" ]] && exit; : >tried; `
			if tc.fails {
				again = ""
			}
			image.add(t, "ray", again+tc.firstCheck)
			out, err := image.command(wait).CombinedOutput()
			if (err != nil) != tc.fails || !strings.Contains(string(out), tc.want) || strings.Contains(string(out), "noise") {
				t.Errorf("printed %q: %v", out, err)
			}
		})
	}
}

func TestWaitForGCSNeedsRay(t *testing.T) {
	wait, _ := waitFor(t)
	wait.Env = []corev1.EnvVar{{Name: "PATH", Value: t.TempDir()}}
	if out, err := newImage(t).command(wait).CombinedOutput(); err == nil || !strings.Contains(string(out), "not on PATH") {
		t.Errorf("without ray, printed %q: %v", out, err)
	}
}

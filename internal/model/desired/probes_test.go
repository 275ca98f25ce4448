package desired_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// targets describes a probe by what it fetches.
func targets(p *corev1.Probe) string {
	switch {
	case p == nil:
		return ""
	case p.HTTPGet != nil:
		return fmt.Sprintf("GET %d%s", p.HTTPGet.Port.IntVal, p.HTTPGet.Path)
	default:
		return strings.Join(p.Exec.Command[5:], " ")
	}
}

func TestProbeTargets(t *testing.T) {
	const raylet, gcs = "localhost:52365/api/local_raylet_healthz", "localhost:8265/api/gcs_healthz"
	for _, tt := range []struct {
		version string
		params  texts
		want    string
	}{
		{"", nil, raylet + " " + gcs},
		{"nightly", nil, raylet + " " + gcs},
		{"2.9.0", texts{"include-dashboard": "false"}, raylet},
		{"2.52.1", texts{"dashboard-host": "$IP"}, raylet},
		{"2.52.1", texts{"dashboard-port": "9"}, raylet + " localhost:9/api/gcs_healthz"},
		{"2.53.0", nil, "GET 52365/api/healthz"},
		{"3.0.0.dev0", texts{"dashboard-agent-listen-port": "'9'"}, "GET 9/api/healthz"},
		{"2.54.0", texts{"dashboard-agent-listen-port": "$P"}, gcs},
		{"2.54.0", texts{"dashboard-agent-listen-port": "0", "dashboard-port": "0"}, ""},
	} {
		c := newCluster()
		c.Spec.RayVersion, head(c).RayStartParams = tt.version, tt.params
		ray := desired.HeadPod(c, defaults).Spec.Containers[0]
		equal(t, fmt.Sprint(tt), []string{targets(ray.LivenessProbe), targets(ray.ReadinessProbe)}, []string{tt.want, tt.want})
	}
}

func TestStartupProbeLeavesTheUsersProbesAlone(t *testing.T) {
	own := &corev1.Probe{PeriodSeconds: 7}
	for name, tc := range map[string]struct {
		version             string
		liveness, readiness *corev1.Probe
		want                string
	}{
		"an old Ray":           {"2.39.0", nil, nil, "1 localhost:52365/api/local_raylet_healthz"},
		"a new Ray":            {"2.54.0", nil, nil, "GET 52365/api/healthz"},
		"the user's liveness":  {"2.54.0", own, nil, ""},
		"the user's readiness": {"2.54.0", nil, own, ""},
	} {
		c := newCluster()
		c.Spec.RayVersion, poolRay(c).LivenessProbe, poolRay(c).ReadinessProbe = tc.version, tc.liveness, tc.readiness
		equal(t, name, targets(worker(c).Spec.Containers[0].StartupProbe), tc.want)
	}
}

func TestRayServicePods(t *testing.T) {
	c := newCluster()
	c.Spec.RayVersion, c.Labels = "2.54.0", texts{rayv1.LabelOriginKind: "RayService"}
	poolRay(c).Ports = []corev1.ContainerPort{{Name: "serve", ContainerPort: 9000}}
	pod := worker(c)
	ray := pod.Spec.Containers[0]
	equal(t, "readiness", targets(ray.ReadinessProbe), "localhost:52365/api/local_raylet_healthz localhost:9000/-/healthz")
	equal(t, "its period and failures", []int32{ray.ReadinessProbe.PeriodSeconds, ray.ReadinessProbe.FailureThreshold}, []int32{2, 2})
	equal(t, "startup", targets(ray.StartupProbe), "GET 52365/api/healthz")
	equal(t, "its period and failures", []int32{ray.StartupProbe.PeriodSeconds, ray.StartupProbe.FailureThreshold}, []int32{1, 630})
	equal(t, "startup with NoProbes", desired.WorkerPod(c, pool(c), desired.Options{NoProbes: true}).Spec.Containers[0].StartupProbe, nil)
	equal(t, "env", envOf(t, ray)["RAY_SERVE_KV_TIMEOUT_S"], "5")
	equal(t, "worker's label", pod.Labels[rayv1.LabelServe], "true")
	equal(t, "head's label", desired.HeadPod(c, defaults).Labels[rayv1.LabelServe], "false")

	own := &corev1.Probe{PeriodSeconds: 7}
	poolRay(c).StartupProbe, poolRay(c).ReadinessProbe = own, own
	ray = worker(c).Spec.Containers[0]
	equal(t, "the template's probes", []*corev1.Probe{ray.StartupProbe, ray.ReadinessProbe}, []*corev1.Probe{own, own})
}

func TestProbeRunsOnPythonAlone(t *testing.T) {
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Skip("needs python3")
	}
	for _, tt := range []struct {
		program string
		status  int // 0: nothing listens
		body    string
		healthy bool
	}{
		{"python", 200, "success", true},
		{"python3", 200, "success", true},
		{"python", 503, "success", false},
		{"python", 200, "no", false},
		{"python", 0, "", false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.UserAgent() == "" {
				t.Error("no User-Agent, which Ray 2.39 requires")
			}
			w.WriteHeader(tt.status)
			_, _ = w.Write([]byte(tt.body))
		}))
		t.Cleanup(server.Close)
		c, image := newCluster(), newImage(t)
		image.add(t, tt.program, fmt.Sprintf(`exec %q "$@"`, python))
		pool(c).RayStartParams = texts{"dashboard-agent-listen-port": server.URL[strings.LastIndex(server.URL, ":")+1:]}
		if tt.status == 0 {
			server.Close()
		}
		out, err := image.command(corev1.Container{
			Command: worker(c).Spec.Containers[0].ReadinessProbe.Exec.Command,
			Env:     []corev1.EnvVar{{Name: "http_proxy", Value: "not a proxy"}},
		}).CombinedOutput()
		if (err == nil) != tt.healthy || !tt.healthy && !strings.HasPrefix(string(out), "localhost:") {
			t.Errorf("%+v printed %q: %v", tt, out, err)
		}
	}
}

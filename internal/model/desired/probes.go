package desired

import (
	_ "embed"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// probeProgram fetches health URLs with a bare socket: urllib is slow to import, and obeys proxy variables.
//
//go:embed probe.py
var probeProgram string

const findPython = `p=python; command -v $p >/dev/null || p=python3; `

// runPython runs the Python program in $0. It skips site-packages (-S), and ignores the working directory and
// PYTHON variables (-I).
const runPython = findPython + `exec $p -I -S -c "$0" "$@"`

// unifiedHealthzSince is the minor version of Ray 2 from which /api/healthz covers the raylet and the GCS.
const unifiedHealthzSince = 53

func (b *podBuilder) addProbes() {
	if b.options.NoProbes {
		return
	}
	ray := b.ray()
	// Such a worker is ready only while it has a Serve proxy, so only the startup probe shows that Ray is up.
	awaitsProxy := !b.group.Head && proxiesOnWorkers(b.cluster)
	// A startup probe holds back the other two, which may be the user's for the very reason that ours does not fit.
	if ray.StartupProbe == nil && (awaitsProxy || ray.LivenessProbe == nil && ray.ReadinessProbe == nil) {
		ray.StartupProbe = b.startupProbe()
	}
	if ray.LivenessProbe == nil {
		ray.LivenessProbe = b.probe(b.nodeCheck(), 30, 120)
	}
	switch {
	case ray.ReadinessProbe != nil:
	case awaitsProxy:
		proxy := fmt.Sprintf("localhost:%d/-/healthz", proxyPort(b.cluster, ray))
		ray.ReadinessProbe = b.probe(b.fetch(append(b.healthURLs(), proxy)), 0, 2)
		ray.ReadinessProbe.PeriodSeconds = 2
	default:
		ray.ReadinessProbe = b.probe(b.nodeCheck(), 0, 10)
	}
}

// startupProbe gives Ray as long to start as the liveness probe would. The kubelet probes for readiness as soon as it
// passes, so the Pod does not wait for that probe's next turn.
func (b *podBuilder) startupProbe() *corev1.Probe {
	probe := b.probe(b.nodeCheck(), 0, 630)
	if probe == nil {
		return nil
	}
	probe.PeriodSeconds = 1
	if probe.Exec != nil {
		// The program keeps trying for the whole period, and so passes the moment that Ray is up.
		probe.ProbeHandler = *b.fetch(append([]string{fmt.Sprint(probe.PeriodSeconds)}, b.healthURLs()...))
		probe.TimeoutSeconds += probe.PeriodSeconds
	}
	return probe
}

func (b *podBuilder) probe(check *corev1.ProbeHandler, delay, failures int32) *corev1.Probe {
	if check == nil {
		return nil
	}
	probe := &corev1.Probe{
		ProbeHandler:        *check,
		InitialDelaySeconds: delay,
		PeriodSeconds:       5,
		TimeoutSeconds:      2,
		SuccessThreshold:    1,
		FailureThreshold:    failures,
	}
	if b.group.Head {
		probe.TimeoutSeconds = 5
	}
	return probe
}

func (b *podBuilder) nodeCheck() *corev1.ProbeHandler {
	if port, known := b.agentPort(); known && startcmd.AtLeast(b.cluster.Spec.RayVersion, unifiedHealthzSince) {
		return &corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/api/healthz", Port: intstr.FromInt32(port)}}
	}
	return b.fetch(b.healthURLs())
}

// fetch returns a check that passes if all the URLs answer as healthy, or nil if there are none.
func (b *podBuilder) fetch(urls []string) *corev1.ProbeHandler {
	if len(urls) == 0 {
		return nil
	}
	command := append(bash(b.options.LoginShell), runPython, probeProgram)
	return &corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: append(command, urls...)}}
}

// healthURLs leaves out a server whose address is not known: probing a guess would kill a healthy Pod.
func (b *podBuilder) healthURLs() []string {
	var urls []string
	if port, known := b.agentPort(); known {
		urls = append(urls, fmt.Sprintf("localhost:%d/api/local_raylet_healthz", port))
	}
	if address, known := b.dashboardAddress(); known {
		urls = append(urls, address+"/api/gcs_healthz")
	}
	return urls
}

func (b *podBuilder) agentPort() (int32, bool) {
	return b.group.Port("dashboard-agent-listen-port", startcmd.AgentPort)
}

func (b *podBuilder) dashboardAddress() (string, bool) {
	port, known := b.group.Port("dashboard-port", startcmd.DashboardPort)
	if include, set := b.flags["include-dashboard"]; set {
		on, _ := startcmd.ParseBool(include.Text)
		known = known && on
	}
	host := b.flags["dashboard-host"]
	switch host.Text {
	case "", "0.0.0.0", "::":
		host.Text = "localhost"
	}
	return fmt.Sprintf("%s:%d", shellword.Escape(host.Text), port), b.group.Head && known && !host.Expands
}

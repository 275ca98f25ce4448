package top

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

func requesting(name corev1.ResourceName, amount string) corev1.Container {
	return corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{name: resource.MustParse(amount)}}}
}

func TestHeldCountsWhatTheSchedulerDoes(t *testing.T) {
	proxy := requesting("cpu", "200m")
	proxy.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	spec := corev1.PodSpec{
		InitContainers: []corev1.Container{proxy},
		Containers:     []corev1.Container{requesting("cpu", "100m"), requesting("memory", "1Ki"), requesting("amd.com/gpu", "2")},
	}
	var pods []corev1.Pod
	for _, phase := range []corev1.PodPhase{corev1.PodRunning, corev1.PodPending, corev1.PodFailed} {
		pods = append(pods, corev1.Pod{Spec: spec, Status: corev1.PodStatus{Phase: phase}})
	}
	want := Usage{Pods: 2, CPUs: Amount{Held: 0.6}, GPUs: Amount{Held: 4}, Memory: Amount{Held: 2048}}
	if got := held(new(rayv1.RayCluster), pods); got.Usage != want || got.PendingPods != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestTotalsSayWhatTheyLeaveOut(t *testing.T) {
	cluster := func(namespace, name string, pods int, used *float64) Cluster {
		amount := Amount{Held: float64(pods), Used: used}
		return Cluster{Namespace: namespace, Name: name, Usage: Usage{pods, amount, amount, amount}}
	}
	report := Summarize([]Cluster{
		cluster("a", "one", 1, new(0.1)), cluster("a", "two", 2, new(0.2)),
		cluster("b", "asleep", 0, new(0.0)), cluster("b", "silent", 4, nil), cluster("c", "asleep", 0, new(0.0)),
	})
	var got []any
	for _, total := range append(report.Namespaces, report.Total) {
		got = append(got, []any{total.Namespace, total.CPUs.Used, total.CPUs.Held, total.LeftOut})
	}
	const want = `[["a",0.3,3,null],["b",null,4,["b/silent"]],["c",0,0,null],["",0.3,7,["b/silent"]]]`
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("got %s", text)
	}
}

// head is a cluster whose stand-in for a dashboard never tells its memory.
type head struct {
	cluster   rayv1.RayCluster
	dashboard *raytest.Dashboard
	gcs       *raytest.GCS
	timeout   time.Duration
}

func (h *head) dial(ctx context.Context, _ *corev1.Pod, port int32) (net.Conn, error) {
	if port == startcmd.GCSPort {
		return new(net.Dialer).DialContext(ctx, "tcp", h.gcs.Address())
	}
	return new(net.Dialer).DialContext(ctx, "tcp", h.dashboard.Address())
}

func TestWhatAHeadTells(t *testing.T) {
	started, ended := time.Unix(1000, 0), time.Unix(2000, 0)
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{rayv1.LabelNodeType: rayv1.NodeTypeHead}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "ray"}}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			Name: "ray", Ready: true,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(started)}},
		}}},
	}
	const unknown = -1
	for name, c := range map[string]struct {
		set      func(*head)
		activity Activity
		since    time.Time
		cpus     float64
		cause    string
	}{
		"no job yet":  {func(*head) {}, Idle, started, 1.5, ""},
		"a job ended": {func(h *head) { h.dashboard.SetJob("a", ray.Job{Status: "FAILED", End: ended}) }, Idle, ended, 1.5, ""},
		"a job runs":  {func(h *head) { h.dashboard.SetJob("a", ray.Job{Status: "RUNNING"}) }, Active, time.Time{}, 1.5, ""},
		"an actor":    {func(h *head) { h.dashboard.SetWork([]ray.Actor{{Class: "Mine"}}, nil) }, Active, time.Time{}, 1.5, ""},
		"the operator knows": {func(h *head) {
			idle := metav1.Condition{Type: rayv1.ConditionIdle, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(ended)}
			h.cluster.Status.Conditions = []metav1.Condition{idle}
		}, Idle, ended, 1.5, ""},
		"the dashboard fails": {func(h *head) { h.dashboard.Fail(500) }, Unknown, time.Time{}, 1.5, "answered 500"},
		"the head hangs": {func(h *head) {
			h.dashboard.Hang()
			h.gcs.Hang()
			h.timeout = 50 * time.Millisecond
		}, Unknown, time.Time{}, unknown, "the GCS did not answer within 50ms"},
	} {
		t.Run(name, func(t *testing.T) {
			dashboard, dashboardErr := raytest.ListenDashboard("127.0.0.1:0")
			gcs, gcsErr := raytest.Listen("127.0.0.1:0")
			if err := errors.Join(dashboardErr, gcsErr); err != nil {
				t.Fatal(err)
			}
			defer dashboard.Close()
			defer gcs.Close()
			gcs.SetState(ray.State{Nodes: []ray.Node{
				{Pod: "live", Status: ray.NodeRunning, Total: ray.Resources{"CPU": 2}, Available: ray.Resources{"CPU": 0.5}},
				{Pod: "dead", Status: ray.NodeDead, Total: ray.Resources{"CPU": 8}},
			}})
			h := &head{dashboard: dashboard, gcs: gcs, timeout: time.Minute}
			c.set(h)
			row := measure(t.Context(), portforward.Ray{Dial: h.dial}, &h.cluster, []corev1.Pod{pod}, h.timeout)
			if row.Activity != c.activity || !row.IdleSince.Equal(c.since) || ptr.Deref(row.CPUs.Used, unknown) != c.cpus ||
				row.Memory.Used != nil || !strings.Contains(strings.Join(row.Unknown, "; "), c.cause) {
				t.Errorf("got %+v", row)
			}
		})
	}
}

package metrics

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// fixedCache fails to list a kind of which it has no object, as for want of a permission.
type fixedCache struct {
	objects []runtime.Object
}

func (c fixedCache) Each(_ context.Context, list client.ObjectList, visit func(client.Object), _ ...client.ListOption) error {
	item := reflect.ValueOf(list).Elem().FieldByName("Items").Type().Elem()
	items := slices.DeleteFunc(slices.Clone(c.objects), func(o runtime.Object) bool { return reflect.TypeOf(o).Elem() != item })
	if len(items) == 0 {
		return errors.New("forbidden")
	}
	for _, item := range items {
		visit(item.(client.Object))
	}
	return nil
}

var created = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func build[T any, P interface {
	*T
	client.Object
}](t testing.TB, name, manifest string) runtime.Object {
	t.Helper()
	object := P(new(T))
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		t.Fatal(err)
	}
	object.SetNamespace("ml")
	object.SetName(name)
	object.SetUID(types.UID(name + "-uid"))
	object.SetCreationTimestamp(metav1.NewTime(created))
	return object
}

// want checks the series whose names start with prefix.
func want(t *testing.T, collector prometheus.Collector, prefix string, lines ...string) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, family := range families {
		kind := strings.ToLower(family.GetType().String())
		if !slices.ContainsFunc(Catalog(), func(m Metric) bool { return m.Name == family.GetName() && m.Type == kind }) {
			t.Errorf("the catalog lacks the %s %s", kind, family.GetName())
		}
		for _, m := range family.Metric {
			var labels []string
			for _, label := range m.Label {
				labels = append(labels, label.GetName()+"="+label.GetValue())
			}
			if name, found := strings.CutPrefix(family.GetName(), prefix); found {
				value := m.GetGauge().GetValue() + m.GetCounter().GetValue()
				got = append(got, fmt.Sprintf("%s{%s} %v", name, strings.Join(labels, " "), value))
			}
		}
	}
	if diff := cmp.Diff(lines, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", prefix, diff)
	}
}

func TestKubeRaySeries(t *testing.T) {
	c := fixedCache{objects: []runtime.Object{
		build[apiclient.RayCluster](t, "new", `{}`),
		build[apiclient.RayCluster](t, "up", `{metadata: {labels: {ray.io/originated-from-crd: RayJob}},
			status: {conditions: [{type: RayClusterProvisioned, status: "True", lastTransitionTime: "2026-01-01T00:00:42Z"}]}}`),
		build[apiclient.RayJob](t, "j", `{status: {jobDeploymentStatus: Running, startTime: "2026-01-01T00:00:00Z"}}`),
		build[apiclient.RayService](t, "s",
			`{status: {conditions: [{type: Ready, status: "True"}, {type: UpgradeInProgress, status: Unknown}]}}`),
	}}
	want(t, Objects(c, true), "kuberay_",
		"cluster_info{name=new namespace=ml owner_kind=None uid=new-uid} 1",
		"cluster_info{name=up namespace=ml owner_kind=RayJob uid=up-uid} 1",
		"cluster_condition_provisioned{condition=false name=new namespace=ml uid=new-uid} 1",
		"cluster_condition_provisioned{condition=true name=up namespace=ml uid=up-uid} 1",
		"cluster_provisioned_duration_seconds{name=up namespace=ml uid=up-uid} 42",
		"job_info{name=j namespace=ml uid=j-uid} 1",
		"job_deployment_status{deployment_status=Running name=j namespace=ml uid=j-uid} 1",
		"service_info{name=s namespace=ml uid=s-uid} 1",
		"service_condition_ready{condition=true name=s namespace=ml uid=s-uid} 1",
		"service_condition_upgrade_in_progress{condition=false name=s namespace=ml uid=s-uid} 1",
	)
	want(t, Objects(c, false), "kuberay_")
}

func TestJobDuration(t *testing.T) {
	const start, end = `startTime: "2026-01-01T00:01:00Z", `, `endTime: "2026-01-01T00:02:30Z"`
	series := func(stage string, retries, seconds int) []string {
		return []string{fmt.Sprintf("{job_deployment_status=%s name=j namespace=ml retry_count=%d uid=j-uid} %d", stage, retries, seconds)}
	}
	for status, lines := range map[string][]string{
		start + end + `, jobDeploymentStatus: Complete`:                               series("Complete", 0, 90),
		start + end + `, jobDeploymentStatus: Complete, failed: 2`:                    series("Complete", 2, 90),
		start + end + `, jobDeploymentStatus: Failed, failed: 1`:                      series("Failed", 0, 90),
		start + end + `, jobDeploymentStatus: Failed`:                                 series("Failed", 0, 90),
		start + `jobDeploymentStatus: Retrying, failed: 2, rayJobInfo: {` + end + `}`: series("Retrying", 1, 90),
		start + `jobDeploymentStatus: Complete, endTime: "2026-01-01T00:00:59Z"`:      series("Complete", 0, 0),
		start + `jobDeploymentStatus: Retrying`:                                       nil,
		end + `, jobDeploymentStatus: Failed`:                                         nil,
	} {
		c := fixedCache{objects: []runtime.Object{build[apiclient.RayJob](t, "j", "status: {"+status+"}")}}
		want(t, Objects(c, true), "kuberay_job_execution_duration_seconds", lines...)
	}
}

func TestState(t *testing.T) {
	conditions := func(list ...string) string {
		for i, c := range list {
			f := strings.SplitN(c, " ", 3)
			list[i] = fmt.Sprintf("{type: %s, status: %q, reason: %q}", f[0], f[1], f[2])
		}
		return "conditions: [" + strings.Join(list, ", ") + "]"
	}
	kinds := map[string]func(testing.TB, string, string) runtime.Object{
		"RayCluster": build[apiclient.RayCluster], "RayJob": build[apiclient.RayJob],
		"RayService": build[apiclient.RayService], "RayCronJob": build[apiclient.RayCronJob],
	}
	for _, tc := range []struct{ kind, status, state, reason string }{
		{"RayCluster", "", "progressing", "NoStatus"},
		{"RayCluster", conditions("Ready True AllPodsReady"), "ready", ""},
		{"RayCluster", conditions("Ready False PodsStarting", "Reconciling True PodsStarting"), "progressing", "PodsStarting"},
		{"RayCluster", conditions("Ready False CrashLoop", "Reconciling True CrashLoop"), "faulty", "CrashLoop"},
		{"RayCluster", conditions("Ready False InvalidSpec", "Stalled True InvalidSpec"), "stalled", "InvalidSpec"},
		{"RayCluster", conditions("Ready False Suspended"), "suspended", "Suspended"},
		{"RayJob", conditions("Ready False JobRunning", "Reconciling True JobRunning"), "running", "JobRunning"},
		{"RayJob", "jobDeploymentStatus: Failed, reason: DeadlineExceeded", "failed", "DeadlineExceeded"},
		{"RayJob", "jobDeploymentStatus: Failed, reason: exit code 137 at noon", "failed", "Other"},
		{"RayJob", "jobDeploymentStatus: Complete", "ready", ""},
		{"RayJob", "jobDeploymentStatus: Running", "running", "JobRunning"},
		{"RayJob", "jobDeploymentStatus: Suspended", "suspended", "Suspended"},
		{"RayJob", "jobDeploymentStatus: ValidationFailed", "stalled", "InvalidSpec"},
		{"RayJob", "jobDeploymentStatus: Initializing", "progressing", "Initializing"},
		{"RayService", conditions("Ready True NonZeroServeEndpoints", "Reconciling True ImagePullFailed"), "faulty", "ImagePullFailed"},
		{"RayService", conditions("Ready False Initializing", "Reconciling True ServeDeploying"), "progressing", "ServeDeploying"},
		{"RayService", conditions("Ready False ZeroServeEndpoints", "Reconciling True PodsStarting"), "down", "PodsStarting"},
		{"RayService", conditions("Ready False SuspendComplete"), "suspended", "Suspended"},
		{"RayCronJob", "observedGeneration: -1", "progressing", "NoStatus"},
		{"RayCronJob", "", "unknown", "NoStatus"},
	} {
		collector := Objects(fixedCache{objects: []runtime.Object{kinds[tc.kind](t, "a", "status: {"+tc.status+"}")}}, false)
		lines := []string{fmt.Sprintf("s{kind=%s namespace=ml state=%s} 1", tc.kind, tc.state)}
		if tc.state != "ready" {
			lines = append(lines,
				fmt.Sprintf("s_not_ready{kind=%s namespace=ml reason=%s state=%s} 1", tc.kind, tc.reason, tc.state),
				fmt.Sprintf("_not_ready{kind=%s name=a namespace=ml reason=%s state=%s} 1", tc.kind, tc.reason, tc.state))
		}
		want(t, collector, "raykeeper_object", lines...)
	}
}

func TestCountsLeaveOutWhatOthersManage(t *testing.T) {
	const failed = "status: {jobDeploymentStatus: Failed}"
	c := fixedCache{objects: []runtime.Object{
		build[apiclient.RayJob](t, "a", failed), build[apiclient.RayJob](t, "b", failed),
		build[apiclient.RayJob](t, "c", "status: {jobDeploymentStatus: Failed, reason: SubmissionFailed}"),
		build[apiclient.RayJob](t, "d", failed+"\nspec: {managedBy: kueue.x-k8s.io/multikueue}"),
	}}
	want(t, Objects(c, false), "raykeeper_objects",
		"{kind=RayJob namespace=ml state=failed} 3",
		"_not_ready{kind=RayJob namespace=ml reason=AppFailed state=failed} 2",
		"_not_ready{kind=RayJob namespace=ml reason=SubmissionFailed state=failed} 1",
	)
}

func TestAutoscalerReady(t *testing.T) {
	for status, lines := range map[string][]string{
		"True":    {"{mode=sidecar name=c namespace=ml reason=Why} 1"},
		"False":   {"{mode=sidecar name=c namespace=ml reason=Why} 0"},
		"Unknown": nil,
	} {
		manifest := fmt.Sprintf(`{spec: {enableInTreeAutoscaling: true},
			status: {conditions: [{type: AutoscalerReady, status: %q, reason: Why}]}}`, status)
		c := fixedCache{objects: []runtime.Object{build[apiclient.RayCluster](t, "c", manifest)}}
		want(t, Objects(c, false), "raykeeper_autoscaler_ready", lines...)
	}
}

func TestMeter(t *testing.T) {
	const uid, prefix = "c-uid", "raykeeper_autoscaler_"
	collector := Objects(fixedCache{objects: []runtime.Object{build[apiclient.RayCluster](t, "c", "{}")}}, false)
	gangs := []ray.Gang{{Bundles: make([]ray.Request, 2)}}
	in := planner.Input{Groups: []planner.Group{{Name: "old"}, {Name: "gpu"}}, Demands: []ray.Demand{{Count: 5}}, Gangs: gangs}
	var m autoscaler.Meter
	m.Planned(uid, in, planner.Decision{}, 0)
	m.Applied(uid, []planner.Change{{Group: "gpu", Add: 3}, {Group: "old", Add: 1}, {}})
	in.Groups[0].Name = "gpu"
	m.Planned(uid, in, planner.Decision{Full: []string{"gpu"}, Infeasible: ray.Unmet{Gangs: gangs}}, 0)
	m.Applied(uid, []planner.Change{{Group: "gpu", Add: 1, Remove: make([]planner.Removal, 2)}})
	counts := []string{"replicas_added_total{group=gpu name=c namespace=ml} 4", "replicas_removed_total{group=gpu name=c namespace=ml} 2"}
	want(t, collector, prefix, slices.Concat(counts, []string{
		"gcs_errors_total{name=c namespace=ml} 0", "pending_requests{name=c namespace=ml} 7", "infeasible_requests{name=c namespace=ml} 2",
		"group_blocked{group=gpu name=c namespace=ml reason=MaxReplicas} 1",
	})...)

	// Demand is now unknown, which is not the same as none.
	m.GCSFailed(uid)
	want(t, collector, prefix, append(counts, "gcs_errors_total{name=c namespace=ml} 1")...)

	// A run may end after its successor has begun.
	var next autoscaler.Meter
	next.GCSFailed(uid)
	m.Close()
	want(t, collector, prefix, "gcs_errors_total{name=c namespace=ml} 1")
	next.Close()
	want(t, collector, prefix)
}

func TestCatalogDescribesWhatOtherPackagesCollect(t *testing.T) {
	for _, collector := range []prometheus.Collector{autoscaler.RoundTime, &permissions.Monitor{}} {
		described := make(chan *prometheus.Desc, 1)
		collector.Describe(described)
		want := (<-described).String()
		if !slices.ContainsFunc(Catalog(), func(m Metric) bool { return m.desc().String() == want }) {
			t.Errorf("the catalog lacks %s", want)
		}
	}
}

func BenchmarkScrape(b *testing.B) {
	var c fixedCache
	for i := range 1000 {
		c.objects = append(c.objects,
			build[apiclient.RayCluster](b, fmt.Sprint(i),
				`status: {conditions: [{type: Ready, status: "True"}, {type: RayClusterProvisioned, status: "True"}]}`),
			build[apiclient.RayJob](b, fmt.Sprint(i), `status: {jobDeploymentStatus: Running}`))
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(Objects(c, true))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := registry.Gather(); err != nil {
			b.Fatal(err)
		}
	}
}

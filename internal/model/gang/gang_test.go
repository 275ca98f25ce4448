package gang

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

func under(scheduler string) desired.Options {
	if scheduler == Kubernetes {
		return desired.Options{Gates: featuregate.Set{featuregate.Workloads: true}}
	}
	return desired.Options{BatchScheduler: scheduler}
}

// manifest is a gang with a head of 1 CPU, and a group of workers of 2.
type manifest struct{ meta, spec, group, pod string }

func (m manifest) cluster(t *testing.T) *rayv1.RayCluster {
	t.Helper()
	c := &rayv1.RayCluster{}
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, `{metadata: {name: demo, labels: {ray.io/gang-scheduling-enabled: "true"}, %s}, spec: {
  headGroupSpec: {template: {spec: {containers: [{name: ray, resources: {requests: {cpu: 1}, limits: {cpu: 8}}}]}}},
  workerGroupSpecs: [{groupName: pool, template: {spec: {containers: [{name: ray, resources: {limits: {cpu: 2}}}], %s}}, %s}], %s}}`,
		m.meta, m.pod, m.group, m.spec), c); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestCheck(t *testing.T) {
	for _, name := range []string{"", Volcano, YuniKorn, KAI, Plugins, Kubernetes} {
		if err := Check(under(name)); err != nil {
			t.Errorf("%q: %v", name, err)
		}
		if got, want := len(Features(under(name))) > 0, len(Kinds(under(name))) > 0; got != want {
			t.Errorf("%q: has permissions %t, but objects %t", name, got, want)
		}
	}
	for want, o := range map[string]desired.Options{
		`"Volcano" is unknown; use volcano`: {BatchScheduler: "Volcano"},
		`"KubernetesWAS" is unknown`:        {BatchScheduler: Kubernetes},
		"set only one":                      {BatchScheduler: KAI, Gates: featuregate.Set{featuregate.Workloads: true}},
	} {
		if err := Check(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSize(t *testing.T) {
	const autoscaled = "enableInTreeAutoscaling: true"
	for m, want := range map[manifest]string{
		{}:                                     "1 1",
		{group: "replicas: 3"}:                 "4 7",
		{group: "replicas: 3, numOfHosts: 2"}:  "7 13",
		{group: "replicas: 3, maxReplicas: 1"}: "2 3",
		{group: "minReplicas: 2"}:              "3 5",

		{group: "minReplicas: 2, suspend: true"}:                   "1 1",
		{group: "minReplicas: 2, suspend: true", spec: autoscaled}: "1 1500m",
		{group: "replicas: 9, minReplicas: 1", spec: autoscaled}:   "2 3500m",

		{group: "replicas: 1", pod: "initContainers: [{name: a, resources: {limits: {cpu: 5}}}]"}:                        "2 6",
		{group: "replicas: 1", pod: "initContainers: [{name: a, restartPolicy: Always, resources: {limits: {cpu: 5}}}]"}: "2 8",
		{group: "replicas: 1", pod: "resources: {requests: {cpu: 4}}"}:                                                   "2 5",
		{group: "replicas: 1", pod: "resources: {limits: {cpu: 4}}"}:                                                     "2 3",
		{group: "replicas: 1", pod: "overhead: {cpu: '1e999999999'}"}:                                                    "2 3",
		{group: "replicas: 1", pod: "initContainers: [{name: a, resources: {limits: {cpu: '1e999999999'}}}]"}:            "2 3",
	} {
		s := sizeOf(m.cluster(t), nil, desired.Options{})
		if got := fmt.Sprint(s.pods, " ", s.resources.Cpu()); got != want {
			t.Errorf("%+v: got Pods and CPUs %s, want %s", m, got, want)
		}
	}
}

func TestYuniKornTaskGroups(t *testing.T) {
	const head, own = `{"name":"headgroup","minMember":1,"minResource":{"cpu":"1"}}`, `[{"name":"pool","minMember":5}]`
	const placement = "nodeSelector: {a: b}, tolerations: [{key: c}], affinity: {nodeAffinity: {}}"
	for m, want := range map[manifest]string{
		// YuniKorn refuses a task group without members.
		{group: "replicas: 3"}: " [" + head + "]",
		{meta: "annotations: {yunikorn.apache.org/task-groups: '" + own + "'}"}: "pool " + own,
		{group: "minReplicas: 2, numOfHosts: 2", pod: placement}: "pool [" + head +
			`,{"name":"pool","minMember":4,"minResource":{"cpu":"2","memory":"256Mi"},` +
			`"nodeSelector":{"a":"b"},"tolerations":[{"key":"c"}],"affinity":{"nodeAffinity":{}}}]`,
	} {
		c, o := m.cluster(t), under(YuniKorn)
		pod := desired.WorkerPod(c, &c.Spec.WorkerGroupSpecs[0], o)
		MarkPod(pod, c, o)
		if got := pod.Annotations["yunikorn.apache.org/task-group-name"] + " " + pod.Annotations[AnnotationTaskGroups]; got != want {
			t.Errorf("%+v:\n got %s\nwant %s", m, got, want)
		}
	}
	// It refuses a null minResource too.
	if got := taskGroups(&rayv1.RayCluster{}, under(YuniKorn)); !strings.Contains(got, `"minResource":{}`) {
		t.Errorf("without resources: %s", got)
	}
}

func TestKubernetesFormsGangsOfFixedSizeOnly(t *testing.T) {
	o := under(Kubernetes)
	for m, want := range map[manifest]string{{}: "demo-cluster", {spec: "enableInTreeAutoscaling: true"}: ""} {
		c, got := m.cluster(t), ""
		pod := desired.HeadPod(c, o)
		MarkPod(pod, c, o)
		if pod.Spec.SchedulingGroup != nil {
			got = *pod.Spec.SchedulingGroup.PodGroupName
		}
		if objects := ClusterObjects(c, nil, o); got != want || (len(objects) > 0) != (want != "") {
			t.Errorf("%+v: got PodGroup %q and %d objects, want %q", m, got, len(objects), want)
		}
	}
}

func TestMarkedPodsAreInsideAndTheManifestIsLeftAlone(t *testing.T) {
	m := manifest{meta: "annotations: {a: b}", group: "minReplicas: 2", pod: "resources: {limits: {cpu: 4}}"}
	for _, scheduler := range []string{Volcano, YuniKorn, KAI, Plugins, Kubernetes} {
		c, o := m.cluster(t), under(scheduler)
		pod := desired.HeadPod(c, o)
		if counted := len(ClusterObjects(c, nil, o)) > 0; Outside(pod, o) != counted {
			t.Errorf("%s: an unmarked Pod is outside: %t", scheduler, !counted)
		}
		MarkPod(pod, c, o)
		if Outside(pod, o) {
			t.Errorf("%s: a marked Pod is outside", scheduler)
		}
		if diff := cmp.Diff(m.cluster(t), c); diff != "" {
			t.Errorf("%s changed the manifest:\n%s", scheduler, diff)
		}
	}
}

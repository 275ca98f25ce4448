package desired_test

import (
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

func envOf(t *testing.T, container corev1.Container) texts {
	t.Helper()
	env := texts{}
	for _, e := range container.Env {
		if _, twice := env[e.Name]; twice {
			t.Errorf("%s is set twice", e.Name)
		}
		env[e.Name] = e.Value
		if e.ValueFrom != nil {
			env[e.Name] = e.ValueFrom.FieldRef.FieldPath
		}
	}
	return env
}

func TestWorkerPod(t *testing.T) {
	c := newCluster()
	c.Labels = texts{"not": "inherited"}
	pool(c).Template.Labels = texts{"a": "template", "b": "template", rayv1.LabelCluster: "other"}
	pool(c).Labels = texts{"b": "group"}
	poolRay(c).Env = []corev1.EnvVar{{Name: "RAY_PORT", Value: "mine"}, {Name: "RAY_IP", Value: "mine"}}
	pool(c).Template.Spec.InitContainers = []corev1.Container{{Name: "own"}}
	pod := worker(c)
	const host = "demo-head-svc.ns.svc.cluster.local"
	const start = "ray start --address=" + host + ":6379 --block --dashboard-agent-listen-port=52365" +
		" --labels=b=group --metrics-export-port=8080"

	equal(t, "prefix", pod.GenerateName, "demo-pool-worker-")
	equal(t, "labels", pod.Labels, texts{
		"a": "template", "b": "group", "ray.io/cluster": "demo", "ray.io/group": "pool", "ray.io/node-type": "worker",
		"ray.io/identifier": "demo-worker", "ray.io/is-ray-node": "yes",
		"app.kubernetes.io/name": "kuberay", "app.kubernetes.io/created-by": "kuberay-operator",
	})
	equal(t, "annotations", pod.Annotations, texts{
		rayv1.AnnotationSpecHash: desired.SpecHash(&c.Spec), rayv1.AnnotationRayContainer: "ray",
	})
	ray := pod.Spec.Containers[0]
	equal(t, "args", ray.Args, []string{"ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}; " + start})
	equal(t, "ports", ray.Ports, []corev1.ContainerPort{{Name: "metrics", ContainerPort: 8080}})
	equal(t, "env", envOf(t, ray), texts{
		"FQ_RAY_IP": host, "RAY_IP": "demo-head-svc", "RAY_PORT": "mine", "RAY_ADDRESS": host + ":6379", variable: start,
		"RAY_CLUSTER_NAME": "metadata.labels['ray.io/cluster']", "RAY_NODE_TYPE_NAME": "metadata.labels['ray.io/group']",
		"RAY_CLUSTER_NAMESPACE": "metadata.namespace", "RAY_CLOUD_INSTANCE_ID": "metadata.name",
		"RAY_USAGE_STATS_KUBERAY_IN_USE": "1", "RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE": "1",
	})
	equal(t, "own init container", envOf(t, pod.Spec.InitContainers[0]), texts{"FQ_RAY_IP": host, "RAY_IP": "demo-head-svc"})
	equal(t, "last init container", pod.Spec.InitContainers[1].Name, "wait-gcs-ready")
}

func TestOptions(t *testing.T) {
	c := newCluster()
	o := desired.Options{NoInitContainer: true, NoProbes: true, FixedHeadName: true, Version: "v1"}
	pod := desired.HeadPod(c, o)
	ray := pod.Spec.Containers[0]
	equal(t, "names", []string{pod.Name, pod.GenerateName}, []string{"demo-head", ""})
	equal(t, "version", pod.Annotations[rayv1.AnnotationKubeRayVersion], "raykeeper")
	equal(t, "tags", envOf(t, ray)["RAY_USAGE_STATS_EXTRA_TAGS"], "kuberay_version=raykeeper-v1;kuberay_crd=RayCluster")
	equal(t, "address", envOf(t, ray)["RAY_ADDRESS"], "127.0.0.1:6379")
	equal(t, "probes", []*corev1.Probe{ray.LivenessProbe, ray.ReadinessProbe}, []*corev1.Probe{nil, nil})
	equal(t, "init containers", len(desired.WorkerPod(c, pool(c), o).Spec.InitContainers), 0)
}

func TestSharedMemory(t *testing.T) {
	for container, want := range map[string]string{
		`{}`:                                     "<nil>",
		`{resources: {requests: {memory: 1Gi}}}`: "1Gi",
		`{resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}}`: "2Gi",
		`{volumeMounts: [{name: own, mountPath: /dev/shm/}]}`:           "",
	} {
		c, got := newCluster(), ""
		*poolRay(c) = *decode[corev1.Container](t, container)
		for _, volume := range worker(c).Spec.Volumes {
			got += volume.EmptyDir.SizeLimit.String()
		}
		equal(t, container, got, want)
	}
	c := newCluster()
	pool(c).RayStartParams = texts{"plasma-directory": "/data"}
	equal(t, "with plasma-directory", len(worker(c).Spec.Volumes), 0)
}

func TestServiceAccount(t *testing.T) {
	for _, tt := range []struct {
		name, deprecated string
		autoscaled       bool
		want             string
	}{{"", "", false, ""}, {"", "", true, "demo"}, {"own", "old", true, "own"}, {"", "old", true, "old"}, {"own", "", false, "own"}} {
		c := newCluster()
		c.Spec.EnableInTreeAutoscaling = &tt.autoscaled
		head(c).Template.Spec.ServiceAccountName, head(c).Template.Spec.DeprecatedServiceAccount = tt.name, tt.deprecated
		equal(t, "head's", desired.HeadPod(c, defaults).Spec.ServiceAccountName, tt.want)
		equal(t, "worker's", worker(c).Spec.ServiceAccountName, "")
		equal(t, "ours to make", desired.ServiceAccount(c) != nil, tt.want == "demo")
	}
}

func TestInvalidClustersDoNoHarm(t *testing.T) {
	c := newCluster()
	head(c).Template.Spec.Containers = nil
	pool(c).Replicas, pool(c).NumOfHosts = new(int32(math.MaxInt32)), math.MaxInt32
	huge := resource.MustParse("1e999999999")
	poolRay(c).Resources.Limits = corev1.ResourceList{"cpu": huge, "memory": huge, "nvidia.com/gpu": resource.MustParse("1e18")}
	equal(t, "children", len(children(c)), 4)
	equal(t, "desired", rayspec.Totals(c).Desired, math.MaxInt32)
}

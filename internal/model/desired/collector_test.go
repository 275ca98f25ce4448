package desired_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestCollector(t *testing.T) {
	c := newCluster()
	c.Labels = texts{rayv1.LabelOriginKind: "RayJob", rayv1.LabelOriginName: "train"}
	options := &rayv1.CollectorOptions{Image: "collector", Env: []corev1.EnvVar{{Name: "STORAGE_BACKEND", Value: "s3"}}}
	c.Spec.HistoryServerOptions = &rayv1.HistoryServerOptions{CollectorOptions: options}
	head(c).RayStartParams = texts{"dashboard-port": "9000"}
	poolRay(c).VolumeMounts = []corev1.VolumeMount{{Name: "mine", MountPath: "/tmp/ray"}}

	pod := desired.HeadPod(c, defaults).Spec
	collector := &pod.Containers[1]
	want := texts{
		"POD_IP": "", "RAY_CLUSTER_NAME": "", "RAY_CLUSTER_NAMESPACE": "", "RAY_ROLE": "Head", "EVENTS_PORT": "8084",
		"FQ_RAY_IP": "demo-head-svc.ns.svc.cluster.local", "OWNER_KIND": "RayJob", "OWNER_NAME": "train",
		"RAY_DASHBOARD_ADDRESS": "http://localhost:9000", "STORAGE_BACKEND": "s3",
	}
	equal(t, "the head's variables", plainValues(collector), want)
	memory := collector.Resources.Limits.Memory().String()
	equal(t, "the container", []string{collector.Name, collector.Image, string(collector.ImagePullPolicy), memory},
		[]string{"ray-history-collector", "collector", "IfNotPresent", "256Mi"})
	equal(t, "mounts", collector.VolumeMounts, []corev1.VolumeMount{{Name: "ray-logs", MountPath: "/tmp/ray"}})
	export := plainValues(&pod.Containers[0])["RAY_DASHBOARD_AGGREGATOR_AGENT_EVENTS_EXPORT_ADDR"]
	equal(t, "where Ray sends events", export, "http://localhost:8084/v1/events")

	options.ImagePullPolicy, options.Resources = corev1.PullAlways, &corev1.ResourceRequirements{}
	collector = &worker(c).Spec.Containers[1]
	want["RAY_ROLE"] = "Worker"
	delete(want, "RAY_DASHBOARD_ADDRESS")
	equal(t, "a worker's variables", plainValues(collector), want)
	equal(t, "mounts", collector.VolumeMounts, poolRay(c).VolumeMounts)
	equal(t, "resources", collector.Resources, corev1.ResourceRequirements{})
	equal(t, "the pull policy", collector.ImagePullPolicy, corev1.PullAlways)
}

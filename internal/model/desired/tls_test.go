package desired_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestTLSReachesOnlyRaysOwnContainers(t *testing.T) {
	c := newCluster()
	c.Spec.TLSOptions, c.Spec.EnableInTreeAutoscaling = &rayv1.TLSOptions{Enabled: new(true)}, new(true)
	for _, template := range []*corev1.PodTemplateSpec{&head(c).Template, &pool(c).Template} {
		template.Spec.Containers[0].Name = "ray"
		template.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{RunAsNonRoot: new(true)}
		template.Spec.Containers = append(template.Spec.Containers, corev1.Container{Name: "logs"})
		template.Spec.InitContainers = []corev1.Container{{Name: "fetch"}}
	}
	for _, tc := range []struct {
		pod     *corev1.Pod
		secret  string
		withEnv []string
	}{
		{desired.HeadPod(c, defaults), "ray-head-secret-" + c.Name, []string{"ray", "autoscaler"}},
		{worker(c), "ray-worker-secret-" + c.Name, []string{"wait-gcs-ready", "ray"}},
	} {
		var withEnv, withKey []string
		for _, container := range slices.Concat(tc.pod.Spec.InitContainers, tc.pod.Spec.Containers) {
			if slices.Contains(container.Env, corev1.EnvVar{Name: "RAY_TLS_SERVER_KEY", Value: "/etc/ray/tls/tls.key"}) {
				withEnv = append(withEnv, container.Name)
			}
			if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool {
				return m.Name == "ray-tls" && m.MountPath == "/etc/ray/tls" && m.ReadOnly
			}) {
				withKey = append(withKey, container.Name)
			}
		}
		equal(t, "containers with the variables", withEnv, tc.withEnv)
		equal(t, "containers with the key", withKey, append([]string{"wait-for-tls-ip-san"}, tc.withEnv...))
		wait := tc.pod.Spec.InitContainers[0]
		equal(t, "the first init container's context", wait.SecurityContext, tc.pod.Spec.Containers[0].SecurityContext)
		i := slices.IndexFunc(tc.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "ray-tls" })
		equal(t, "Secret", tc.pod.Spec.Volumes[i].Secret.SecretName, tc.secret)
	}
}

func TestAmendedChangesAddressesOnlyWhenItMust(t *testing.T) {
	certificate := func(addresses ...string) *unstructured.Unstructured {
		return desired.NodeCertificate(newCluster(), rayv1.NodeTypeWorker, addresses, defaults)
	}
	have := certificate()
	have.Object["spec"].(map[string]any)["ipAddresses"] = []any{"127.0.0.1", "10.0.0.2", "10.0.0.1"}
	more := certificate("10.0.0.1", "10.0.0.3")
	equal(t, "in another order", desired.Amended(certificate("10.0.0.1", "10.0.0.2"), have, false), have)
	equal(t, "held", desired.Amended(more, have, true), have)
	equal(t, "changed", desired.Amended(more, have, false), more)
}

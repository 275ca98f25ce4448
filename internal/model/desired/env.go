package desired

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// addHeadAddress tells init containers, and a worker's Ray container, where the head is.
func (b *podBuilder) addHeadAddress() {
	tell := func(container *corev1.Container) {
		setValue(container, "FQ_RAY_IP", headHost(b.cluster, b.options))
		setValue(container, "RAY_IP", HeadServiceName(b.cluster))
	}
	for i := range b.pod.Spec.InitContainers {
		tell(&b.pod.Spec.InitContainers[i])
	}
	if !b.group.Head {
		tell(b.ray())
	}
}

func (b *podBuilder) addEnv() {
	ray := b.ray()
	setEnv(ray, clusterEnv()...)
	setEnv(ray, fromField("RAY_CLOUD_INSTANCE_ID", "metadata.name"))
	setEnv(ray, fromField("RAY_NODE_TYPE_NAME", "metadata.labels['"+rayv1.LabelGroup+"']"))

	host := headHost(b.cluster, b.options)
	if b.group.Head {
		host = "127.0.0.1"
		kind := cmp.Or(b.cluster.Labels[rayv1.LabelOriginKind], "RayCluster")
		tags := "kuberay_version=raykeeper-" + cmp.Or(b.options.Version, "dev") + ";kuberay_crd=" + kind
		setValue(ray, "RAY_USAGE_STATS_EXTRA_TAGS", tags)
	}
	defaultEnv(ray, "RAY_PORT", gcsPort(b.cluster).Text)
	defaultEnv(ray, "RAY_ADDRESS", gcsAddress(b.cluster, host).Text)
	defaultEnv(ray, "RAY_USAGE_STATS_KUBERAY_IN_USE", "1")
	defaultEnv(ray, "RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE", "1")
	if ofRayService(b.cluster) {
		// These waits are short, so that Serve keeps answering while the head is away.
		defaultEnv(ray, "RAY_timeout_ms_task_wait_for_death_info", "0")
		defaultEnv(ray, "RAY_gcs_server_request_timeout_seconds", "5")
		defaultEnv(ray, "RAY_SERVE_KV_TIMEOUT_S", "5")
	}
}

// setEnv overrides the user's variable where it stands, so that later ones can still refer to it.
func setEnv(container *corev1.Container, variables ...corev1.EnvVar) {
	for _, variable := range variables {
		found := false
		for i := range container.Env {
			if container.Env[i].Name == variable.Name {
				container.Env[i], found = variable, true
			}
		}
		if !found {
			container.Env = append(container.Env, variable)
		}
	}
}

func setValue(container *corev1.Container, name, value string) {
	setEnv(container, corev1.EnvVar{Name: name, Value: value})
}

// clusterEnv returns the variables that tell a container which cluster it is in.
func clusterEnv() []corev1.EnvVar {
	return []corev1.EnvVar{
		fromField("RAY_CLUSTER_NAME", "metadata.labels['"+rayv1.LabelCluster+"']"),
		fromField("RAY_CLUSTER_NAMESPACE", "metadata.namespace"),
	}
}

// defaultEnv sets a variable unless the user has.
func defaultEnv(container *corev1.Container, name, value string) {
	if !hasEnv(container, name) {
		setValue(container, name, value)
	}
}

func hasEnv(container *corev1.Container, name string) bool {
	return slices.ContainsFunc(container.Env, named(name))
}

func named(name string) func(corev1.EnvVar) bool {
	return func(e corev1.EnvVar) bool { return e.Name == name }
}

func fromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func fromSecret(name, secret, key string) corev1.EnvVar {
	selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector}}
}

// setLiteral sets a variable in which Kubernetes expands nothing.
func setLiteral(container *corev1.Container, name, value string) {
	setValue(container, name, shellword.Escape(value))
}

// lastVariable returns the container's last variable of this name, which is the one in effect, or nil.
func lastVariable(container *corev1.Container, name string) *corev1.EnvVar {
	for i := range slices.Backward(container.Env) {
		if container.Env[i].Name == name {
			return &container.Env[i]
		}
	}
	return nil
}

// Hidden reports whether only the container knows a variable's value.
func Hidden(variable corev1.EnvVar) bool {
	return variable.ValueFrom != nil || strings.Contains(variable.Value, "$(")
}

// IsOn reads a variable as Ray reads its switches.
func IsOn(value string) bool { return value == "1" || isTrue(value) }

package desired_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// autoscaled returns a cluster with this annotation, and these fields in its autoscalerOptions.
func autoscaled(t *testing.T, mode, options string) *rayv1.RayCluster {
	t.Helper()
	c := newCluster()
	c.Spec.EnableInTreeAutoscaling, c.Spec.AutoscalerOptions = new(true), decode[rayv1.AutoscalerOptions](t, "{"+options+"}")
	if mode != "" {
		c.Annotations = texts{rayv1.AnnotationAutoscaler: mode}
	}
	return c
}

func envValue(container corev1.Container, name string) (value string) {
	for _, variable := range container.Env {
		if variable.Name == name {
			value = variable.Value
		}
	}
	return value
}

func TestAutoscaledPods(t *testing.T) {
	for _, tt := range []struct {
		annotation, options, mode, v2, account string
		restart                                corev1.RestartPolicy
	}{
		{"", "", "sidecar", "", "demo", ""},
		{"sidecar", "version: v1", "sidecar", "false", "demo", ""},
		{"", "version: v2", "sidecar", "true", "demo", "Never"},
		{"native", "", "native", "1", "", ""},
		{"native", "version: v1", "native", "1", "", ""},
		{"native", "version: v2", "native", "1", "", "Never"},
	} {
		c := autoscaled(t, tt.annotation, tt.options)
		pod := desired.HeadPod(c, defaults)
		equal(t, "sidecar", rayspec.HasSidecar(&pod.Spec), tt.mode == "sidecar")
		equal(t, "containers of a worker", len(worker(c).Spec.Containers), 1)
		equal(t, "v2", envValue(pod.Spec.Containers[0], desired.EnvAutoscalerV2), tt.v2)
		equal(t, "account", pod.Spec.ServiceAccountName, tt.account)
		equal(t, "account is made", desired.ServiceAccount(c) != nil, tt.account != "")
		for _, p := range []*corev1.Pod{pod, worker(c)} {
			_, noMonitor := newImage(t).start(t, p)["no-monitor"]
			equal(t, "no-monitor", noMonitor, p == pod)
			equal(t, "annotation", p.Annotations[rayv1.AnnotationAutoscaler], tt.mode)
			equal(t, "restartPolicy", p.Spec.RestartPolicy, tt.restart)
			equal(t, "automount is set", p.Spec.AutomountServiceAccountToken != nil, tt.mode == "native")
		}
	}
}

func TestPodsClaimNoModeWithoutAutoscaling(t *testing.T) {
	c := newCluster()
	c.Annotations = texts{rayv1.AnnotationAutoscaler: "native"}
	head(c).Template.Annotations = c.Annotations
	equal(t, "annotation", desired.HeadPod(c, defaults).Annotations[rayv1.AnnotationAutoscaler], "")
}

func TestNativeMountsATokenOnlyWhenAsked(t *testing.T) {
	for spec, want := range map[string]*bool{
		"{}": new(false), "serviceAccountName: a": nil, "serviceAccount: a": nil, "automountServiceAccountToken: true": new(true),
	} {
		c := autoscaled(t, "native", "")
		pool(c).Template.Spec = *decode[corev1.PodSpec](t, spec)
		equal(t, spec, worker(c).Spec.AutomountServiceAccountToken, want)
		equal(t, "the head's", desired.HeadPod(c, defaults).Spec.AutomountServiceAccountToken, new(false))
	}
}

func TestSidecarOptions(t *testing.T) {
	const fields = `image: mine, imagePullPolicy: Always, command: [a], args: [b], resources: {limits: {cpu: 1}},
securityContext: {runAsUser: 7}, envFrom: [{secretRef: {name: s}}], env: [{name: A, value: b}], volumeMounts: [{name: v, mountPath: /v}]`
	got := desired.HeadPod(autoscaled(t, "", fields), defaults).Spec.Containers[1]
	got.Env, got.VolumeMounts = got.Env[5:], got.VolumeMounts[:1]
	want := decode[corev1.Container](t, "{name: autoscaler, terminationMessagePolicy: FallbackToLogsOnError, "+fields+"}")
	equal(t, "sidecar", got, *want)

	got = desired.HeadPod(autoscaled(t, "", ""), defaults).Spec.Containers[1]
	got.Args, got.VolumeMounts = nil, nil
	equal(t, "defaults", got, *decode[corev1.Container](t, `
name: autoscaler
image: ray
imagePullPolicy: IfNotPresent
command: [/bin/bash, -c, --]
terminationMessagePolicy: FallbackToLogsOnError
resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: 500m, memory: 512Mi}}
env:
- {name: RAY_CLUSTER_NAME, valueFrom: {fieldRef: {fieldPath: "metadata.labels['ray.io/cluster']"}}}
- {name: RAY_CLUSTER_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
- {name: RAY_HEAD_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: KUBERAY_CRD_VER, value: v1}
- name: KUBERAY_GEN_AUTOSCALER_START_CMD
  value: ray kuberay-autoscaler --cluster-name $(RAY_CLUSTER_NAME) --cluster-namespace $(RAY_CLUSTER_NAMESPACE)`))
}

func TestOwnSidecarCommandRunsRayOnce(t *testing.T) {
	for _, options := range []string{"command: [/bin/sh, -c]", "args: [$KUBERAY_GEN_AUTOSCALER_START_CMD]"} {
		sidecar := desired.HeadPod(autoscaled(t, "", options), defaults).Spec.Containers[1]
		sidecar.Env[0].Value, sidecar.Env[1].Value = "demo", "ns"
		out, err := newImage(t).command(sidecar).Output()
		if err != nil {
			t.Fatal(err)
		}
		equal(t, options, strings.ReplaceAll(string(out), "\x00", " "), " kuberay-autoscaler --cluster-name demo --cluster-namespace ns ")
	}
}

func TestSidecarMounts(t *testing.T) {
	const token = "{name: autoscaler-token, mountPath: " + tokenPath + ", readOnly: true}"
	const logs = "{name: ray-logs, mountPath: /tmp/ray}"
	for name, tt := range map[string]struct{ ray, volumes, options, wantMounts, wantVolumes string }{
		"none": {"", "", "", logs + "," + token, "shared-mem ray-logs autoscaler-token"},
		"own logs": {
			"{name: disk, mountPath: /tmp/ray/, subPath: a}", "{name: disk}", "",
			"{name: disk, mountPath: /tmp/ray, subPath: a}," + token, "disk shared-mem autoscaler-token",
		},
		"own volume":     {"", "{name: ray-logs}", "", logs + "," + token, "ray-logs shared-mem autoscaler-token"},
		"sidecar's logs": {logs, "{name: ray-logs}", logs, logs + "," + token, "ray-logs shared-mem autoscaler-token"},
		"own token":      {"", "{name: autoscaler-token}", token, token + "," + logs, "autoscaler-token shared-mem ray-logs"},
		"name taken": {
			"", "{name: autoscaler-token}", "",
			logs + "," + strings.Replace(token, "-token", "-token-x", 1), "autoscaler-token shared-mem ray-logs autoscaler-token-x",
		},
	} {
		c := autoscaled(t, "", "volumeMounts: ["+tt.options+"]")
		headRay(c).VolumeMounts = *decode[[]corev1.VolumeMount](t, "["+tt.ray+"]")
		head(c).Template.Spec.Volumes = *decode[[]corev1.Volume](t, "["+tt.volumes+"]")
		pod := desired.HeadPod(c, defaults).Spec
		equal(t, name, pod.Containers[1].VolumeMounts, *decode[[]corev1.VolumeMount](t, "["+tt.wantMounts+"]"))
		equal(t, name+": mounts of Ray", len(pod.Containers[0].VolumeMounts), 2)
		var volumes []string
		for _, volume := range pod.Volumes {
			volumes = append(volumes, volume.Name)
		}
		equal(t, name, strings.Join(volumes, " "), tt.wantVolumes)
	}
}

func TestSidecarGetsTheVariablesOfASharedPath(t *testing.T) {
	c := autoscaled(t, "", "")
	headRay(c).Env = []corev1.EnvVar{{Name: "DIR", Value: "a"}, {Name: "SECRET", Value: "b"}}
	headRay(c).VolumeMounts = []corev1.VolumeMount{{Name: "disk", MountPath: "/tmp/ray", SubPathExpr: "$(DIR)"}}
	sidecar := desired.HeadPod(c, defaults).Spec.Containers[1]
	equal(t, "path", sidecar.VolumeMounts[0].SubPathExpr, "$(DIR)")
	equal(t, "variables", []string{envValue(sidecar, "DIR"), envValue(sidecar, "SECRET")}, []string{"a", ""})
}

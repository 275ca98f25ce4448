package desired

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// EnvAutoscalerCommand holds the line that starts Ray's autoscaler, for users who write their own command.
const EnvAutoscalerCommand = "KUBERAY_GEN_AUTOSCALER_START_CMD"

const (
	autoscalerLine = "ray kuberay-autoscaler --cluster-name $(RAY_CLUSTER_NAME) --cluster-namespace $(RAY_CLUSTER_NAMESPACE)"

	logsVolume = "ray-logs"
	logsPath   = "/tmp/ray"

	// tokenVolume must not start with kube-api-access-, or admission would mount it in every container.
	tokenVolume = "autoscaler-token"
	tokenPath   = "/var/run/secrets/kubernetes.io/serviceaccount" //nolint:gosec // A path, not a secret.
	// tokenSeconds is the one lifetime that the API server extends for clients that never read a token again.
	tokenSeconds = 3607
)

// supervisor restarts the autoscaler when it exits or its token changes. It expects the token's path in
// $token, and the autoscaler's command in the positional parameters.
//
//go:embed supervise.sh
var supervisor string

func (b *podBuilder) addSidecar() {
	if !b.group.Head || rayspec.AutoscalerMode(b.cluster) != rayv1.AutoscalerSidecar {
		return
	}
	options := orEmpty(b.cluster.Spec.AutoscalerOptions.DeepCopy())
	sidecar := corev1.Container{
		Name:            rayv1.AutoscalerContainer,
		Image:           cmp.Or(options.Image, b.ray().Image),
		ImagePullPolicy: cmp.Or(options.ImagePullPolicy, corev1.PullIfNotPresent),
		Resources:       *cmp.Or(options.Resources, new(guaranteed("500m", "512Mi"))),
		SecurityContext: cmp.Or(options.SecurityContext, restrictions(b.ray().SecurityContext)),
		Env: slices.Concat(clusterEnv(), []corev1.EnvVar{
			fromField("RAY_HEAD_POD_NAME", "metadata.name"),
			{Name: "KUBERAY_CRD_VER", Value: rayv1.GroupVersion.Version},
			{Name: EnvAutoscalerCommand, Value: autoscalerLine},
		}, options.Env),
		EnvFrom:      options.EnvFrom,
		VolumeMounts: options.VolumeMounts,

		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	sidecar.Command, sidecar.Args = sidecarCommand(options, b.options.LoginShell)
	b.shareLogs(&sidecar)
	b.mountToken(&sidecar)
	b.pod.Spec.Containers = append(b.pod.Spec.Containers, sidecar)
}

// sidecarCommand returns the sidecar's command and args. If the user gives only one of the two, the other is
// as KubeRay writes it.
func sidecarCommand(options *rayv1.AutoscalerOptions, login bool) (command, args []string) {
	command, args = options.Command, options.Args
	switch {
	case len(args) > 0:
	case len(command) > 0:
		args = []string{startcmd.RaiseFileLimit + "; " + autoscalerLine}
	default:
		const setup = startcmd.RaiseFileLimit + "\nset -- " + autoscalerLine + "\ntoken=" + tokenPath + "/token\n"
		args = []string{setup + shellword.Escape(supervisor)}
	}
	if len(command) == 0 {
		command = bash(login)
	}
	return command, args
}

// shareLogs gives the sidecar the Ray container's /tmp/ray, where the dashboard looks for its log.
func (b *podBuilder) shareLogs(sidecar *corev1.Container) {
	ray := b.ray()
	if mountAt(ray, logsPath) == nil {
		dir := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		mount(&b.pod.Spec, ray, corev1.VolumeMount{Name: logsVolume, MountPath: logsPath}, dir)
	}
	if mountAt(sidecar, logsPath) != nil {
		return
	}
	logs := mountAt(ray, logsPath)
	sidecar.VolumeMounts = append(sidecar.VolumeMounts,
		corev1.VolumeMount{Name: logs.Name, MountPath: logsPath, SubPath: logs.SubPath, SubPathExpr: logs.SubPathExpr})
	// The kubelet does not start a container that lacks a variable of its subPathExpr.
	for _, variable := range ray.Env {
		if strings.Contains(logs.SubPathExpr, "$("+variable.Name+")") && !hasEnv(sidecar, variable.Name) {
			setEnv(sidecar, *variable.DeepCopy())
		}
	}
}

// mountToken mounts the ServiceAccount's token as the admission plugin would, but in the sidecar alone.
func (b *podBuilder) mountToken(sidecar *corev1.Container) {
	if mountAt(sidecar, tokenPath) != nil {
		return
	}
	name := tokenVolume
	for hasVolume(&b.pod.Spec, name) {
		name += "-x"
	}
	at := corev1.VolumeMount{Name: name, MountPath: tokenPath, ReadOnly: true}
	mount(&b.pod.Spec, sidecar, at, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(tokenSeconds))}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
				Items:                []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
				{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
			}}},
		},
	}})
}

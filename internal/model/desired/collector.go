package desired

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

const collectorPort = "8084"

// CollectorVariables names the variables that the operator gives the history collector. A manifest may not set them.
var CollectorVariables = []string{
	"POD_IP", "RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE", "RAY_ROLE", "EVENTS_PORT", "FQ_RAY_IP", "OWNER_KIND", "OWNER_NAME",
}

// historyEvents are the kinds of event from which the history server rebuilds a dashboard.
var historyEvents = strings.Join([]string{
	"TASK_DEFINITION_EVENT", "TASK_LIFECYCLE_EVENT", "ACTOR_TASK_DEFINITION_EVENT", "TASK_PROFILE_EVENT",
	"DRIVER_JOB_DEFINITION_EVENT", "DRIVER_JOB_LIFECYCLE_EVENT",
	"ACTOR_DEFINITION_EVENT", "ACTOR_LIFECYCLE_EVENT", "NODE_DEFINITION_EVENT", "NODE_LIFECYCLE_EVENT",
}, ",")

func (b *podBuilder) addCollector() {
	options := orEmpty(b.cluster.Spec.HistoryServerOptions).CollectorOptions.DeepCopy()
	if options == nil {
		return
	}
	collector := corev1.Container{
		Name:            rayv1.CollectorContainer,
		Image:           options.Image,
		ImagePullPolicy: cmp.Or(options.ImagePullPolicy, corev1.PullIfNotPresent),
		Env:             b.collectorEnv(),
		SecurityContext: restrictions(b.ray().SecurityContext),
		Resources: *cmp.Or(options.Resources, &corev1.ResourceRequirements{
			Requests: cpuAndMemory("50m", "64Mi"),
			Limits:   cpuAndMemory("200m", "256Mi"),
		}),
	}
	setEnv(&collector, options.Env...)
	b.shareLogs(&collector)

	const aggregator = "RAY_DASHBOARD_AGGREGATOR_AGENT_"
	ray := b.ray()
	defaultEnv(ray, "RAY_enable_ray_event", "true")
	defaultEnv(ray, "RAY_enable_core_worker_ray_event_to_aggregator", "true")
	defaultEnv(ray, aggregator+"EVENTS_EXPORT_ADDR", "http://localhost:"+collectorPort+"/v1/events")
	defaultEnv(ray, aggregator+"EXPOSABLE_EVENT_TYPES", historyEvents)
	defaultEnv(ray, aggregator+"PUBLISHER_HTTP_ENDPOINT_EXPOSABLE_EVENT_TYPES", historyEvents)
	b.pod.Spec.Containers = append(b.pod.Spec.Containers, collector)
}

func (b *podBuilder) collectorEnv() []corev1.EnvVar {
	role := "Worker"
	if b.group.Head {
		role = "Head"
	}
	env := slices.Concat([]corev1.EnvVar{fromField("POD_IP", "status.podIP")}, clusterEnv(), []corev1.EnvVar{
		{Name: "RAY_ROLE", Value: role},
		{Name: "EVENTS_PORT", Value: collectorPort},
		{Name: "FQ_RAY_IP", Value: headHost(b.cluster, b.options)},
	})
	if kind, name := b.cluster.Labels[rayv1.LabelOriginKind], b.cluster.Labels[rayv1.LabelOriginName]; kind != "" && name != "" {
		env = append(env, corev1.EnvVar{Name: "OWNER_KIND", Value: kind}, corev1.EnvVar{Name: "OWNER_NAME", Value: name})
	}
	if b.group.Head {
		port, _ := b.group.Port("dashboard-port", startcmd.DashboardPort)
		env = append(env, corev1.EnvVar{Name: "RAY_DASHBOARD_ADDRESS", Value: fmt.Sprintf("http://localhost:%d", port)})
	}
	return env
}

package desired

import (
	_ "embed"
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

//go:embed storage_cleanup.py
var cleanupProgram string

// CleanupJobName returns the name of the Job that removes the cluster's keys. It is cut as KubeRay
// cuts it, so that a Job which KubeRay started is found.
func CleanupJobName(c *rayv1.RayCluster) string {
	name := c.Name + "-redis-cleanup"
	name = name[max(0, len(name)-validation.LabelValueMaxLength):]
	if name[0] == '-' {
		return "r" + name[1:]
	}
	return name
}

// CleanupJob returns the Job that removes the cluster's keys from Redis. Its Pod reaches Redis as the
// head did, but needs none of the cluster's other children, save RedisSecret: a deletion in the
// foreground has removed them by then.
func CleanupJob(c *rayv1.RayCluster, o Options) *batchv1.Job {
	pod := build(c, headOf(c), o,
		(*podBuilder).setMetadata, (*podBuilder).addDefaults, (*podBuilder).addHeadAddress, (*podBuilder).addEnv,
		(*podBuilder).addFaultTolerance, (*podBuilder).reduceToCleanup)
	role := map[string]string{rayv1.LabelNodeType: rayv1.NodeTypeRedisCleanup}
	maps.Copy(pod.Labels, role)
	timeout, _ := rayspec.DeletionTimeout(c.Annotations)
	return &batchv1.Job{
		ObjectMeta: ChildMeta(c, CleanupJobName(c), role),
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(int64(timeout.Seconds())),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations},
				Spec:       pod.Spec,
			},
		},
	}
}

// reduceToCleanup turns a head Pod into one that only runs cleanupProgram.
func (b *podBuilder) reduceToCleanup() {
	ray, spec := b.ray(), &b.pod.Spec
	defaultEnv(ray, "RAY_redis_db_connect_retries", "120")
	defaultEnv(ray, "RAY_redis_db_connect_wait_milliseconds", "500")
	script := ""
	for _, credential := range [][2]string{{ParamRedisUsername, EnvRedisUsername}, {ParamRedisPassword, EnvRedisPassword}} {
		if word, set := b.flags[credential[0]]; set {
			script += "export " + credential[1] + "=" + word.Source() + "; "
		}
	}
	cleanup := b.scriptContainer(ray.Name, script+runWithRay, shellword.Escape(cleanupProgram))
	cleanup.EnvFrom, cleanup.TerminationMessagePolicy = ray.EnvFrom, ""
	spec.Containers = []corev1.Container{cleanup}
	spec.RestartPolicy = corev1.RestartPolicyNever
	// Nobody would lift the head's gates for this Pod, and it needs none of the head's devices.
	spec.SchedulingGates, spec.ReadinessGates, spec.Resources, spec.ResourceClaims = nil, nil, nil, nil
	for i := range spec.InitContainers {
		spec.InitContainers[i].Resources.Claims = nil
	}
}

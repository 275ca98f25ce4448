package metrics

import (
	"cmp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The names and labels are KubeRay's, so that its dashboards and alerts keep working.
var (
	clusterInfo        = describeKubeRay("cluster_info", "1 for each RayCluster.", "owner_kind")
	clusterProvisioned = describeKubeRay("cluster_condition_provisioned", "Whether all Pods of a RayCluster have been ready at once.", "condition")
	provisionTime      = describeKubeRay("cluster_provisioned_duration_seconds", "Time from a RayCluster's creation until it was provisioned.")
	jobInfo            = describeKubeRay("job_info", "1 for each RayJob.")
	jobStage           = describeKubeRay("job_deployment_status", "The stage that a RayJob has reached.", "deployment_status")
	jobTime            = describeKubeRay("job_execution_duration_seconds", "Length of a RayJob's attempt that has ended.", "job_deployment_status", "retry_count")
	serviceInfo        = describeKubeRay("service_info", "1 for each RayService.")
	serviceReady       = describeKubeRay("service_condition_ready", "Whether a RayService takes requests.", "condition")
	serviceUpgrading   = describeKubeRay("service_condition_upgrade_in_progress", "Whether a RayService is moving to a new cluster.", "condition")
)

func describeKubeRay(name, help string, labels ...string) *prometheus.Desc {
	return describe("kuberay_"+name, help, append([]string{"name", "namespace", "uid"}, labels...)...)
}

func (s scrape) about(object metav1.Object, desc *prometheus.Desc, value float64, labels ...string) {
	s.gauge(desc, value, append([]string{object.GetName(), object.GetNamespace(), string(object.GetUID())}, labels...)...)
}

func (s scrape) kubeRayCluster(c *rayv1.RayCluster) {
	s.about(c, clusterInfo, 1, cmp.Or(c.Labels[rayv1.LabelOriginKind], "None"))
	s.about(c, clusterProvisioned, 1, holds(c.Status.Conditions, rayv1.ConditionProvisioned))
	if done := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionProvisioned); done != nil && done.Status == metav1.ConditionTrue {
		s.about(c, provisionTime, secondsBetween(c.CreationTimestamp.Time, done.LastTransitionTime.Time))
	}
}

func (s scrape) kubeRayJob(j *rayv1.RayJob) {
	stage := j.Status.JobDeploymentStatus
	s.about(j, jobInfo, 1)
	s.about(j, jobStage, 1, word(string(stage)))
	// A failed attempt is counted already, but is no retry of itself.
	retries, end := ptr.Deref(j.Status.Failed, 0), j.Status.EndTime
	switch stage {
	case rayv1.JobDeploymentComplete:
	case rayv1.JobDeploymentFailed:
		retries--
	case rayv1.JobDeploymentRetrying:
		retries, end = retries-1, cmp.Or(end, j.Status.RayJobInfo.EndTime)
	default:
		return
	}
	if start := j.Status.StartTime; start != nil && end != nil {
		s.about(j, jobTime, secondsBetween(start.Time, end.Time), string(stage), strconv.Itoa(int(max(retries, 0))))
	}
}

func (s scrape) kubeRayService(v *rayv1.RayService) {
	s.about(v, serviceInfo, 1)
	s.about(v, serviceReady, 1, holds(v.Status.Conditions, rayv1.ConditionReady))
	s.about(v, serviceUpgrading, 1, holds(v.Status.Conditions, rayv1.ConditionUpgradeInProgress))
}

func holds(conditions []metav1.Condition, kind string) string {
	return strconv.FormatBool(meta.IsStatusConditionTrue(conditions, kind))
}

// secondsBetween is never negative, though its times may come from different clocks.
func secondsBetween(start, end time.Time) float64 { return max(end.Sub(start).Seconds(), 0) }

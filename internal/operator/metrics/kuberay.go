package metrics

import (
	"cmp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// The names and labels are KubeRay's, so that its dashboards and alerts keep working.
var (
	clusterInfo = kubeRayGauge("kuberay_cluster_info",
		"1 for each RayCluster.", "owner_kind")
	clusterProvisioned = kubeRayGauge("kuberay_cluster_condition_provisioned",
		"Whether all Pods of a RayCluster have been ready at once.", "condition")
	provisionTime = kubeRayGauge("kuberay_cluster_provisioned_duration_seconds",
		"Time from a RayCluster's creation until it was provisioned.")
	jobInfo = kubeRayGauge("kuberay_job_info",
		"1 for each RayJob.")
	jobStage = kubeRayGauge("kuberay_job_deployment_status",
		"The stage that a RayJob has reached.", "deployment_status")
	jobTime = kubeRayGauge("kuberay_job_execution_duration_seconds",
		"Length of a RayJob's attempt that has ended.", "job_deployment_status", "retry_count")
	serviceInfo = kubeRayGauge("kuberay_service_info",
		"1 for each RayService.")
	serviceReady = kubeRayGauge("kuberay_service_condition_ready",
		"Whether a RayService takes requests.", "condition")
	serviceUpgrading = kubeRayGauge("kuberay_service_condition_upgrade_in_progress",
		"Whether a RayService is moving to a new cluster.", "condition")
)

func kubeRayGauge(name, help string, labels ...string) *family {
	return declare(Gauge, name, help, append([]string{"name", "namespace", "uid"}, labels...)...)
}

func (s scrape) objectGauge(object metav1.Object, f *family, value float64, labels ...string) {
	s.send(f, value, append([]string{object.GetName(), object.GetNamespace(), string(object.GetUID())}, labels...)...)
}

func (s scrape) kubeRayCluster(c *rayv1.RayCluster) {
	s.objectGauge(c, clusterInfo, 1, cmp.Or(c.Labels[rayv1.LabelOriginKind], "None"))
	s.objectGauge(c, clusterProvisioned, 1, isTrue(c.Status.Conditions, rayv1.ConditionProvisioned))
	if done := diagnose.FirstTrue(c.Status.Conditions, rayv1.ConditionProvisioned); done != nil {
		s.objectGauge(c, provisionTime, secondsBetween(c.CreationTimestamp.Time, done.LastTransitionTime.Time))
	}
}

func (s scrape) kubeRayJob(j *rayv1.RayJob) {
	stage := j.Status.JobDeploymentStatus
	s.objectGauge(j, jobInfo, 1)
	s.objectGauge(j, jobStage, 1, labelValue(string(stage)))
	// Status.Failed includes the attempt that has just failed, and retry_count does not.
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
		s.objectGauge(j, jobTime, secondsBetween(start.Time, end.Time), string(stage), strconv.Itoa(int(max(retries, 0))))
	}
}

func (s scrape) kubeRayService(v *rayv1.RayService) {
	s.objectGauge(v, serviceInfo, 1)
	s.objectGauge(v, serviceReady, 1, isTrue(v.Status.Conditions, rayv1.ConditionReady))
	s.objectGauge(v, serviceUpgrading, 1, isTrue(v.Status.Conditions, rayv1.ConditionUpgradeInProgress))
}

func isTrue(conditions []metav1.Condition, kind string) string {
	return strconv.FormatBool(meta.IsStatusConditionTrue(conditions, kind))
}

// secondsBetween is never negative, though its times may come from different clocks.
func secondsBetween(start, end time.Time) float64 { return max(end.Sub(start).Seconds(), 0) }

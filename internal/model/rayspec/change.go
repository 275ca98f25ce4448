package rayspec

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
)

// The defaults of the annotations that bound a replacement of workers.
const (
	defaultSurge        = "25%"
	defaultUnavailable  = "0"
	defaultDrainTimeout = time.Hour
)

// Rolling reports whether a cluster's annotations ask for outdated Pods to be replaced.
func Rolling(annotations map[string]string) bool {
	return annotations[rayv1.AnnotationUpdate] == rayv1.UpdateRolling
}

// Protected reports whether a cluster's annotations ask for a PodDisruptionBudget.
func Protected(annotations map[string]string) bool {
	return annotations[rayv1.AnnotationProtect] == rayv1.ProtectBusy
}

// MayDrain reports whether the operator may have to drain workers of the cluster.
func MayDrain(c *rayv1.RayCluster) bool {
	return Rolling(c.Annotations) || Protected(c.Annotations) ||
		c.Annotations[rayv1.AnnotationRestart] != "" || c.Annotations[rayv1.AnnotationDrains] != ""
}

// Leeway returns how many replicas a group of this size may have in addition, and how many it may lack, while they
// are replaced. Where both round to zero, it may lack one. Kueue has admitted no extra replica, so under it there is
// none by default.
func Leeway(cluster metav1.Object, replicas int) (surge, unavailable int) {
	scaled := func(key, byDefault string, roundUp bool) int {
		share, _ := annotation.ParseShare(cmp.Or(cluster.GetAnnotations()[key], byDefault))
		n, _ := intstr.GetScaledValueFromIntOrPercent(&share, replicas, roundUp) // Validation refuses what would fail.
		return n
	}
	usualSurge := defaultSurge
	if InKueue(cluster) {
		usualSurge = "0"
	}
	surge = scaled(rayv1.AnnotationMaxSurge, usualSurge, true)
	unavailable = scaled(rayv1.AnnotationMaxUnavailable, defaultUnavailable, false)
	if surge == 0 && unavailable == 0 {
		return 0, 1
	}
	return surge, unavailable
}

// DrainTimeout returns how long a Pod that has to go may take to finish its work.
func DrainTimeout(annotations map[string]string) time.Duration {
	return cmp.Or(annotation.ParseDuration(annotations[rayv1.AnnotationDrainTimeout]), defaultDrainTimeout)
}

// IdleTimeout returns how long the cluster may have no work, or 0 for no limit.
func IdleTimeout(c *rayv1.RayCluster) time.Duration {
	if c.Labels[rayv1.LabelOriginKind] == "RayService" {
		return 0
	}
	return annotation.ParseDuration(c.Annotations[rayv1.AnnotationIdleTimeout])
}

// Asleep reports whether the cluster is suspended by its annotation, and so wakes when it is needed.
func Asleep(c *rayv1.RayCluster) bool { return c.Annotations[rayv1.AnnotationSuspended] != "" }

// Suspended reports whether the cluster is to have no Pods, by its spec or by its annotation.
func Suspended(c *rayv1.RayCluster) bool { return ptr.Deref(c.Spec.Suspend, false) || Asleep(c) }

// ForbidsAnotherHead reports whether a cluster's annotations ask that its head is never replaced.
func ForbidsAnotherHead(annotations map[string]string) bool {
	return strings.EqualFold(annotations[rayv1.AnnotationKeepHeadLost], "true")
}

// AwaitsRestart reports whether a restart of the cluster was asked for after the Pod was made.
func AwaitsRestart(c *rayv1.RayCluster, pod *corev1.Pod) bool {
	asked := c.Annotations[rayv1.AnnotationRestart]
	return asked != "" && asked != pod.Annotations[rayv1.AnnotationRestart]
}

// HeadUpdatePending reports whether the cluster's status says that its head is to be replaced. No RayJob begins on it then.
func HeadUpdatePending(c *rayv1.RayCluster) bool {
	upToDate := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionUpToDate)
	return upToDate != nil && upToDate.Reason == rayv1.ReasonHeadUpdatePending
}

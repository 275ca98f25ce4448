package metrics

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

var (
	workers = declare(Gauge, "raykeeper_cluster_workers",
		"Worker Pods of a RayCluster: desired, ready, min and max.", "namespace", "name", "count")
	autoscalerReady = declare(Gauge, "raykeeper_autoscaler_ready",
		"1 if a RayCluster's AutoscalerReady condition is true, 0 if it is false.", "namespace", "name", "mode", "reason")

	pendingWork = declare(Gauge, "raykeeper_autoscaler_pending_requests",
		"Tasks, actors and bundles that wait for resources.", "namespace", "name")
	infeasibleWork = declare(Gauge, "raykeeper_autoscaler_infeasible_requests",
		"Tasks, actors and bundles that no worker group can hold.", "namespace", "name")
	gcsErrors = declare(Counter, "raykeeper_autoscaler_gcs_errors_total",
		"Rounds in which the GCS gave no usable answer.", "namespace", "name")
	groupBlocked = declare(Gauge, "raykeeper_autoscaler_group_blocked",
		"1 while work waits for a group that may not grow.", "namespace", "name", "group", "reason")
	replicasAdded = declare(Counter, "raykeeper_autoscaler_replicas_added_total",
		"Replicas that the native autoscaler has added.", "namespace", "name", "group")
	replicasGone = declare(Counter, "raykeeper_autoscaler_replicas_removed_total",
		"Replicas that the native autoscaler has removed.", "namespace", "name", "group")
)

func init() { ctrlmetrics.Registry.MustRegister(autoscaler.RoundTime) }

var statusValue = map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1, metav1.ConditionFalse: 0}

func (s scrape) scaling(c *rayv1.RayCluster) {
	s.send(workers, float64(c.Status.DesiredWorkerReplicas), c.Namespace, c.Name, "desired")
	s.send(workers, float64(c.Status.ReadyWorkerReplicas), c.Namespace, c.Name, "ready")
	if health := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionAutoscalerReady); health != nil {
		// Unknown has no value: a sidecar that cannot be watched may well work.
		if ready, known := statusValue[health.Status]; known {
			s.send(autoscalerReady, ready, c.Namespace, c.Name, rayspec.AutoscalerMode(c), labelValue(health.Reason))
		}
		s.send(workers, float64(c.Status.MinWorkerReplicas), c.Namespace, c.Name, "min")
		s.send(workers, float64(c.Status.MaxWorkerReplicas), c.Namespace, c.Name, "max")
	}
	if reading, native := autoscaler.ReadMeter(c.UID); native {
		s.native(c, reading)
	}
}

func (s scrape) native(c *rayv1.RayCluster, r autoscaler.Reading) {
	s.send(gcsErrors, float64(r.GCSErrors), c.Namespace, c.Name)
	if r.DemandKnown {
		s.send(pendingWork, r.Pending, c.Namespace, c.Name)
		s.send(infeasibleWork, r.Infeasible, c.Namespace, c.Name)
	}
	for i, g := range r.Groups {
		// A repeated series would fail the whole scrape.
		if r.Group(g.Name) != &r.Groups[i] {
			continue
		}
		s.send(replicasAdded, float64(g.Added), c.Namespace, c.Name, g.Name)
		s.send(replicasGone, float64(g.Removed), c.Namespace, c.Name, g.Name)
		if r.DemandKnown && g.Full {
			s.send(groupBlocked, 1, c.Namespace, c.Name, g.Name, "MaxReplicas")
		}
		if r.DemandKnown && g.BackedOff {
			s.send(groupBlocked, 1, c.Namespace, c.Name, g.Name, rayv1.ReasonGroupBackedOff)
		}
	}
}

package raycluster

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"

	corev1 "k8s.io/api/core/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/revision"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rollout"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Forecast is what the next passes would do to a cluster's Pods.
type Forecast struct {
	// Cluster is the object as a pass sees it: with the autoscaler that its head runs, for example.
	Cluster *rayv1.RayCluster
	Refusal *diagnose.Finding
	// Suspended and Recreated say why Pods go. Otherwise Deleted has their names, by group.
	Suspended, Recreated bool
	Deleted              map[string][]string
	// Rolled counts, by group, the Pods that are replaced without ending their work. The head's takes all others with it.
	Rolled map[string]int
	// Inherited means that the spec is still the one that KubeRay ran.
	Inherited bool
	// NextAutoscaler is the mode that has to wait for the next head, if any.
	NextAutoscaler string
}

// Foresee plans a pass over edited, which is to take the place of live. It makes no request. Without the cluster's
// stored revisions, all Pods count as made from the live spec.
func Foresee(live, edited *apiclient.RayCluster, running []*corev1.Pod, stored []appsv1.ControllerRevision, o desired.Options) Forecast {
	c := &controller{}
	for _, pod := range running {
		c.tracker.Record(pod, true)
	}
	record := takeover.Of(live, kind)
	if record == nil && leftByKubeRay(&live.RayCluster, &c.tracker) {
		record = &takeover.Record{Kind: kind, Spec: c.Revision(live, false)}
	}
	history := revision.HistoryOf(&live.RayCluster, stored)
	look := func(object *apiclient.RayCluster) (observed, pods.Plan) {
		object = object.DeepCopyObject().(*apiclient.RayCluster)
		takeover.Carry(&object.ObjectMeta, record, c.Revision(object, false))
		seen := c.newState().observe(object, o, time.Now())
		seen.changes.Observed = rollout.Observe(seen.Observed, history)
		// When the head goes depends on Ray, so only the workers' moves are taken.
		seen.Moves.Leaving = rollout.MakePlan(seen.changes.Observed).Moves.Leaving
		return seen, pods.MakePlan(seen.Observed)
	}
	// A head of KubeRay's gets the live spec as its baseline.
	if seen, plan := look(live); plan.Stamped() != nil {
		head := plan.Stamped().DeepCopy()
		metav1.SetMetaDataAnnotation(&head.ObjectMeta, rayv1.AnnotationSpecHash, seen.Options.SpecHash)
		c.tracker.Record(head, true)
	}
	seen, plan := look(edited)
	forecast := Forecast{
		Cluster: seen.RayCluster, Refusal: seen.Refusal, Inherited: seen.Inherited, NextAutoscaler: seen.nextAutoscaler,
		Suspended: plan.Phase == pods.Suspending || plan.Phase == pods.Suspended,
		Recreated: plan.Phase == pods.Recreating,
		Deleted:   map[string][]string{},
		Rolled:    map[string]int{},
	}
	for _, pod := range plan.Removed() {
		if group := raypod.Group(pod); seen.Moves.Leaving[pod.Name] == pods.Staying {
			forecast.Deleted[group] = append(forecast.Deleted[group], pod.Name)
		}
	}
	for pod := range seen.Pods.All() {
		if seen.changes.Due(seen.RayCluster, pod) && !raypod.Terminating(pod) {
			forecast.Rolled[raypod.Group(pod)]++
		}
	}
	return forecast
}

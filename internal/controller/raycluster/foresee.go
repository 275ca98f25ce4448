package raycluster

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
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
	// Inherited means that the spec is still the one that KubeRay ran.
	Inherited bool
	// NextAutoscaler is the mode that has to wait for the next head, if any.
	NextAutoscaler string
}

// Foresee plans a pass over edited, which is to take the place of live. It makes no request.
func Foresee(live, edited *apiclient.RayCluster, pods []*corev1.Pod, o desired.Options) Forecast {
	r := &reconciler{options: o, clock: clock.RealClock{}, census: &census{clusters: map[types.NamespacedName]*roll{}}}
	for _, pod := range pods {
		r.census.watch(pod, true)
	}
	key := client.ObjectKeyFromObject(live)
	record := takeover.Of(live, kindRayCluster)
	if record == nil && r.leftByKubeRay(live) {
		record = &takeover.Record{Kind: kindRayCluster, Spec: edition(&live.Spec)}
	}
	look := func(c *apiclient.RayCluster) (*pass, plan) {
		c = c.DeepCopyObject().(*apiclient.RayCluster)
		takeover.Carry(&c.ObjectMeta, record, edition(&c.Spec))
		c.ResourceVersion = "foreseen" // A dry run gives a new object none, which would pass for one already judged.
		r.memories.Delete(key)
		p := r.begin(key, c)
		return p, makePlan(p.cluster, p.observe(), time.Time{})
	}
	// A head of KubeRay's gets the live spec as its baseline.
	if p, plan := look(live); plan.stamp != nil {
		head := *plan.stamp
		head.Annotations = maps.Clone(head.Annotations)
		metav1.SetMetaDataAnnotation(&head.ObjectMeta, rayv1.AnnotationSpecHash, p.memory.hash)
		r.census.watch(&head, true)
	}
	p, plan := look(edited)
	f := Forecast{
		Cluster: p.cluster, Refusal: p.memory.verdict.refusal, Inherited: p.memory.inherited, NextAutoscaler: p.deferredMode,
		Suspended: plan.phase == suspending || plan.phase == suspended, Recreated: plan.phase == recreating, Deleted: map[string][]string{},
	}
	for _, removal := range plan.remove {
		f.Deleted[groupOf(removal.pod)] = append(f.Deleted[groupOf(removal.pod)], removal.pod.Name)
	}
	return f
}

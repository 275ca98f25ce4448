// Package metrics describes the ray.io objects, and the native autoscaler's work, to Prometheus.
//
// A series about an object is made from the cache at each scrape, so it goes when the object does,
// and is the same after a restart. No label holds a message or any other free text.
package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
)

var (
	objectCount = declare(Gauge, "raykeeper_objects",
		"Objects that this operator manages.", "kind", "namespace", "state")
	notReady = declare(Gauge, "raykeeper_objects_not_ready",
		"Objects that are not as their spec asks, by reason.", "kind", "namespace", "state", "reason")
	whyNotReady = declare(Gauge, "raykeeper_object_not_ready",
		"1 for each object that is not as its spec asks.", "kind", "namespace", "name", "state", "reason")
	endpoints = declare(Gauge, "raykeeper_service_endpoints",
		"Ready Pods that take a RayService's requests.", "namespace", "name")
)

// Cache is the part of cache.Set that a scrape reads.
type Cache interface {
	Each(ctx context.Context, like client.ObjectList, visit func(client.Object), options ...client.ListOption) error
}

// Objects returns a collector that reads the objects from a cache at each scrape. kubeRay adds the
// series that have KubeRay's names.
func Objects(source Cache, kubeRay bool) prometheus.Collector { return objects{source, kubeRay} }

type objects struct {
	source  Cache
	kubeRay bool
}

func (objects) Describe(out chan<- *prometheus.Desc) {
	for _, m := range objectMetrics {
		out <- m.desc()
	}
}

func (o objects) Collect(out chan<- prometheus.Metric) {
	s := scrape{out: out, counts: map[bucket]int{}, pairs: map[string]*dto.LabelPair{}}
	each(o.source, func(c *apiclient.RayCluster) {
		if o.kubeRay {
			s.kubeRayCluster(&c.RayCluster)
		}
		if rayv1.ManagedHere(c.Spec.ManagedBy) {
			s.object("RayCluster", c, stateOf(c.Status.Conditions))
			s.scaling(&c.RayCluster)
		}
	})
	each(o.source, func(j *apiclient.RayJob) {
		if o.kubeRay {
			s.kubeRayJob(&j.RayJob)
		}
		if rayv1.ManagedHere(j.Spec.ManagedBy) {
			s.object("RayJob", j, jobState(&j.Status))
		}
	})
	each(o.source, func(v *apiclient.RayService) {
		if o.kubeRay {
			s.kubeRayService(&v.RayService)
		}
		if rayv1.ManagedHere(v.Spec.ManagedBy) {
			s.object("RayService", v, serviceState(v.Status.Conditions))
			s.send(endpoints, float64(v.Status.NumServeEndpoints), v.Namespace, v.Name)
		}
	})
	each(o.source, func(c *apiclient.RayCronJob) { s.object("RayCronJob", c, cronState(&c.Status)) })
	s.totals()
}

// each visits the cache's own copies, which must not be changed. A kind that cannot be read, as for
// want of a permission, has no series: failing the scrape would hide the metric that says why.
func each[T any, P interface {
	*T
	client.Object
}](source Cache, visit func(*T)) {
	typed := func(object client.Object) { visit(object.(P)) }
	err := source.Each(context.Background(), &apiclient.List[T, P]{}, typed, client.UnsafeDisableDeepCopy, cache.NoWait)
	if err != nil {
		log.Log.V(1).Info("a kind is left out of the metrics", "error", err)
	}
}

// scrape is one reading of all objects.
type scrape struct {
	out    chan<- prometheus.Metric
	counts map[bucket]int
	// pairs holds the last pair that was made for each label name.
	pairs map[string]*dto.LabelPair
}

type bucket struct {
	kind, namespace string
	objectState
}

func (s scrape) object(kind string, object metav1.Object, current objectState) {
	s.counts[bucket{kind, object.GetNamespace(), current}]++
	if current.state != stateReady {
		s.send(whyNotReady, 1, kind, object.GetNamespace(), object.GetName(), current.state, current.reason)
	}
}

func (s scrape) totals() {
	byState := map[bucket]int{}
	for b, n := range s.counts {
		if b.state != stateReady {
			s.send(notReady, float64(n), b.kind, b.namespace, b.state, b.reason)
		}
		b.reason = ""
		byState[b] += n
	}
	for b, n := range byState {
		s.send(objectCount, float64(n), b.kind, b.namespace, b.state)
	}
}

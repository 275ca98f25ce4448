package main

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// floor times the fewest writes that any operator needs, sent by a client that does nothing else:
// for each cluster the object, a Service, its Pods, and one status once they are ready.
func (r *run) floor(clusters, workers int) {
	if !r.withFloor {
		return
	}
	models, err := r.core.Pods(namespace).List(r.ctx, metav1.ListOptions{LabelSelector: "ray.io/node-type=worker", Limit: 1})
	r.must(err)
	if len(models.Items) == 0 {
		r.must(errors.New("no worker Pod to copy"))
	}
	name := func(i int) string { return fmt.Sprint("floor-", i) }
	pods, readyBefore, start := clusters*(workers+1), r.kubelet.ready.Load(), time.Now()
	r.parallel(clusters, func(i int) {
		r.createCluster(name(i), workers)
		r.create(&corev1.Service{ObjectMeta: named(name(i)), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}})
	})
	r.parallel(pods, func(i int) {
		r.create(&corev1.Pod{ObjectMeta: named(name(i)), Spec: *models.Items[0].Spec.DeepCopy()})
	})
	r.until("the floor's Pods", func() bool { return r.kubelet.ready.Load()-readyBefore >= int64(pods) })
	r.parallel(clusters, func(i int) {
		ready := client.RawPatch(types.MergePatchType, []byte(`{"status":{"state":"ready"}}`))
		r.must(r.admin.Status().Patch(r.ctx, &rayv1.RayCluster{ObjectMeta: named(name(i))}, ready))
	})
	r.out["floor_s"] = time.Since(start).Seconds()
}

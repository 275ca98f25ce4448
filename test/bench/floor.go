package main

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name(i)}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
		_, err := r.core.Services(namespace).Create(r.ctx, service, metav1.CreateOptions{})
		r.must(err)
	})
	r.parallel(pods, func(i int) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name(i)}, Spec: *models.Items[0].Spec.DeepCopy()}
		_, err := r.core.Pods(namespace).Create(r.ctx, pod, metav1.CreateOptions{})
		r.must(err)
	})
	r.until("the floor's Pods", func() bool { return r.kubelet.ready.Load()-readyBefore >= int64(pods) })
	r.parallel(clusters, func(i int) {
		_, err := r.resource("rayclusters").Namespace(namespace).Patch(r.ctx, name(i), types.MergePatchType,
			[]byte(`{"status":{"state":"ready"}}`), metav1.PatchOptions{}, "status")
		r.must(err)
	})
	r.out["floor_s"] = time.Since(start).Seconds()
}

package main

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// rolling creates one large cluster, and then changes the image of its idle workers under a rolling update.
func (r *run) rolling() {
	r.warmUp()
	var gcs *raytest.GCS
	headStarted := make(chan struct{})
	join := func(pod *corev1.Pod) {
		node := ray.Node{ID: raytest.ID(pod.Name), Pod: pod.Name, Status: ray.NodeIdle, IdleFor: time.Hour}
		gcs.Update(func(state *ray.State) { state.Nodes = append(state.Nodes, node) })
	}
	r.kubelet.onHead.Store(new(func(pod *corev1.Pod, ip string) {
		gcs = r.playGCS(ip)
		join(pod)
		close(headStarted)
	}))
	r.kubelet.onWorker.Store(new(func(pod *corev1.Pod) {
		<-headStarted
		join(pod)
	}))

	r.timed("ready_s", func() {
		r.createCluster("wide", r.wideWorkers)
		r.waitReady("wide", r.wideWorkers)
	})
	r.timed("rolled_s", func() {
		const edit = `[{"op": "add", "path": "/metadata/annotations", "value": {"` + rayv1.AnnotationUpdate + `": "rolling"}},
			{"op": "add", "path": "/spec/workerGroupSpecs/0/template/spec/containers/0/image", "value": "rayproject/ray:2.54.0-py312"}]`
		clusters := r.dynamic.Resource(rayv1.GroupVersion.WithResource("rayclusters")).Namespace(namespace)
		edited, err := clusters.Patch(r.ctx, "wide", types.JSONPatchType, []byte(edit), metav1.PatchOptions{})
		r.must(err)
		r.until("the rollout", func() bool {
			s := status(r.rayClusters, "wide")
			return s["observedGeneration"] == edited.GetGeneration() && s["reason"] == nil
		})
	})
	r.out["rolled_per_ready"] = r.out["rolled_s"] / r.out["ready_s"]
	r.out["drains"] = float64(len(gcs.Drains()))
	r.idle()
	r.recordAndStop(1 + 2*r.wideWorkers)
}

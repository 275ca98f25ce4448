package faults

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// The functions here play the scheduler, and the GCS of the cluster "live". All but the first two need the lock.

func (w *world) bind(pod *corev1.Pod, node string) error {
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{UID: pod.UID}, Target: corev1.ObjectReference{Name: node}}
	return w.user.SubResource("binding").Create(w.t.Context(), pod.DeepCopy(), binding)
}

func pulling(pod *corev1.Pod) corev1.PodStatus {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
	return corev1.PodStatus{
		Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass, ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", State: waiting}},
	}
}

// eachNode lets change edit the nodes of a head that has a GCS.
func (h *head) eachNode(change func(*ray.Node)) {
	if h.gcs == nil || h.gone {
		return
	}
	h.gcs.Update(func(state *ray.State) {
		for i := range state.Nodes {
			change(&state.Nodes[i])
		}
	})
}

func holdsWork(node *ray.Node) bool {
	return node.Status == ray.NodeRunning || node.Status == ray.NodeDraining
}

// joinWorkers gives each running Pod a node, once, and ends the nodes whose Pods are gone.
func (w *world) joinWorkers(h *head) {
	if h.gcs == nil || h.gone {
		return
	}
	running := sets.New[string]()
	for _, pod := range children[*corev1.Pod](w, h.cluster) {
		if pod.Status.Phase == corev1.PodRunning {
			running.Insert(pod.Name)
		}
	}
	h.gcs.Update(func(state *ray.State) {
		for i, node := range state.Nodes {
			if !running.Has(node.Pod) {
				state.Nodes[i].Status = ray.NodeDead
			}
			running.Delete(node.Pod)
		}
		for name := range running {
			state.Nodes = append(state.Nodes, ray.Node{
				ID: raytest.ID(name), Pod: name, Status: ray.NodeIdle, IdleFor: time.Hour, Total: ray.Resources{"node:" + name: 1},
			})
		}
	})
}

// startWork makes every worker busy that takes work, provided that a job runs.
func (w *world) startWork(h *head) {
	if !slices.Contains(slices.Collect(maps.Values(h.jobs)), false) {
		return
	}
	h.eachNode(func(node *ray.Node) {
		pod, _ := w.objects["pods/"+w.namespace+"/"+node.Pod].(*corev1.Pod)
		if pod != nil && alive(pod) && !isHead(pod) && node.Status == ray.NodeIdle {
			node.Status = ray.NodeRunning
			tally.add("tasks")
		}
	})
}

// endLiveJobs ends the jobs of the cluster "live", and the work on its nodes. It leaves any other head alone.
func (w *world) endLiveJobs(h *head) {
	if h.gcs == nil {
		return
	}
	h.eachNode(func(node *ray.Node) {
		switch node.Status {
		case ray.NodeRunning:
			node.Status = ray.NodeIdle
		case ray.NodeDraining:
			node.Status = ray.NodeDead
			tally.add("drains that waited for a task")
		}
	})
	w.endJobs(h, rayv1.JobSucceeded)
}

// checkLostWork runs when a Pod of the cluster "live" is deleted.
func (w *world) checkLostWork(pod *corev1.Pod) {
	h := w.headOf(ownerOf(pod))
	if h == nil || w.find(h.cluster) == nil {
		return
	}
	tally.add("Pods of the live cluster deleted")
	h.eachNode(func(node *ray.Node) {
		if node.Pod == pod.Name && holdsWork(node) {
			w.violate("Pod %s was deleted with a task on it", pod.Name)
		}
	})
	w.collectSubmissions(h)
	if isHead(pod) && slices.Contains(slices.Collect(maps.Values(h.jobs)), false) {
		w.violate("the head %s was deleted under a job", pod.Name)
	}
}

// workIsCovered fails while a worker with a task lacks the label by which the PodDisruptionBudget selects.
func (w *world) workIsCovered() (err error) {
	for _, h := range w.heads {
		h.Heal()
		if h.gcs != nil {
			h.gcs.Heal()
		}
		h.eachNode(func(node *ray.Node) {
			pod, _ := w.objects["pods/"+w.namespace+"/"+node.Pod].(*corev1.Pod)
			if pod != nil && holdsWork(node) && pod.Labels[rayv1.LabelBusy] != "true" {
				err = fmt.Errorf("the busy Pod %s can be evicted", pod.Name)
			}
		})
	}
	return err
}

package controller

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	podIP     = "127.1.2.3" // The operator dials it, so it is a loopback address.
	finalizer = "test.raykeeper.io/slow-exit"
)

// fate is the status that a node or the scheduler gives a Pod.
type fate func(*corev1.Pod) corev1.PodStatus

// kubelet gives each new Pod a status. Pods are bound to no node, so a deleted one goes at once.
type kubelet struct {
	s     *scene
	mu    sync.Mutex
	fates map[string]fate
}

func startKubelet(s *scene) *kubelet {
	k := &kubelet{s: s, fates: map[string]fate{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(adminTyped.CoreV1().RESTClient(), "pods", s.namespace, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) { k.admit(pod.(*corev1.Pod)) }},
	})
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(s.Context()) })
	s.Cleanup(running.Wait)
	return k
}

func (k *kubelet) admit(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f := k.fates[pod.Labels[rayv1.LabelGroup]]
	if f == nil {
		f = ready
	}
	k.report(pod, f)
}

// hold gives the future Pods of a group another fate than to be ready.
func (k *kubelet) hold(group string, f fate) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fates[group] = f
}

// release makes the present and future Pods of a group ready.
func (k *kubelet) release(group string) {
	k.s.Helper()
	k.hold(group, ready)
	for _, pod := range k.s.pods(client.MatchingLabels{rayv1.LabelGroup: group}) {
		k.report(&pod, ready)
	}
}

// report sets the status of one Pod, unless it is gone.
func (k *kubelet) report(pod *corev1.Pod, f fate) {
	patch, err := json.Marshal([]edit{set("/status", f(pod))})
	if err == nil {
		err = k.s.client.Status().Patch(k.s.Context(), pod.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
	}
	if client.IgnoreNotFound(err) != nil && k.s.Context().Err() == nil {
		k.s.Errorf("setting the status of Pod %s: %v", pod.Name, err)
	}
}

// linger keeps a Pod from going when it is deleted, until the returned function is called. Only on a
// node does a Pod get its grace period, and past that it would be abandoned.
func (k *kubelet) linger(pod corev1.Pod) (letGo func()) {
	k.s.Helper()
	k.s.must(k.s.client.SubResource("binding").Create(k.s.Context(), &pod, &corev1.Binding{Target: corev1.ObjectReference{Name: "slow"}}))
	// The API server takes the grace period from its cache, which may still hold the Pod without a node.
	k.s.eventually(func() error {
		cached := &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: "0"}}
		err := k.s.client.Get(k.s.Context(), client.ObjectKeyFromObject(&pod), &pod, cached)
		return cmp.Or(err, differ("the Pod's node", pod.Spec.NodeName, "slow"))
	})
	return func() { k.s.must(k.s.client.Delete(k.s.Context(), &pod, client.GracePeriodSeconds(0))) }
}

func (s *scene) waitTerminating(pod corev1.Pod) {
	s.Helper()
	s.eventually(func() error {
		if s.object("v1", "Pod", pod.Name).get().GetDeletionTimestamp() == nil {
			return fmt.Errorf("the Pod %s is not being deleted", pod.Name)
		}
		return nil
	})
}

func ready(pod *corev1.Pod) corev1.PodStatus {
	status := unready(pod)
	status.Conditions[1] = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	for i := range status.ContainerStatuses {
		status.ContainerStatuses[i].Ready = true
	}
	return status
}

// unready is a Pod that runs and fails its readiness probe.
func unready(pod *corev1.Pod) corev1.PodStatus {
	status := corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: podIP, QOSClass: pod.Status.QOSClass,
		Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
			{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "ContainersNotReady"},
		},
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		})
	}
	return status
}

func unscheduled(reason, message string) fate {
	return func(pod *corev1.Pod) corev1.PodStatus {
		return corev1.PodStatus{Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message},
		}}
	}
}

func waiting(reason, message string) fate {
	return func(pod *corev1.Pod) corev1.PodStatus {
		status := unready(pod)
		status.Phase = corev1.PodPending
		status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
		return status
	}
}

func crashLooping(code int32, reason string) fate {
	return func(pod *corev1.Pod) corev1.PodStatus {
		status := waiting("CrashLoopBackOff", "back-off 40s restarting failed container")(pod)
		status.Phase = corev1.PodRunning
		status.ContainerStatuses[0].RestartCount = 3
		status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}
		return status
	}
}

// exited is a Pod whose Ray container has ended.
func exited(phase corev1.PodPhase, code int32, reason string) fate {
	return func(pod *corev1.Pod) corev1.PodStatus {
		status := unready(pod)
		status.Phase = phase
		end := &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}
		status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: end}
		return status
	}
}

func evicted(pod *corev1.Pod) corev1.PodStatus {
	const message = "The node was low on resource: memory."
	return corev1.PodStatus{Phase: corev1.PodFailed, QOSClass: pod.Status.QOSClass, Reason: "Evicted", Message: message}
}

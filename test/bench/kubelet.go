package main

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// holdAnnotation keeps a Pod from being reported ready.
const holdAnnotation = "bench.raykeeper.io/hold"

var held = map[string]string{holdAnnotation: "true"}

// kubelet stands in for the nodes: it reports each new Pod as running and ready, and runs nothing.
type kubelet struct {
	core corev1client.CoreV1Interface
	// seen counts the Pods that anyone has created, and ready those reported ready.
	seen, ready, addresses atomic.Int64
	// onHead, if set, is called before a head is reported ready.
	onHead atomic.Pointer[func(pod *corev1.Pod, ip string)]
	// onWorker is the same for a worker.
	onWorker atomic.Pointer[func(pod *corev1.Pod)]
}

func startKubelet(ctx context.Context, core corev1client.CoreV1Interface, fail func(error)) *kubelet {
	k, queue := &kubelet{core: core}, workqueue.NewTyped[*corev1.Pod]()
	context.AfterFunc(ctx, queue.ShutDown)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		// Nothing reads a Pod again once it is ready, and 100,000 whole ones would fill the machine.
		Transform: func(object any) (any, error) {
			if pod := object.(*corev1.Pod); pod.Status.PodIP != "" {
				return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Annotations: held}}, nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
			k.seen.Add(1)
			if pod := object.(*corev1.Pod); pod.Annotations[holdAnnotation] == "" {
				queue.Add(pod.DeepCopy())
			}
		}},
	})
	go informer.RunWithContext(ctx)
	for range 8 {
		go func() {
			for pod, ended := queue.Get(); !ended; pod, ended = queue.Get() {
				if err := k.start(ctx, pod); err != nil && !apierrors.IsNotFound(err) {
					fail(fmt.Errorf("starting Pod %s: %w", pod.Name, err))
				}
				k.ready.Add(1)
				queue.Done(pod)
			}
		}()
	}
	return k
}

func (k *kubelet) start(ctx context.Context, pod *corev1.Pod) error {
	// The operator dials these, so they are loopback addresses.
	n := k.addresses.Add(1)
	ip := fmt.Sprintf("127.%d.%d.%d", 64+n/250/250, n/250%250, n%250+1)
	if onHead := k.onHead.Load(); onHead != nil && pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead {
		(*onHead)(pod, ip)
	}
	if onWorker := k.onWorker.Load(); onWorker != nil && pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeWorker {
		(*onWorker)(pod)
	}
	for pods := k.core.Pods(pod.Namespace); ; {
		pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, ip
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
			{Type: corev1.PodReady, Status: corev1.ConditionTrue},
		}
		for _, c := range pod.Spec.Containers {
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
				Name: c.Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
			})
		}
		_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		if !apierrors.IsConflict(err) {
			return err
		}
		pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
	}
}

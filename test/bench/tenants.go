package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

const (
	greedyGroups, greedyWorkers, greedyClusters = 200, 500, 3
	hungClusters                                = 60
	hungNamespace                               = "hung"
)

// greedy creates clusters that ask for 100,000 GPU workers each, under a quota of four GPUs.
func (r *run) greedy(ctx context.Context) error { return r.exceedQuota(ctx, "replicas", "") }

// greedyNative is greedy under the native autoscaler, which minReplicas keeps from scaling the groups down.
func (r *run) greedyNative(ctx context.Context) error {
	r.kubelet.onStart.Store(new(func(pod *corev1.Pod, ip string) error {
		if pod.Labels[rayv1.LabelNodeType] != rayv1.NodeTypeHead {
			return nil
		}
		gcs, err := raytest.Listen(net.JoinHostPort(ip, gcsPort))
		if err == nil {
			context.AfterFunc(ctx, gcs.Close)
			gcs.SetState(ray.State{Nodes: []ray.Node{{ID: raytest.ID(pod.Name), Pod: pod.Name, Status: ray.NodeRunning}}})
		}
		return err
	}))
	r.operator += " --default-autoscaler=native"
	return r.exceedQuota(ctx, "minReplicas", `"enableInTreeAutoscaling":true,`)
}

// exceedQuota takes the field that holds each group's size, and any further fields of the spec.
func (r *run) exceedQuota(ctx context.Context, sizeField, more string) error {
	const gpus = "requests.nvidia.com/gpu"
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gpus"}}
	quota.Spec.Hard = corev1.ResourceList{gpus: resource.MustParse("4")}
	if err := r.admin.Create(ctx, quota); err != nil {
		return err
	}
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{gpus: resource.MustParse("0")}}
	if err := r.admin.Status().Update(ctx, quota); err != nil {
		return err
	}
	if err := r.warmUp(ctx); err != nil {
		return err
	}

	const group = `{"groupName":"g%d",%q:%d,"template":{"spec":{"containers":[%s]}}}`
	const worker = `{"name":"ray","image":"rayproject/ray:2.54.0","resources":{"limits":{"nvidia.com/gpu":"1"}}}`
	var groups []string
	for i := range greedyGroups {
		groups = append(groups, fmt.Sprintf(group, i, sizeField, greedyWorkers, worker))
	}
	spec := fmt.Sprintf(`{%s"headGroupSpec":{"template":{"spec":{"containers":[%s]}}},"workerGroupSpecs":[%s]}`,
		more, fmt.Sprintf(container, ""), strings.Join(groups, ","))
	for i := range greedyClusters {
		name := fmt.Sprint("greedy-", i)
		if err := r.create(ctx, "rayclusters", manifest("RayCluster", name, spec)); err != nil {
			return err
		}
		refused := func() bool { return strings.Contains(fmt.Sprint(status(r.rayClusters, name)["reason"]), "quota") }
		if err := r.until(ctx, "the refusal of "+name, refused); err != nil {
			return err
		}
	}
	if err := r.idle(ctx); err != nil {
		return err
	}
	return r.recordAndStop(greedyClusters + 4)
}

// hung creates a cluster while those of another namespace wait for a webhook that never answers.
func (r *run) hung(ctx context.Context) error {
	calls, err := r.hangWebhook(ctx)
	if err != nil {
		return err
	}
	if err := r.warmUp(ctx); err != nil {
		return err
	}
	err = parallel(hungClusters, func(i int) error {
		var cluster unstructured.Unstructured
		text := manifest("RayCluster", fmt.Sprint("hung-", i), fmt.Sprintf(clusterSpec, "", 1, ""))
		if err := cluster.UnmarshalJSON([]byte(text)); err != nil {
			return err
		}
		return client.NewNamespacedClient(r.admin, hungNamespace).Create(ctx, &cluster)
	})
	if err != nil {
		return err
	}
	if err := r.until(ctx, "calls to the webhook", func() bool { return calls.Load() > 0 }); err != nil {
		return err
	}
	// The neighbours come at several points of the webhook's timeout.
	const neighbours = 6
	for i := range neighbours {
		start := time.Now()
		if err := r.createAndWait(ctx, fmt.Sprint("neighbour-", i), 1); err != nil {
			return err
		}
		r.out["neighbour_s"] = max(r.out["neighbour_s"], time.Since(start).Seconds())
		time.Sleep(2 * time.Second)
	}
	return r.recordAndStop(2 * neighbours)
}

// hangWebhook puts a webhook in front of one namespace's Pods. It accepts connections and says nothing.
func (r *run) hangWebhook(ctx context.Context) (calls *atomic.Int64, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	calls = new(atomic.Int64)
	go func() {
		for call, err := listener.Accept(); err == nil; call, err = listener.Accept() {
			calls.Add(1)
			context.AfterFunc(ctx, func() { _ = call.Close() })
		}
	}()
	if err := r.admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: hungNamespace}}); err != nil {
		return nil, err
	}
	return calls, r.admin.Create(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: hungNamespace},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "hung.example.com", AdmissionReviewVersions: []string{"v1"},
			SideEffects:       new(admissionregistrationv1.SideEffectClassNone),
			ClientConfig:      admissionregistrationv1.WebhookClientConfig{URL: new("https://" + listener.Addr().String())},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: hungNamespace}},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	})
}

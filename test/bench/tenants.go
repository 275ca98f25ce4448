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

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

const (
	greedyGroups, greedyWorkers, greedyClusters = 200, 500, 3
	hungClusters                                = 60
	hungNamespace                               = "hung"
)

// greedy creates clusters that ask for 100,000 GPU workers each, under a quota of four GPUs.
func (r *run) greedy() { r.exceedQuota("replicas", "") }

// greedyNative is greedy under the native autoscaler, which minReplicas keeps from scaling the groups down.
func (r *run) greedyNative() {
	r.kubelet.onHead.Store(new(func(pod *corev1.Pod, ip string) {
		r.playGCS(ip).SetState(ray.State{Nodes: []ray.Node{{ID: raytest.ID(pod.Name), Pod: pod.Name, Status: ray.NodeRunning}}})
	}))
	r.operator += " --default-autoscaler=native"
	r.exceedQuota("minReplicas", `"enableInTreeAutoscaling":true,`)
}

// exceedQuota takes the field that holds each group's size, and any further fields of the spec.
func (r *run) exceedQuota(sizeField, more string) {
	const gpus = "requests.nvidia.com/gpu"
	quota := &corev1.ResourceQuota{ObjectMeta: named("gpus")}
	quota.Spec.Hard = corev1.ResourceList{gpus: resource.MustParse("4")}
	r.create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{gpus: resource.MustParse("0")}}
	r.must(r.admin.Status().Update(r.ctx, quota))
	r.warmUp()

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
		r.createRay("RayCluster", namespace, name, spec)
		refused := func() bool { return strings.Contains(fmt.Sprint(status(r.rayClusters, name)["reason"]), "quota") }
		r.until("the refusal of "+name, refused)
	}
	r.idle()
	r.recordAndStop(greedyClusters + 4)
}

// hung creates a cluster while those of another namespace wait for a webhook that never answers.
func (r *run) hung() {
	calls := r.hangWebhook()
	r.warmUp()
	r.parallel(hungClusters, func(i int) { r.createRay("RayCluster", hungNamespace, fmt.Sprint("hung-", i), clusterSpec(1, "")) })
	r.until("calls to the webhook", func() bool { return calls.Load() > 0 })
	// The neighbours come at several points of the webhook's timeout.
	const neighbours = 6
	for i := range neighbours {
		start := time.Now()
		r.createAndWait(fmt.Sprint("neighbour-", i))
		r.out["neighbour_s"] = max(r.out["neighbour_s"], time.Since(start).Seconds())
		time.Sleep(2 * time.Second)
	}
	r.recordAndStop(2 * neighbours)
}

// hangWebhook puts a webhook in front of one namespace's Pods. It accepts connections and says nothing.
func (r *run) hangWebhook() (calls *atomic.Int64) {
	listener, err := new(net.ListenConfig).Listen(r.ctx, "tcp", "127.0.0.1:0")
	r.must(err)
	context.AfterFunc(r.ctx, func() { _ = listener.Close() })
	calls = new(atomic.Int64)
	go func() {
		for call, err := listener.Accept(); err == nil; call, err = listener.Accept() {
			calls.Add(1)
			context.AfterFunc(r.ctx, func() { _ = call.Close() })
		}
	}()
	r.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: hungNamespace}})
	r.create(&admissionregistrationv1.ValidatingWebhookConfiguration{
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
	return calls
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	container = `{"name":"ray","image":"rayproject/ray:2.54.0","resources":{"limits":{"cpu":"1","memory":"2Gi"}}%s}`
	// clusterSpec takes more fields of the head's container, the workers' number, and more fields of theirs.
	clusterSpec = `{"rayVersion":"2.54.0",
"headGroupSpec":{"rayStartParams":{},"template":{"spec":{"containers":[` + container + `]}}},
"workerGroupSpecs":[{"groupName":"cpu","replicas":%d,"minReplicas":0,"maxReplicas":100000,"rayStartParams":{},
"template":{"spec":{"containers":[` + container + `]}}}]}`
)

func manifest(kind, name, spec string) string {
	return fmt.Sprintf(`{"apiVersion":"ray.io/v1","kind":%q,"metadata":{"name":%q},"spec":%s}`, kind, name, spec)
}

// fleet creates many small clusters at once, then leaves them alone.
func (r *run) fleet(ctx context.Context) error {
	if err := r.warmUp(ctx); err != nil {
		return err
	}
	start := time.Now()
	name := func(i int) string { return fmt.Sprint("fleet-", i) }
	if err := parallel(r.clusters, func(i int) error { return r.createCluster(ctx, name(i), r.workers) }); err != nil {
		return err
	}
	for i := range r.clusters {
		if err := r.waitReady(ctx, name(i), r.workers); err != nil {
			return err
		}
	}
	r.out["ready_s"] = time.Since(start).Seconds()
	if err := errors.Join(r.idle(ctx), r.recordAndStop(r.clusters*(r.workers+1))); err != nil {
		return err
	}
	if err := r.restart(ctx); err != nil {
		return err
	}
	return r.floor(ctx, r.clusters, r.workers)
}

// wide creates one large cluster and, while it grows, a small neighbour.
func (r *run) wide(ctx context.Context) error {
	if err := r.warmUp(ctx); err != nil {
		return err
	}
	start := time.Now()
	if err := r.createCluster(ctx, "wide", r.wideWorkers); err != nil {
		return err
	}
	if err := r.until(ctx, "the first Pods", func() bool { return r.kubelet.seen.Load() > int64(r.wideWorkers/20) }); err != nil {
		return err
	}
	neighbour := time.Now()
	if err := r.createAndWait(ctx, "neighbour", 1); err != nil {
		return err
	}
	r.out["neighbour_s"] = time.Since(neighbour).Seconds()
	if err := r.waitReady(ctx, "wide", r.wideWorkers); err != nil {
		return err
	}
	r.out["ready_s"] = time.Since(start).Seconds()
	if err := r.recordAndStop(2 + r.wideWorkers + 1); err != nil {
		return err
	}
	if err := r.restart(ctx); err != nil {
		return err
	}
	return r.floor(ctx, 1, r.wideWorkers)
}

// crowd starts the operator among other people's Pods, Services, Secrets and ServiceAccounts.
func (r *run) crowd(ctx context.Context) error {
	padding := strings.Repeat("x", 8<<10)
	err := parallel(r.others, func(i int) error {
		meta := metav1.ObjectMeta{Name: fmt.Sprint("other-", i), Annotations: map[string]string{holdAnnotation: "true", "note": padding}}
		pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}
		service := corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}
		var create metav1.CreateOptions
		var errs [4]error
		_, errs[0] = r.core.Pods(namespace).Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: pod}, create)
		_, errs[1] = r.core.Services(namespace).Create(ctx, &corev1.Service{ObjectMeta: meta, Spec: service}, create)
		_, errs[2] = r.core.Secrets(namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta}, create)
		_, errs[3] = r.core.ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, create)
		return errors.Join(errs[:]...)
	})
	if err != nil {
		return err
	}
	start := time.Now()
	if err := r.warmUp(ctx); err != nil {
		return err
	}
	r.out["ready_s"] = time.Since(start).Seconds()
	return r.recordAndStop(r.others)
}

func (r *run) createCluster(ctx context.Context, name string, workers int) error {
	return r.create(ctx, "rayclusters", manifest("RayCluster", name, fmt.Sprintf(clusterSpec, "", workers, "")))
}

func (r *run) createAndWait(ctx context.Context, name string, workers int) error {
	if err := r.createCluster(ctx, name, workers); err != nil {
		return err
	}
	return r.waitReady(ctx, name, workers)
}

func (r *run) waitReady(ctx context.Context, name string, workers int) error {
	return r.until(ctx, "RayCluster "+name, func() bool {
		s := status(r.rayClusters, name)
		return s["state"] == "ready" && s["readyWorkerReplicas"] == int64(workers)
	})
}

package main

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const container = `{"name":"ray","image":"rayproject/ray:2.54.0","resources":{"limits":{"cpu":"1","memory":"2Gi"}}%s}`

// clusterSpec takes the number of workers, and more fields for every container.
func clusterSpec(workers int, more string) string {
	return fmt.Sprintf(`{"rayVersion":"2.54.0",
"headGroupSpec":{"rayStartParams":{},"template":{"spec":{"containers":[%s]}}},
"workerGroupSpecs":[{"groupName":"cpu","replicas":%d,"minReplicas":0,"maxReplicas":100000,"rayStartParams":{},
"template":{"spec":{"containers":[%[1]s]}}}]}`, fmt.Sprintf(container, more), workers)
}

// fleet creates many small clusters at once, then leaves them alone.
func (r *run) fleet() {
	r.warmUp()
	r.timed("ready_s", func() {
		name := func(i int) string { return fmt.Sprint("fleet-", i) }
		r.parallel(r.clusters, func(i int) { r.createCluster(name(i), r.workers) })
		for i := range r.clusters {
			r.waitReady(name(i), r.workers)
		}
	})
	r.idle()
	r.recordAndStop(r.clusters * (r.workers + 1))
	r.restart()
	r.floor(r.clusters, r.workers)
}

// wide creates one large cluster and, while it grows, a small neighbour.
func (r *run) wide() {
	r.warmUp()
	r.timed("ready_s", func() {
		r.createCluster("wide", r.wideWorkers)
		r.until("the first Pods", func() bool { return r.kubelet.seen.Load() > int64(r.wideWorkers/20) })
		r.timed("neighbour_s", func() { r.createAndWait("neighbour") })
		r.waitReady("wide", r.wideWorkers)
	})
	r.recordAndStop(2 + r.wideWorkers + 1)
	r.restart()
	r.floor(1, r.wideWorkers)
}

// crowd starts the operator among other people's Pods, Services, Secrets and ServiceAccounts.
func (r *run) crowd() {
	padding := strings.Repeat("x", 8<<10)
	r.parallel(r.others, func(i int) {
		// Each object needs a map of its own, since the reply is decoded into it.
		meta := func() metav1.ObjectMeta {
			annotations := map[string]string{holdAnnotation: "true", "note": padding}
			return metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("other-", i), Annotations: annotations}
		}
		r.create(
			&corev1.Pod{ObjectMeta: meta(), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}},
			&corev1.Service{ObjectMeta: meta(), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}},
			&corev1.Secret{ObjectMeta: meta()},
			&corev1.ServiceAccount{ObjectMeta: meta()},
		)
	})
	r.timed("ready_s", r.warmUp)
	r.recordAndStop(r.others)
}

func (r *run) createCluster(name string, workers int) {
	r.createRay("RayCluster", namespace, name, clusterSpec(workers, ""))
}

// createAndWait returns once a new cluster with one worker is ready.
func (r *run) createAndWait(name string) {
	r.createCluster(name, 1)
	r.waitReady(name, 1)
}

func (r *run) waitReady(name string, workers int) {
	r.until("RayCluster "+name, func() bool {
		s := status(r.rayClusters, name)
		return s["state"] == "ready" && s["readyWorkerReplicas"] == int64(workers)
	})
}

// sizing adds clusters of ten Pods in steps. After each it starts a new operator, and records what that needs to take
// them all over, since that is when an operator needs the most.
func (r *run) sizing() {
	const workers = 9
	name := func(i int) string { return fmt.Sprint("sizing-", i) }
	r.warmUp()
	made := 0
	for _, percent := range []int{1, 10, 30, 100} {
		size := max(r.mostClusters*percent/100, made+1)
		figure := func(name string) string { return fmt.Sprintf("%05d_%s", size, name) }
		r.timed(figure("ready_s"), func() {
			r.parallel(size-made, func(i int) { r.createCluster(name(made+i), workers) })
			for ; made < size; made++ {
				r.waitReady(name(made), workers)
			}
		})
		r.out[figure("peak_mib")] = r.usage().peakMiB
		r.stopOperator()
		r.timed(figure("restart_s"), func() { r.startOperator(fmt.Sprint("after-", size)) })
		// The new operator looks at every cluster once.
		spent := r.usageAfter(settle)
		for before := 0.0; spent.cpuSeconds-before > settle.Seconds()/20; spent = r.usageAfter(settle) {
			before = spent.cpuSeconds
		}
		r.out[figure("restart_cpu_s")], r.out[figure("restart_peak_mib")] = spent.cpuSeconds, spent.peakMiB
		r.timed(figure("another_s"), func() { r.createAndWait(fmt.Sprint("another-", size)) })
		r.idle()
		r.out[figure("idle_cpu_s")] = r.out["idle_cpu_s"]
	}
	// Each step has made two clusters of two Pods beside its own.
	r.recordAndStop(made*(workers+1) + 4*2*2)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	namespace = "default"
	// settle lets the last events and statuses go out before the operator counts as idle.
	settle = 5 * time.Second
)

type figures map[string]float64

// run is one scenario, on an etcd, a kube-apiserver and an operator of its own. No other part of Kubernetes runs.
type run struct {
	options
	// dir gets the logs and the operator's kubeconfig.
	dir string
	// ctx ends with the scenario. If that has failed, its cause is the error given to fail.
	ctx  context.Context
	fail context.CancelCauseFunc

	core        corev1client.CoreV1Interface
	dynamic     dynamic.Interface
	admin       client.Client
	kubelet     *kubelet
	process     *exec.Cmd
	rayClusters cache.Store
	out         figures
}

func measure(ctx context.Context, o options, name string) (_ figures, err error) {
	dir, err := os.MkdirTemp(o.logs, "bench-"+name+"-")
	if err != nil {
		return nil, err
	}
	if o.logs == "" {
		defer os.RemoveAll(dir)
	}
	r := &run{options: o, dir: dir, out: figures{}}
	if err := os.WriteFile(r.path("audit.json"), []byte(auditPolicy), 0o600); err != nil {
		return nil, err
	}
	plane := r.newPlane()
	config, err := plane.Start()
	if err != nil {
		return nil, fmt.Errorf("starting the API server: %w", err)
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	defer r.stopOperator()
	r.ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil) // First, since the API server waits for its watches.
	var scenario sync.WaitGroup
	scenario.Go(func() {
		r.connect(config)
		r.kubelet, r.rayClusters = startKubelet(r.ctx, r.core, r.fail), r.follow("rayclusters")
		scenarios[name](r)
	})
	scenario.Wait()
	return r.out, context.Cause(r.ctx)
}

// must ends the scenario and the calling goroutine at an error, as testing.T.Fatal does.
func (r *run) must(err error) {
	if err != nil {
		r.fail(err)
		runtime.Goexit()
	}
}

func (r *run) path(name string) string { return filepath.Join(r.dir, name) }

func (r *run) warmUp() { r.startOperator("first") }

// restart records the memory of an operator that finds all the objects there at its start.
func (r *run) restart() {
	r.startOperator("second")
	r.out["restart_peak_mib"] = r.usage().peakMiB
	r.stopOperator()
}

// startOperator returns once the operator has made a cluster of two Pods with this name.
func (r *run) startOperator(name string) {
	log, err := os.Create(r.path(name + "-operator.log"))
	r.must(err)
	defer log.Close()
	process := exec.Command("sh", "-c", "exec "+r.operator)
	process.Env = append(os.Environ(), "KUBECONFIG="+r.path("kubeconfig"))
	process.Stdout, process.Stderr = log, os.Stderr
	r.must(process.Start())
	r.process = process
	go func() {
		// The floor is timed after the operator has been killed.
		_ = process.Wait()
		if process.ProcessState.Exited() {
			r.fail(fmt.Errorf("the operator ended: %v", process.ProcessState))
		}
	}()
	r.createAndWait(name)
}

func (r *run) stopOperator() {
	if r.process != nil {
		_ = r.process.Process.Kill()
	}
}

// idle records what the operator spends when left alone.
func (r *run) idle() {
	before := r.usageAfter(settle)
	after := r.usageAfter(r.rest)
	r.out["idle_cpu_s"] = after.cpuSeconds - before.cpuSeconds
	r.out["idle_requests"] = after.requests() - before.requests()
}

func (r *run) usageAfter(pause time.Duration) usage {
	select {
	case <-time.After(pause):
	case <-r.ctx.Done():
		r.must(r.ctx.Err())
	}
	return r.usage()
}

// recordAndStop records what the operator has spent since its start, and stops it.
func (r *run) recordAndStop(wantedPods int) {
	u := r.usage()
	r.stopOperator()
	r.out["cpu_s"], r.out["peak_mib"], r.out["file_mib"] = u.cpuSeconds, u.peakMiB, u.fileMiB
	r.out["writes"], r.out["events"], r.out["reads"] = u.writes, u.events, u.reads
	r.out["conflicts"], r.out["denied"] = u.conflicts, u.denied
	r.out["surplus_pods"] = float64(r.kubelet.seen.Load() - int64(2+wantedPods)) // Two are the warm-up's.
}

// timed records the seconds that do takes.
func (r *run) timed(figure string, do func()) {
	start := time.Now()
	do()
	r.out[figure] = time.Since(start).Seconds()
}

func (r *run) create(objects ...client.Object) {
	for _, object := range objects {
		r.must(r.admin.Create(r.ctx, object))
	}
}

// createRay creates a ray.io object from the JSON of its spec.
func (r *run) createRay(kind, namespace, name, spec string) {
	const manifest = `{"apiVersion":"ray.io/v1","kind":%q,"metadata":{"namespace":%q,"name":%q},"spec":%s}`
	var object unstructured.Unstructured
	r.must(object.UnmarshalJSON(fmt.Appendf(nil, manifest, kind, namespace, name, spec)))
	r.create(&object)
}

// named returns the metadata of an object in the scenario's namespace.
func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// follow keeps the objects of a ray.io kind in a store, so that waiting for them costs no request.
func (r *run) follow(plural string) cache.Store {
	resource := rayv1.GroupVersion.WithResource(plural)
	informer := dynamicinformer.NewFilteredDynamicInformer(r.dynamic, resource, namespace, 0, nil, nil).Informer()
	go informer.RunWithContext(r.ctx)
	return informer.GetStore()
}

// status is nil until the object has one.
func status(store cache.Store, name string) map[string]any {
	object, found, _ := store.GetByKey(namespace + "/" + name)
	if !found {
		return nil
	}
	fields, _ := object.(*unstructured.Unstructured).Object["status"].(map[string]any)
	return fields
}

func (r *run) until(what string, done func() bool) {
	check := func(context.Context) (bool, error) { return done(), nil }
	if err := wait.PollUntilContextTimeout(r.ctx, 20*time.Millisecond, r.patience, true, check); err != nil {
		r.must(fmt.Errorf("waiting for %s: %w", what, err))
	}
}

// parallel calls do for 0 to n-1, 16 at a time, and starts no more after a failure.
func (r *run) parallel(n int, do func(int)) {
	workqueue.ParallelizeUntil(r.ctx, 16, n, do)
	r.must(r.ctx.Err())
}

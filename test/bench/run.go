package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	namespace = "default"
	// settle lets the last events and statuses go out before the operator counts as idle.
	settle = 5 * time.Second
)

type figures map[string]float64

// run is one scenario, on a plane and an operator of its own.
type run struct {
	options
	*plane
	kubelet *kubelet
	process *exec.Cmd
	// fail ends the scenario from another goroutine.
	fail        context.CancelCauseFunc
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
	r := &run{options: o, plane: newPlane(dir, o.chart), out: figures{}}
	if err := os.WriteFile(r.path("audit.json"), []byte(auditPolicy), 0o600); err != nil {
		return nil, err
	}
	config, err := r.env.Start()
	if err != nil {
		return nil, fmt.Errorf("starting the API server: %w", err)
	}
	defer func() { err = errors.Join(err, r.env.Stop()) }()
	defer r.stopOperator()
	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil) // First, since the API server waits for its watches.
	if err := r.connect(ctx, config, o.chart); err != nil {
		return nil, err
	}
	r.kubelet, r.rayClusters = startKubelet(ctx, r.core, r.fail), r.follow(ctx, "rayclusters")
	if err := scenarios[name](r, ctx); err != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	}
	return r.out, nil
}

func (r *run) warmUp(ctx context.Context) error { return r.startOperator(ctx, "first") }

// restart records the memory of an operator that finds all the objects there at its start.
func (r *run) restart(ctx context.Context) error {
	if err := r.startOperator(ctx, "second"); err != nil {
		return err
	}
	defer r.stopOperator()
	u, err := r.usage()
	r.out["restart_peak_mib"] = u.peakMiB
	return err
}

// startOperator returns once the operator has made a cluster of two Pods with this name.
func (r *run) startOperator(ctx context.Context, name string) error {
	log, err := os.Create(r.path(name + "-operator.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command("sh", "-c", "exec "+r.operator)
	process.Env = append(os.Environ(), "KUBECONFIG="+r.path("kubeconfig"))
	process.Stdout, process.Stderr = log, os.Stderr
	if err := process.Start(); err != nil {
		return err
	}
	r.process = process
	go func() {
		// The floor is timed after the operator has been killed.
		_ = process.Wait()
		if process.ProcessState.Exited() {
			r.fail(fmt.Errorf("the operator ended: %v", process.ProcessState))
		}
	}()
	return r.createAndWait(ctx, name, 1)
}

func (r *run) stopOperator() {
	if r.process != nil {
		_ = r.process.Process.Kill()
	}
}

// idle records what the operator spends when left alone.
func (r *run) idle(ctx context.Context) error {
	var spent [2]usage
	for i, pause := range []time.Duration{settle, r.rest} {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		var err error
		spent[i], err = r.usage()
		if err != nil {
			return err
		}
	}
	r.out["idle_cpu_s"] = spent[1].cpuSeconds - spent[0].cpuSeconds
	r.out["idle_requests"] = spent[1].requests() - spent[0].requests()
	return nil
}

// recordAndStop records what the operator has spent since its start, and stops it.
func (r *run) recordAndStop(wantedPods int) error {
	u, err := r.usage()
	r.stopOperator()
	r.out["cpu_s"], r.out["peak_mib"], r.out["file_mib"] = u.cpuSeconds, u.peakMiB, u.fileMiB
	r.out["writes"], r.out["events"], r.out["reads"] = u.writes, u.events, u.reads
	r.out["conflicts"], r.out["denied"] = u.conflicts, u.denied
	r.out["surplus_pods"] = float64(r.kubelet.seen.Load() - int64(2+wantedPods)) // Two are the warm-up's.
	return err
}

func (r *run) resource(plural string) dynamic.ResourceInterface {
	return r.dynamic.Resource(rayv1.GroupVersion.WithResource(plural)).Namespace(namespace)
}

func (r *run) create(ctx context.Context, plural, manifest string) error {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON([]byte(manifest)); err != nil {
		return err
	}
	_, err := r.resource(plural).Create(ctx, &object, metav1.CreateOptions{})
	return err
}

// follow keeps the objects of a ray.io kind in a store, so that waiting for them costs no request.
func (r *run) follow(ctx context.Context, plural string) cache.Store {
	objects := r.resource(plural)
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return objects.List(ctx, o) },
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) { return objects.Watch(ctx, o) },
		},
		ObjectType: &unstructured.Unstructured{}, Handler: cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(ctx)
	return store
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

func (r *run) until(ctx context.Context, what string, done func() bool) error {
	check := func(context.Context) (bool, error) { return done(), nil }
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, r.patience, true, check)
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// parallel calls do for 0 to n-1, 16 at a time, and starts no more after an error.
func parallel(n int, do func(int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(16)
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

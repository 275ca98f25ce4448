//go:build linux

package node

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/lab/internal/container"
	"github.com/raykeeper/raykeeper/lab/internal/probe"
)

// The kubelet's back-off for restarts.
const (
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
	backOffReset = 10 * time.Minute
)

// runner starts and restarts one container of a Pod.
type runner struct {
	pod   *pod
	name  string
	index int
	init  bool
	// started is closed when the container has first started and passed its startup probe.
	started     chan struct{}
	markStarted func()

	// The Pod's lock guards these.
	status corev1.ContainerStatus
	// process is nil unless the container runs.
	process   *container.Container
	oomKilled bool
}

func newRunner(p *pod, object *corev1.Pod, index int, spec corev1.Container) *runner {
	r := &runner{pod: p, name: spec.Name, index: index, init: index < len(object.Spec.InitContainers), started: make(chan struct{})}
	r.markStarted = sync.OnceFunc(func() { close(r.started) })
	waiting := &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	if len(object.Spec.InitContainers) > 0 {
		waiting.Reason = "PodInitializing"
	}
	r.status = corev1.ContainerStatus{
		Name: spec.Name, Image: spec.Image, Started: new(false), State: corev1.ContainerState{Waiting: waiting},
	}
	return r
}

// spec returns the newest spec, in which the image may have changed.
func (r *runner) spec() *corev1.Container {
	spec := &r.pod.object().Spec
	if r.init {
		return &spec.InitContainers[r.index]
	}
	return &spec.Containers[r.index-len(spec.InitContainers)]
}

// supervise runs the container until it is not to be restarted or ctx ends. It reports whether the last run succeeded.
func (r *runner) supervise(ctx context.Context) bool {
	var backOff time.Duration
	for {
		launch, ok := r.awaitLaunch(ctx)
		if !ok {
			return false
		}
		end := r.runOnce(ctx, launch)
		replaced := r.spec().Image != launch.reference
		if ctx.Err() != nil || !replaced && !restarts(r.pod.object().Spec.RestartPolicy, r.spec(), r.init, end.ExitCode) {
			return end.ExitCode == 0
		}
		if replaced || end.FinishedAt.Sub(end.StartedAt.Time) > backOffReset {
			backOff = 0
		}
		// A kubelet shows the end for about a second before it acts.
		if !probe.Sleep(ctx, time.Second) {
			return false
		}
		if backOff > 0 {
			object := r.pod.object()
			name := fmt.Sprintf("%s_%s(%s)", object.Name, object.Namespace, object.UID)
			r.wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", backOff, r.name, name))
			r.pod.warn("BackOff", "Back-off restarting failed container %s in pod %s", r.name, name)
			probe.Sleep(ctx, backOff-time.Second)
		}
		backOff = min(max(2*backOff, firstBackOff), maxBackOff)
	}
}

// startSidecar returns once the sidecar has started or the Pod is stopping. The result stops the sidecar and waits for it.
func (r *runner) startSidecar(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() { r.supervise(ctx) })
	select {
	case <-r.started:
	case <-r.pod.running.Done():
	}
	return func() {
		cancel()
		done.Wait()
	}
}

// awaitLaunch waits until the container's image and configuration are there.
func (r *runner) awaitLaunch(ctx context.Context) (launch, bool) {
	for last := ""; ctx.Err() == nil; probe.Sleep(ctx, 2*retryInterval) {
		l, reason, err := r.prepare(ctx)
		if err == nil || ctx.Err() != nil {
			return l, ctx.Err() == nil
		}
		message := err.Error()
		if message != last {
			r.pod.warn("Failed", "Error: %s", message)
		} else if reason == reasonPull {
			reason, message = "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: %s: %s", r.spec().Image, reasonPull, message)
		}
		last = err.Error()
		r.wait(reason, message)
	}
	return launch{}, false
}

func (r *runner) wait(reason, message string) {
	r.pod.update(func() {
		r.status.Image = r.spec().Image
		setState(&r.status, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
	})
}

// running returns the container's process, or nil.
func (r *runner) running() *container.Container {
	r.pod.mu.Lock()
	defer r.pod.mu.Unlock()
	return r.process
}

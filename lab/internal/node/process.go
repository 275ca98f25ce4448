//go:build linux

package node

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/lab/internal/container"
	"github.com/raykeeper/raykeeper/lab/internal/logs"
	"github.com/raykeeper/raykeeper/lab/internal/probe"
)

// minimumGrace is what the kubelet leaves between SIGTERM and SIGKILL, however long preStop took.
const minimumGrace = 2 * time.Second

// startFailure has containerd's words, behind which the cause comes late.
const startFailure = "failed to create containerd task: failed to create shim task: OCI runtime create failed: " +
	"runc create failed: unable to start container process: %v: unknown"

// runOnce runs the container from its start to its end.
func (r *runner) runOnce(ctx context.Context, l launch) *corev1.ContainerStateTerminated {
	p, count := r.pod, r.status.RestartCount
	if r.status.ContainerID != "" {
		count++
	}
	id := fmt.Sprintf("lab://%s/%s.%d", p.object().UID, r.name, count)
	end := &corev1.ContainerStateTerminated{StartedAt: now(), ContainerID: id}
	var process *container.Container
	file, err := os.Create(p.logFile(id))
	if err == nil {
		defer file.Close()
		process, err = container.Start(p.host.Set, l.spec, &logs.Writer{To: file})
	}
	begin := func() {
		r.process, r.oomKilled = process, false
		r.status.ContainerID, r.status.RestartCount = id, count
		r.status.Image, r.status.ImageID = l.reference, "lab://"+l.reference
		setState(&r.status, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: end.StartedAt}})
	}
	if err != nil {
		end.ExitCode, end.Reason, end.Message = 128, "StartError", fmt.Sprintf(startFailure, err)
		p.warn("Failed", "Error: %s", end.Message)
		p.update(func() { begin(); r.finish(end) })
		return end
	}
	defer context.AfterFunc(p.power, func() { process.Signal(syscall.SIGKILL) })()
	p.update(begin)
	wake(p.requested)
	p.inform("Started", "Started container %s", r.name)
	r.monitor(ctx, process, l.reference)
	end.ExitCode = int32(process.Wait())
	end.Message = r.terminationMessage(end)
	p.update(func() { r.finish(end) })
	return end
}

// finish needs the Pod's lock.
func (r *runner) finish(end *corev1.ContainerStateTerminated) {
	switch {
	case end.Reason != "":
	case end.ExitCode == 0:
		end.Reason = "Completed"
	case r.oomKilled:
		end.Reason = "OOMKilled"
	default:
		end.Reason = "Error"
	}
	end.FinishedAt = now()
	r.process = nil
	setState(&r.status, corev1.ContainerState{Terminated: end})
	r.status.Ready = r.init && !isSidecar(r.spec()) && end.ExitCode == 0
}

// monitor probes a container until it ends, and stops it if it is unhealthy, outdated or no longer wanted.
func (r *runner) monitor(ctx context.Context, process *container.Container, reference string) {
	target := probe.Target{Container: r.spec(), IP: r.pod.host.IP.String(), Dial: r.pod.node.machine.Dial}
	target.Exec = func(ctx context.Context, command []string, output io.Writer) (int, error) {
		return process.Exec(ctx, command, container.Streams{Out: output, Err: output})
	}
	alive, ended := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { process.Wait(); ended() })
	unhealthy := make(chan int64, 1)
	tasks.Go(func() { r.watchHealth(alive, target, unhealthy) })

	for {
		select {
		case <-alive.Done():
		case <-ctx.Done():
			r.terminate(r.pod.grace, alive, process, target)
		case seconds := <-unhealthy:
			grace, cancel := context.WithTimeout(r.pod.grace, time.Duration(seconds)*time.Second)
			r.terminate(grace, alive, process, target)
			cancel()
		case <-time.After(refreshInterval):
			if r.spec().Image != reference {
				trySend(unhealthy, r.pod.gracePeriod())
			}
			continue
		}
		return
	}
}

// watchHealth runs postStart and the probes. If the container must go, it sends the grace period to unhealthy.
func (r *runner) watchHealth(ctx context.Context, target probe.Target, unhealthy chan<- int64) {
	c, p, began := target.Container, r.pod, time.Now()
	if c.Lifecycle != nil && c.Lifecycle.PostStart != nil {
		if err := target.Hook(ctx, c.Lifecycle.PostStart); err != nil {
			p.warn("FailedPostStartHook", "PostStartHook failed: %v", err)
			trySend(unhealthy, p.gracePeriod())
			return
		}
	}
	watch := func(kind string, spec *corev1.Probe, verdict func(ok bool) bool) {
		target.Watch(ctx, spec, began, func(err error) { p.warn("Unhealthy", "%s probe failed: %v", kind, err) }, verdict)
	}
	// From the moment that a Pod stops, only its grace period ends a container.
	stopIfFailed := func(spec *corev1.Probe, ok bool) bool {
		if !ok && p.running.Err() == nil {
			trySend(unhealthy, ptr.Deref(spec.TerminationGracePeriodSeconds, p.gracePeriod()))
		}
		return ok
	}
	started := c.StartupProbe == nil
	if !started {
		watch("Startup", c.StartupProbe, func(ok bool) bool {
			started = stopIfFailed(c.StartupProbe, ok)
			return false
		})
	}
	if !started {
		return
	}
	p.update(func() {
		r.status.Started, r.status.Ready = new(true), c.ReadinessProbe == nil && (!r.init || isSidecar(c))
	})
	r.markStarted()
	var probes sync.WaitGroup
	if c.LivenessProbe != nil {
		probes.Go(func() {
			watch("Liveness", c.LivenessProbe, func(ok bool) bool { return stopIfFailed(c.LivenessProbe, ok) })
		})
	}
	if c.ReadinessProbe != nil {
		watch("Readiness", c.ReadinessProbe, func(ok bool) bool {
			p.update(func() { r.status.Ready = ok })
			return true
		})
	}
	probes.Wait()
}

// terminate runs preStop, sends SIGTERM, and kills the container when grace ends.
func (r *runner) terminate(grace, alive context.Context, process *container.Container, target probe.Target) {
	// A power cut kills without warning.
	if r.pod.power.Err() != nil {
		return
	}
	r.pod.inform("Killing", "Stopping container %s", r.name)
	grace, cancel := context.WithCancel(grace)
	defer cancel()
	defer context.AfterFunc(alive, cancel)()
	if hooks := target.Container.Lifecycle; hooks != nil && hooks.PreStop != nil && grace.Err() == nil {
		if err := target.Hook(grace, hooks.PreStop); err != nil {
			r.pod.warn("FailedPreStopHook", "PreStopHook failed: %v", err)
		}
	}
	process.Signal(syscall.SIGTERM)
	probe.Sleep(alive, minimumGrace)
	<-grace.Done()
	process.Signal(syscall.SIGKILL)
}

// terminationMessage keeps to the kubelet's limits: 4096 bytes of the file, or 80 lines and 2048 bytes of the log.
func (r *runner) terminationMessage(end *corev1.ContainerStateTerminated) string {
	text, _ := os.ReadFile(r.messageFile())
	limit := 4096
	if len(text) == 0 && end.ExitCode != 0 && r.spec().TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		var tail bytes.Buffer
		_ = logs.Copy(context.Background(), &tail, r.pod.logFile(end.ContainerID), logs.Options{TailLines: new(int64(80))})
		text, limit = tail.Bytes(), 2048
	}
	return strings.ToValidUTF8(string(text[max(0, len(text)-limit):]), "")
}

func (p *pod) logFile(containerID string) string {
	return filepath.Join(p.logs, filepath.Base(containerID)+".log")
}

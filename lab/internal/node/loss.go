//go:build linux

package node

import (
	"context"
	"errors"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Lost is the annotation that cuts a Node off from the API server and the network, for as long as it is there.
const Lost = "lab.raykeeper.io/lost"

// The values of [Lost].
const (
	// PowerOff kills the node's processes.
	PowerOff = "power-off"
	// Partition leaves them running.
	Partition = "partition"
)

func isLost(object *corev1.Node) bool { return object.Annotations[Lost] != "" }

// applyLoss disconnects, switches off or restores the node, as the annotation [Lost] of its new Node says.
func (n *node) applyLoss(ctx context.Context, object *corev1.Node) error {
	returned := isLost(n.object()) && !isLost(object)
	n.latest.Store(object)
	switch {
	case object.Annotations[Lost] == PowerOff:
		return n.switchOff()
	case isLost(object):
		return n.machine.Unplug()
	case returned && n.power.Err() != nil:
		return errors.Join(n.machine.Plug(), n.switchOn(ctx))
	case returned:
		// The Pods have held back their reports.
		for _, p := range n.pods {
			wake(p.changed)
			wake(p.requested)
		}
		return n.machine.Plug()
	}
	return nil
}

// switchOff disconnects the network first, so that no peer sees a connection close.
func (n *node) switchOff() error {
	err := n.machine.Unplug()
	n.cutPower()
	n.podTasks.Wait()
	return err
}

// switchOn forgets all Pods, and the files of those that were deleted meanwhile. The others start from their status.
func (n *node) switchOn(ctx context.Context) error {
	n.power, n.cutPower = context.WithCancel(ctx)
	n.mu.Lock()
	before := n.pods
	n.pods = nil
	n.mu.Unlock()
	n.syncPods()
	var errs []error
	for uid, p := range before {
		if n.pods[uid] == nil {
			errs = append(errs, os.RemoveAll(p.dir))
		}
	}
	return errors.Join(errs...)
}

// resume takes up a Pod that was on the node before a power cut. Like a kubelet, it starts the Pod anew from its
// first init container, unless a container has run that must never restart.
func (p *pod) resume(object *corev1.Pod) {
	p.facts.startTime = *object.Status.StartTime
	p.facts.initialized = isTrue(object, corev1.PodInitialized)
	for _, stored := range slices.Concat(object.Status.InitContainerStatuses, object.Status.ContainerStatuses) {
		if r := p.runner(stored.Name); r != nil {
			r.status = afterPowerCut(stored)
		}
		if stored.ContainerID != "" && object.Spec.RestartPolicy == corev1.RestartPolicyNever {
			p.endRunning()
		}
	}
}

// afterPowerCut ends a container that was running, with the exit code and the reason that containerd gives it.
func afterPowerCut(stored corev1.ContainerStatus) corev1.ContainerStatus {
	status := *stored.DeepCopy()
	status.Started = new(false)
	if running := status.State.Running; running != nil {
		setState(&status, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: 255, Reason: "Unknown", ContainerID: status.ContainerID,
			StartedAt: running.StartedAt, FinishedAt: now(),
		}})
	}
	return status
}

// completed reports whether the container had ended for good before a power cut.
func (r *runner) completed() bool {
	end := r.status.State.Terminated
	return end != nil && !restarts(r.pod.object().Spec.RestartPolicy, r.spec(), r.init, end.ExitCode)
}

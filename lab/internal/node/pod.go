//go:build linux

package node

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/raykeeper/raykeeper/lab/internal/network"
	"github.com/raykeeper/raykeeper/lab/internal/volume"
)

// pod is a Pod on the node. One goroutine runs its containers, one serves requests, and one reports.
type pod struct {
	node      *node
	api       typedcorev1.PodInterface
	dir, logs string
	volumes   *volume.Set
	// runners has the init containers first.
	runners []*runner
	latest  atomic.Pointer[corev1.Pod]

	// power ends when the node is switched off, and all the other contexts with it.
	power context.Context
	// running ends when the containers should stop, grace when their time for that is up,
	// and exists when the Pod has left the API.
	running, grace, exists         context.Context
	endRunning, endGrace, markGone context.CancelFunc
	changed, requested             chan struct{}

	// mu guards these fields, and those of the runners.
	mu    sync.Mutex
	host  *network.Host
	facts facts
}

func newPod(n *node, object *corev1.Pod) *pod {
	dir := filepath.Join(n.dir, string(object.UID))
	p := &pod{
		node: n, api: n.Client.CoreV1().Pods(object.Namespace), dir: dir,
		logs:    filepath.Join(n.Logs, object.Namespace+"_"+network.Hostname(object)+"_"+string(object.UID)),
		volumes: volume.NewSet(filepath.Join(dir, "volumes"), n.Client, object),
		changed: make(chan struct{}, 1), requested: make(chan struct{}, 1),
		facts: facts{startTime: now(), hostIP: n.machine.IP.String()},
		power: n.power,
	}
	p.running, p.endRunning = context.WithCancel(p.power)
	p.grace, p.endGrace = context.WithCancel(p.power)
	p.exists, p.markGone = context.WithCancel(p.power)
	for i, spec := range slices.Concat(object.Spec.InitContainers, object.Spec.Containers) {
		p.runners = append(p.runners, newRunner(p, object, i, spec))
	}
	if object.Status.StartTime != nil {
		p.resume(object)
	}
	return p
}

// object returns the newest copy of the Pod, which must not be changed.
func (p *pod) object() *corev1.Pod { return p.latest.Load() }

func (p *pod) observe(object *corev1.Pod) {
	p.latest.Store(object)
	switch {
	case object.DeletionGracePeriodSeconds != nil:
		p.stop(*object.DeletionGracePeriodSeconds)
	case terminal(object.Status.Phase):
		p.stop(p.gracePeriod())
	}
	wake(p.changed)
	wake(p.requested)
}

func (p *pod) gracePeriod() int64 { return *p.object().Spec.TerminationGracePeriodSeconds }

// stop ends the containers within so many seconds. A later call can shorten the time, but not extend it.
func (p *pod) stop(seconds int64) {
	p.endRunning()
	time.AfterFunc(time.Duration(seconds)*time.Second, p.endGrace)
}

// update changes the state under the lock, and has it reported.
func (p *pod) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	wake(p.changed)
}

func wake(channel chan struct{}) { trySend(channel, struct{}{}) }

func trySend[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}

func (p *pod) warn(reason, format string, args ...any) {
	p.record(corev1.EventTypeWarning, reason, format, args...)
}

func (p *pod) inform(reason, format string, args ...any) {
	p.record(corev1.EventTypeNormal, reason, format, args...)
}

func (p *pod) record(kind, reason, format string, args ...any) {
	if !p.cutOff() {
		p.node.events.Eventf(p.object(), kind, reason, format, args...)
	}
}

// cutOff reports whether the Pod's node cannot reach the API server.
func (p *pod) cutOff() bool { return p.power.Err() != nil || isLost(p.node.object()) }

// manage returns once the Pod has left the API and nothing of it remains but its logs,
// or once the node is switched off and nothing remains but what is on its disk.
func (p *pod) manage(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() { p.run(ctx) })
	for p.exists.Err() == nil {
		var retry, deadline <-chan time.Time
		if err := p.report(ctx); err != nil {
			// A conflict or a missing Pod means that the watch is about to bring a change.
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				log.Printf("Pod %s: %v", p.object().Name, err)
			}
			retry = time.After(time.Second)
		}
		if seconds := p.object().Spec.ActiveDeadlineSeconds; seconds != nil && p.running.Err() == nil {
			deadline = time.After(time.Until(p.facts.startTime.Add(time.Duration(*seconds) * time.Second)))
		}
		select {
		case <-p.changed:
		case <-retry:
		case <-p.exists.Done():
		case <-deadline:
			p.inform(reasonDeadline, messageDeadline)
			p.update(func() { p.facts.deadlineExceeded = true })
			p.stop(p.gracePeriod())
		}
	}
	tasks.Wait()
	gone := []string{p.dir}
	if p.power.Err() != nil {
		gone = append(p.volumes.InMemory(p.object()), p.sharedMemory())
	}
	for _, dir := range gone {
		if err := os.RemoveAll(dir); err != nil {
			log.Printf("Pod %s: %v", p.object().Name, err)
		}
	}
}

func (p *pod) sharedMemory() string { return filepath.Join(p.dir, "shm") }

// report stores the status. Once a deleted Pod's last status is stored, it removes the Pod from the API.
func (p *pod) report(ctx context.Context) error {
	object := p.object()
	p.mu.Lock()
	facts := p.facts
	for _, r := range p.runners {
		facts.containers = append(facts.containers, *r.status.DeepCopy())
	}
	p.mu.Unlock()
	// This check follows the copy, so that nothing which happened after the loss is reported.
	if p.cutOff() {
		return nil
	}

	if status := podStatus(object, facts, now()); !equality.Semantic.DeepEqual(status, object.Status) {
		updated := object.DeepCopy()
		updated.Status = status
		if _, err := p.api.UpdateStatus(ctx, updated, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if grace := object.DeletionGracePeriodSeconds; !facts.finished || grace == nil || *grace == 0 {
		return nil
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(object.UID))}
	return p.api.Delete(ctx, object.Name, options)
}

// Package raywatch is how controllers call Ray's heads.
//
// A Pool keeps those calls out of reconciles. Each object gets a goroutine that polls, and wakes the object's
// controller when the answer changes, so a hung head delays nobody else.
//
// A Dialer opens the clients that such a goroutine uses, with the head's token and certificate, and through
// the API server's proxy if so configured.
package raywatch

import (
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// afterPanic is the pause of a task whose step has panicked.
	afterPanic = 30 * time.Second
	// beat is the grid on which long pauses end. Waking the process costs more than a step, so steps share that.
	beat = 100 * time.Millisecond
)

// Task polls on behalf of one object. Its methods are called from one goroutine.
type Task[In, Out any] interface {
	// Step takes the latest input, which it must not change. It returns its answer, and the pause
	// before the next step. A negative pause ends the task, and its answer stays.
	Step(ctx context.Context, in In) (Out, time.Duration)
	// Close is called after the last step.
	Close()
}

// Pool runs at most one task per object. It is a source of events, for one controller.
type Pool[In, Out any] struct {
	mu      sync.Mutex
	ctx     context.Context
	queue   workqueue.TypedInterface[reconcile.Request]
	running map[types.NamespacedName]*run[In, Out]
}

type run[In, Out any] struct {
	id       string
	cancel   context.CancelFunc
	done     chan struct{}
	in       In
	out      Out
	answered bool
}

// Start implements source.Source. All tasks end with ctx.
func (p *Pool[In, Out]) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ctx, p.queue, p.running = ctx, queue, map[types.NamespacedName]*run[In, Out]{}
	return nil
}

func (p *Pool[In, Out]) String() string { return "answers from Ray" }

// Watch gives the object's task a new input, and returns its latest answer without waiting. If the
// object has no task with this id, start makes one, which begins once any other has ended.
func (p *Pool[In, Out]) Watch(key types.NamespacedName, id string, in In, start func() Task[In, Out]) (out Out, answered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.running[key]
	if r == nil || r.id != id {
		logger := log.FromContext(p.ctx).WithValues("namespace", key.Namespace, "name", key.Name)
		ctx, cancel := context.WithCancel(log.IntoContext(p.ctx, logger))
		previous := r
		r = &run[In, Out]{id: id, cancel: cancel, done: make(chan struct{})}
		p.running[key] = r
		go p.loop(ctx, key, r, previous, start())
	}
	r.in = in
	return r.out, r.answered
}

// Latest returns the last answer of the object's task with this id, or nil if there is none.
func (p *Pool[In, Out]) Latest(key types.NamespacedName, id string) *Out {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.running[key]; r != nil && r.id == id && r.answered {
		return new(r.out)
	}
	return nil
}

// Stop ends the object's task, if it has one.
func (p *Pool[In, Out]) Stop(key types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.running[key]; r != nil {
		r.cancel()
		delete(p.running, key)
	}
}

func (p *Pool[In, Out]) loop(ctx context.Context, key types.NamespacedName, r, previous *run[In, Out], task Task[In, Out]) {
	defer close(r.done)
	defer task.Close()
	if previous != nil {
		previous.cancel()
		<-previous.done
	}
	for ctx.Err() == nil {
		pause := p.step(ctx, key, r, task)
		if pause < 0 {
			return
		}
		if pause >= 5*beat {
			pause = time.Until(time.Now().Add(pause).Truncate(beat))
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (p *Pool[In, Out]) step(ctx context.Context, key types.NamespacedName, r *run[In, Out], task Task[In, Out]) (pause time.Duration) {
	// A panic over one cluster's reply must not end the process that serves the others.
	defer func() {
		if cause := recover(); cause != nil {
			log.FromContext(ctx).Error(fmt.Errorf("%v", cause), "a watcher panicked", "stack", string(debug.Stack()))
			pause = afterPanic
		}
	}()
	p.mu.Lock()
	in := r.in
	p.mu.Unlock()
	out, pause := task.Step(ctx, in)
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() == nil && (!r.answered || !reflect.DeepEqual(out, r.out)) {
		r.out, r.answered = out, true
		p.queue.Add(reconcile.Request{NamespacedName: key})
	}
	return pause
}

package collect

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// period is the time from the start of one round over all Pods to the next. A round's two steps have deadlines,
	// so that with it a line is stored within 30 s.
	period = 10 * time.Second
	// afterJobPeriod is the same once a job has ended, since its cluster may then be deleted by hand.
	afterJobPeriod = 3 * time.Second
	// hurriedPeriod is the same for the Pods that are being deleted, whose logs may end at any moment.
	hurriedPeriod = time.Second
	// settle lets the watches of a cluster and of its Pods catch up with each other, and gathers changes into one round.
	settle = 200 * time.Millisecond
	// lingering is how long a session stays open for the Pods of a deleted cluster, which never go from a lost node.
	lingering = 5 * time.Minute
)

// recorder records the sessions of one RayCluster, one after another.
type recorder struct {
	*Collector
	mu    sync.Mutex
	inbox inbox
	wake  chan struct{}
	done  chan struct{}

	// session is nil while the cluster is suspended.
	session *session
	// goneSince is when the cluster was first seen to have been deleted.
	goneSince time.Time
	lastError string
}

// inbox is what has happened since the last round.
type inbox struct {
	cluster  *snapshot
	gone     bool
	pods     []*snapshot
	requests []*request
	jobEnded bool
}

// request is somebody's wait for a copy.
type request struct {
	// last means that the Pods are about to go. pods is empty for all of them.
	last      bool
	pods      []string
	reply     chan error
	abandoned <-chan struct{}
}

func (r *request) covers(pod string) bool { return len(r.pods) == 0 || slices.Contains(r.pods, pod) }

func (r *request) wanted() bool {
	select {
	case <-r.abandoned:
		return false
	default:
		return true
	}
}

func (r *recorder) deliver(change func(*inbox)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.inbox)
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *recorder) take() inbox {
	r.mu.Lock()
	defer r.mu.Unlock()
	in := r.inbox
	r.inbox.pods, r.inbox.requests, r.inbox.jobEnded = nil, nil, false
	return in
}

func (r *recorder) asked() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.inbox.requests) > 0
}

// run returns when the cluster has gone, and its last session is closed.
func (r *recorder) run(ctx context.Context) {
	defer func() { r.session.release() }()
	var waiting []*request
	var lastFull, nextFull time.Time
	for ctx.Err() == nil {
		began, in := time.Now(), r.take()
		in.requests = slices.DeleteFunc(append(waiting, in.requests...), func(asked *request) bool { return !asked.wanted() })
		if in.jobEnded {
			nextFull = lastFull.Add(afterJobPeriod)
		}
		full := !began.Before(nextFull) || (in.gone && r.goneSince.IsZero())
		if full {
			lastFull, nextFull = began, began.Add(period)
		}
		if in.gone || !in.cluster.archived {
			r.goneSince = cmp.Or(r.goneSince, began)
		}
		// A round needs a large stack, which this goroutine would keep while it rests. There is one for each cluster.
		var err error
		var round sync.WaitGroup
		round.Go(func() {
			err = r.round(ctx, in, full)
			r.report(ctx, err)
		})
		round.Wait()
		waiting = r.answer(ctx, in.requests, err)
		if !r.goneSince.IsZero() && (r.session == nil || began.Sub(r.goneSince) > 2*lingering) {
			return
		}
		due := nextFull
		if r.session != nil && r.session.hurries() {
			due = began.Add(hurriedPeriod)
		}
		if len(waiting) == 0 {
			r.rest(ctx, began, due)
		}
	}
}

// rest waits for the next round. A change brings it sooner, though not so soon that changes keep the recorder busy.
func (r *recorder) rest(ctx context.Context, began, due time.Time) {
	least := min(max(settle, time.Since(began)), hurriedPeriod)
	for changed := false; !r.asked(); changed = true {
		if soon := time.Now().Add(least); changed && soon.Before(due) {
			due = soon
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(time.Until(due), time.Millisecond)):
			return
		case <-r.wake:
		}
	}
}

// answer replies to the requests whose copy is done or has failed, and returns the others.
func (r *recorder) answer(ctx context.Context, requests []*request, failure error) (waiting []*request) {
	for _, asked := range requests {
		switch {
		case ctx.Err() != nil:
			asked.reply <- ErrNotRunning
		case failure != nil || r.session == nil || !asked.last:
			asked.reply <- failure
		case r.session.behind(asked):
			waiting = append(waiting, asked)
		default:
			asked.reply <- r.session.obstacle(asked)
		}
	}
	return waiting
}

// report logs a failure once, however many rounds it lasts.
func (r *recorder) report(ctx context.Context, err error) {
	if text := fmt.Sprint(err); text != r.lastError && ctx.Err() == nil {
		r.lastError = text
		if err != nil {
			log.FromContext(ctx).Error(err, "cannot record a cluster")
		}
	}
}

// round opens and closes sessions as the cluster changes, and has the open one copy.
func (r *recorder) round(ctx context.Context, in inbox, full bool) (err error) {
	defer survive(&err)
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	seen := r.observe(in)
	if r.session == nil {
		r.session, err = r.openSession(ctx, seen)
		if r.session == nil {
			return err
		}
		full = true
	}
	r.session.note(seen)
	if in.cluster.archived {
		r.session.copy(ctx, in.requests, full)
	}
	end := r.session.ending(seen, !r.goneSince.IsZero() && time.Since(r.goneSince) > lingering)
	if end == "" {
		return r.session.save(ctx, full || len(in.requests) > 0)
	}
	if err := r.session.close(ctx, seen, end); err != nil {
		return err
	}
	r.session = nil
	r.deliver(func(*inbox) {}) // The next session may be due.
	return nil
}

// survive turns a panic into an error, so that one cluster's replies cannot end the process that serves the others.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

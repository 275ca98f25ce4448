package console

import (
	"context"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// requestsPerUser bounds one user's open requests. An open page is one, and its log another.
	requestsPerUser = 128
	// costlyAtOnce bounds each kind of work that reads or decodes much.
	costlyAtOnce = 4
)

// load keeps the console's users from taking the memory that the server needs for the history.
type load struct {
	// examining is for the doctor, surveying for the use of many clusters, and checking for manifests.
	examining, surveying, checking *semaphore.Weighted

	mu       sync.Mutex
	requests map[string]int
}

func newLoad() *load {
	return &load{
		examining: semaphore.NewWeighted(costlyAtOnce), surveying: semaphore.NewWeighted(costlyAtOnce),
		checking: semaphore.NewWeighted(costlyAtOnce), requests: map[string]int{},
	}
}

// enter counts a request until leave, also one that it refuses.
func (l *load) enter(user string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.requests[user]++; l.requests[user] > requestsPerUser {
		return refuse(http.StatusTooManyRequests, "You have over %d requests open: close some of the console's windows.", requestsPerUser)
	}
	return nil
}

func (l *load) leave(user string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.requests[user]--; l.requests[user] == 0 {
		delete(l.requests, user)
	}
}

// inTurn is for a route that checks a manifest.
func inTurn(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if err := v.load.checking.Acquire(v.ctx(), 1); err != nil {
			return err
		}
		defer v.load.checking.Release(1)
		ctx, cancel := context.WithTimeout(v.ctx(), partTimeout)
		defer cancel()
		v.r = v.r.WithContext(ctx)
		return serve(v)
	}
}

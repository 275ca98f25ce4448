package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

const (
	callTimeout = 30 * time.Second
	// lastTries is how often the log of a job that has ended is asked for.
	lastTries = 3
)

// ErrLost is in the error for a job that Ray has forgotten.
var ErrLost = errors.New("Ray no longer knows it, so its head has restarted or the job was deleted") //nolint:staticcheck // Ray is a name.

// Follower streams the logs of jobs.
type Follower struct {
	// Patience bounds a time in which every call to Ray fails, and Interval is the pause between two tries.
	Patience, Interval time.Duration
	// Log gets the job's output, Say what has happened, and Waiting the present reason to wait, or "".
	Log          io.Writer
	Say, Waiting func(string)
}

// Over reports whether the job's RayJob says that there is no more to wait for.
type Over func(rayAnswers bool) bool

// stream is the state of one call of Follow.
type stream struct {
	*Follower
	jobs *ray.Jobs
	id   string
	over Over
	// offset is how much of the log has been written.
	offset int64
	// lastReply is when Ray last answered.
	lastReply time.Time
	// complete says that Ray itself ended the latest stream.
	complete bool
	// tries counts the streams that were opened after the job's end.
	tries  int
	warned bool
}

// Follow streams a job's log, across broken connections, and returns the job as Ray ended it. It returns nil and no
// error if over ends it first. After any error but ErrLost, the job may still be running.
func (f *Follower) Follow(ctx context.Context, jobs *ray.Jobs, id string, over Over) (*ray.Job, error) {
	s := &stream{Follower: f, jobs: jobs, id: id, over: over, lastReply: time.Now()}
	for {
		asking, cancel := context.WithTimeout(ctx, callTimeout)
		state, err := jobs.Get(asking, id)
		cancel()
		again := false
		switch {
		case err != nil:
		case state == nil:
			return nil, fmt.Errorf("job %s was lost: %w", id, ErrLost)
		case state.Status == string(rayv1.JobPending):
			s.lastReply = time.Now()
			f.Waiting("the job is pending: " + state.Message)
		case state.Status != string(rayv1.JobRunning) && (s.complete || s.tries == lastTries):
			if !s.complete {
				f.Say("The end of the log could not be read.")
			}
			return state, nil
		default:
			again, err = s.copy(ctx, state)
		}
		if again {
			continue
		}
		if retry, err := s.awaitRetry(ctx, state != nil, err); !retry {
			return nil, err
		}
	}
}

// copy copies the log until the stream ends, and reports whether to ask for the job's state again at once.
func (s *stream) copy(ctx context.Context, state *ray.Job) (again bool, err error) {
	if state.Status != string(rayv1.JobRunning) {
		s.tries++
	}
	s.Waiting("")
	before, wasComplete := s.offset, s.complete
	s.offset, err = s.jobs.FollowLog(ctx, s.id, s.offset, s.Log)
	s.lastReply = time.Now()
	// A second stream in a row that Ray ends with nothing new will not get any further.
	stuck := err == nil && wasComplete && s.offset <= before
	s.complete = err == nil && !stuck
	if stuck && !s.warned {
		s.warned = true
		s.Say("Ray ends the log although the job runs, as it may at output that is not UTF-8. The log command saves the whole file.")
	}
	return s.complete, err
}

// awaitRetry pauses before the next try, if there is to be one.
func (s *stream) awaitRetry(ctx context.Context, rayAnswers bool, lastError error) (retry bool, err error) {
	if ctx.Err() != nil {
		return false, wait.ErrInterrupted
	}
	// While Ray says that the job has ended, its log is worth another try.
	if (!rayAnswers || s.tries == 0) && s.over(rayAnswers) {
		if lastError != nil && !s.complete {
			s.Say("The cluster went away, so the end of the log may be missing.")
		}
		return false, nil
	}
	if lastError != nil {
		if time.Since(s.lastReply) >= s.Patience {
			return false, fmt.Errorf("job %s cannot be followed: Ray has not answered for %s: %w", s.id, s.Patience, lastError)
		}
		s.Waiting("reconnecting after: " + lastError.Error())
	}
	if !wait.Pause(ctx, s.Interval) {
		return false, wait.ErrInterrupted
	}
	return true, nil
}

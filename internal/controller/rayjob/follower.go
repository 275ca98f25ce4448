package rayjob

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/utils/clock"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// pollInterval brings a job's end into its status within a second.
	pollInterval = 900 * time.Millisecond
	// firstPollInterval is for a job that has just begun. The interval then grows with the job's age.
	firstPollInterval = 100 * time.Millisecond
	// awaitedPollInterval leaves the next job in a queue the rest of that second to reach Ray.
	awaitedPollInterval = 250 * time.Millisecond
	// firstRetry is short, since a head that has just become ready may fail one call.
	firstRetry = 100 * time.Millisecond
	// stopPolling is the pause that ends a raywatch.Task.
	stopPolling time.Duration = -1

	callTimeout = 5 * time.Second
	// slowCallTimeout is longer, since Ray answers a submission only once its job agent has started,
	// and sends a log whole.
	slowCallTimeout = 20 * time.Second

	tailBytes = 4096
	// tailMargin is read too, since the name that marks a secret may lie before the cut.
	tailMargin = 4096
)

// reply is what a follower has learned from the head so far.
type reply struct {
	// answered is set once the head has answered at all. session and job are its latest answer.
	answered bool
	session  string
	// since is when it first answered this query.
	since time.Time
	// job is nil when Ray does not know the id.
	job *ray.Job
	// everKnown is set once Ray has known the id.
	everKnown bool
	// rejection is Ray's reason for refusing the submission.
	rejection string
	tail      string
	// stopSent is set once Ray has accepted the request to stop the job.
	stopSent bool

	// failingSince and firstError are set while calls fail.
	failingSince time.Time
	firstError   string
	// denial is set while calls fail for want of a credential or a permission.
	denial *diagnose.Finding
}

func (r *reply) failing() bool { return r.firstError != "" }

// jobStatus is "" when Ray does not know the id.
func (r *reply) jobStatus() rayv1.JobStatus {
	if r.job == nil {
		return ""
	}
	return rayv1.JobStatus(r.job.Status)
}

// follower polls one job. Its input is the request to submit, or nil if it is not the one to submit.
type follower struct {
	query query
	head  *raywatch.Head
	jobs  *ray.Jobs
	clock clock.PassiveClock
	reply reply
}

// Close implements raywatch.Task.
func (f *follower) Close() { f.jobs.Close() }

// Step implements raywatch.Task.
func (f *follower) Step(ctx context.Context, submission []byte) (reply, time.Duration) {
	err := f.poll(ctx, submission)
	f.reply.denial = f.head.Explain(err)
	if err != nil && f.reply.failing() {
		return f.reply, pollInterval
	}
	if err != nil {
		f.reply.failingSince, f.reply.firstError = f.clock.Now(), err.Error()
		return f.reply, firstRetry
	}
	f.reply.failingSince, f.reply.firstError = time.Time{}, ""
	willNotCome := f.reply.rejection != "" || (f.query.finished && f.reply.job == nil)
	if willNotCome || terminal(f.reply.jobStatus()) {
		return f.reply, stopPolling
	}
	return f.reply, f.reply.pause(f.clock.Now(), f.query.awaited)
}

// pause is the time until the next poll of a job that goes on. An old job is not young to a new follower.
func (r *reply) pause(now time.Time, awaited bool) time.Duration {
	age := now.Sub(r.since)
	if r.job != nil && !r.job.Start.IsZero() {
		age = max(age, now.Sub(r.job.Start))
	}
	longest := pollInterval
	if awaited {
		longest = awaitedPollInterval
	}
	return min(max(age/20, firstPollInterval), longest)
}

func (f *follower) poll(ctx context.Context, submission []byte) error {
	if err := f.refresh(ctx); err != nil {
		return err
	}
	sameSession := f.reply.session == f.query.session
	if submission != nil && !f.reply.everKnown && sameSession {
		if err := f.submit(ctx, submission); err != nil {
			return err
		}
	}
	if f.reply.job == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, slowCallTimeout)
	defer cancel()
	if f.query.tail && f.reply.tail == "" && (f.query.interrupted || f.reply.jobStatus() == rayv1.JobFailed) {
		// A failure here must not hold up the result: Ray's message has the last lines too.
		tail, _ := f.jobs.LogTail(ctx, f.query.jobID, tailBytes+tailMargin)
		f.reply.tail = cmp.Or(tail, f.reply.job.Log)
	}
	if f.query.stop && !f.reply.stopSent && sameSession && !terminal(f.reply.jobStatus()) {
		if err := f.jobs.Stop(ctx, f.query.jobID); err != nil {
			return err
		}
		f.reply.stopSent = true
	}
	return nil
}

// refresh asks for the job and then for the session, which is thus fresh if a submission follows.
func (f *follower) refresh(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var job *ray.Job
	if f.query.jobID != "" {
		job, err = f.jobs.Get(ctx, f.query.jobID)
		if err != nil {
			return err
		}
	}
	if job == nil || !f.reply.answered || f.reply.failing() {
		session, err := f.jobs.Session(ctx)
		if err != nil {
			return err
		}
		f.reply.session = session
	}
	f.reply.answered, f.reply.since = true, cmp.Or(f.reply.since, f.clock.Now())
	f.reply.job = job
	f.reply.everKnown = f.reply.everKnown || job != nil
	return nil
}

// submit may repeat a request whose reply was lost: one session takes an id only once.
func (f *follower) submit(ctx context.Context, submission []byte) error {
	ctx, cancel := context.WithTimeout(ctx, slowCallTimeout)
	defer cancel()
	err := f.jobs.Submit(ctx, submission)
	if rejected, isRejection := errors.AsType[*ray.Rejected](err); isRejection {
		f.reply.rejection = cmp.Or(rejected.Message, "no reason given")
		return nil
	}
	if err != nil {
		return err
	}
	f.reply.everKnown = true
	f.reply.job = &ray.Job{Status: string(rayv1.JobPending)}
	return nil
}

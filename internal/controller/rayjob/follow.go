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
	pollInterval = 700 * time.Millisecond
	// firstRetry is short, since a head that has just become ready may fail one call.
	firstRetry  = 100 * time.Millisecond
	callTimeout = 5 * time.Second
	// Ray answers a submission only once its job agent has started, and sends a log whole.
	slowCallTimeout = 20 * time.Second
	tailBytes       = 4096
	// tailMargin is read too, since the name that marks a secret may lie before the cut.
	tailMargin = 4096
)

// question is what to ask a head. A change of any field starts a new follower, so an answer is
// never older than the facts that it is weighed against.
type question struct {
	address string
	// head tells one run of the head from the next.
	head  string
	jobID string
	// bound means that the attempt has its head, and session is then the one to submit to.
	bound   bool
	session string
	// submitterEnded and last have no meaning of their own, but that Ray be asked afresh. last is
	// set when the attempt is about to be given up.
	submitterEnded, last bool
	tail, stop           bool
	// final means that the RayJob has finished, so a job that Ray does not know will not come.
	final bool
}

// word is what the head has said.
type word struct {
	// heard is set once the head has answered at all. session and job are its latest answer.
	heard   bool
	session string
	// job is nil when Ray does not know the id.
	job *ray.Job
	// knew is set once Ray has known the id.
	knew     bool
	rejected string
	tail     string
	stopped  bool

	// silentSince and silence are set while calls fail: since when, and the first error.
	silentSince time.Time
	silence     string
	// denial is set while calls fail for want of a credential or a permission.
	denial *diagnose.Finding
}

// follower polls one job. Its input is the request to submit, if it is the one to submit it.
type follower struct {
	question
	access *raywatch.Head
	jobs   *ray.Jobs
	clock  clock.PassiveClock
	word   word
}

func (f *follower) Close() { f.jobs.Close() }

func (f *follower) Step(ctx context.Context, request []byte) (word, time.Duration) {
	err := f.poll(ctx, request)
	f.word.denial = f.access.Explain(err)
	if err != nil {
		if f.word.silence == "" {
			f.word.silentSince, f.word.silence = f.clock.Now(), err.Error()
			return f.word, firstRetry
		}
		return f.word, pollInterval
	}
	f.word.silentSince, f.word.silence = time.Time{}, ""
	if f.word.rejected != "" || (f.final && f.word.job == nil) || (f.word.job != nil && ended(rayv1.JobStatus(f.word.job.Status))) {
		return f.word, -1
	}
	return f.word, pollInterval
}

func (f *follower) poll(ctx context.Context, request []byte) error {
	if err := f.look(ctx); err != nil {
		return err
	}
	if request != nil && !f.word.knew && f.word.session == f.session {
		if err := f.submit(ctx, request); err != nil {
			return err
		}
	}
	job := f.word.job
	if job == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, slowCallTimeout)
	defer cancel()
	if f.tail && f.word.tail == "" && (f.last || job.Status == string(rayv1.JobFailed)) {
		// The result does not wait on the log: Ray's message holds the last lines too.
		tail, _ := f.jobs.LogTail(ctx, f.jobID, tailBytes+tailMargin)
		f.word.tail = cmp.Or(tail, job.Log)
	}
	if f.stop && !f.word.stopped && f.word.session == f.session && !ended(rayv1.JobStatus(job.Status)) {
		if err := f.jobs.Stop(ctx, f.jobID); err != nil {
			return err
		}
		f.word.stopped = true
	}
	return nil
}

// look asks for the session last, so that it is fresh when a submission follows.
func (f *follower) look(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var job *ray.Job
	if f.jobID != "" {
		job, err = f.jobs.Get(ctx, f.jobID)
		if err != nil {
			return err
		}
	}
	if job == nil || !f.word.heard || f.word.silence != "" {
		session, err := f.jobs.Session(ctx)
		if err != nil {
			return err
		}
		f.word.session = session
	}
	f.word.heard, f.word.job, f.word.knew = true, job, f.word.knew || job != nil
	return nil
}

// submit may repeat a request whose reply was lost: one session takes an id only once.
func (f *follower) submit(ctx context.Context, request []byte) error {
	ctx, cancel := context.WithTimeout(ctx, slowCallTimeout)
	defer cancel()
	err := f.jobs.Submit(ctx, request)
	if rejected := (*ray.Rejected)(nil); errors.As(err, &rejected) {
		f.word.rejected = cmp.Or(rejected.Message, "no reason given")
		return nil
	}
	if err == nil {
		f.word.knew, f.word.job = true, &ray.Job{Status: string(rayv1.JobPending)}
	}
	return err
}

func ended(status rayv1.JobStatus) bool {
	return status == rayv1.JobSucceeded || status == rayv1.JobFailed || status == rayv1.JobStopped
}

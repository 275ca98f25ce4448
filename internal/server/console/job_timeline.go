package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

// shownAttempts is the most earlier ones that a job's page has.
const shownAttempts = 20

// attemptsOf counts those that have begun. One that has failed counts until the next takes its place.
func attemptsOf(job *rayv1.RayJob) int {
	failed := int(ptr.Deref(job.Status.Failed, 0))
	stage := job.Status.JobDeploymentStatus
	if stage == rayv1.JobDeploymentFailed || stage == rayv1.JobDeploymentRetrying {
		return max(failed, 1)
	}
	return failed + 1
}

func timeOf(t *metav1.Time) time.Time { return ptr.Deref(t, metav1.Time{}).Time }

// attempt is the times of one: when it began to start, when it began to run in Ray, and when it ended. Any may be unknown.
type attempt struct {
	prefix          string
	began, ran, end time.Time
	failure         string
}

// phasesOf lays out a job's life. The status knows only the last attempt, so the times of the others come from the history.
func phasesOf(row *live.Row, job *rayv1.RayJob, details *record.Details) []pages.Phase {
	status, count := &job.Status, attemptsOf(job)
	started := timeOf(status.StartTime)
	if row.State == live.Suspended {
		return []pages.Phase{{Title: "Suspended", Tone: pages.Quiet}}
	}
	var phases []pages.Phase
	// waiting is since when the next attempt has been due.
	waiting := row.Created
	for number := max(1, count-shownAttempts); number < count; number++ {
		earlier := earlierAttempt(number, count, job, details)
		earlier.began, waiting = waiting, earlier.end
		phases = append(phases, earlier.phases()...)
	}
	if started.IsZero() && !row.Over() {
		return append(phases, pages.Phase{Title: "Queued", Tone: pages.Wary, Start: waiting})
	} else if count == 1 && !cmp.Or(started, row.End).IsZero() {
		phases = append(phases, pages.Phase{Title: "Queued", Tone: pages.Quiet, Start: waiting, End: cmp.Or(started, row.End)})
	}
	last := attempt{began: started, ran: timeOf(status.RayJobInfo.StartTime), end: cmp.Or(timeOf(status.RayJobInfo.EndTime), row.End)}
	if count > 1 {
		last.prefix = fmt.Sprintf("Attempt %d: ", count)
	}
	if !started.IsZero() {
		phases = append(phases, last.phases()...)
	}
	if row.Over() {
		if !started.IsZero() {
			phases[len(phases)-1].Tone = pages.ToneOf(row.State)
		}
		phases = append(phases, pages.Phase{Title: string(row.State), Tone: pages.ToneOf(row.State), Start: row.End, End: row.End})
	}
	return phases
}

func earlierAttempt(number, count int, job *rayv1.RayJob, details *record.Details) attempt {
	a := attempt{prefix: fmt.Sprintf("Attempt %d: ", number), failure: "It failed."}
	if failure := job.Status.LastFailure; failure != nil && number == int(ptr.Deref(job.Status.Failed, 0)) {
		a.failure = sentence(diagnose.Summary(failure.Message))
	}
	// A suspension adds an attempt to the history, and none to the count.
	if len(details.Attempts) < count-1 || len(details.Attempts) > count {
		return a
	}
	recorded := details.Attempts[number-1]
	if recorded.Failure != "" {
		a.failure = sentence(diagnose.Summary(recorded.Failure))
	}
	same := slices.DeleteFunc(slices.Clone(details.Jobs), func(j record.Job) bool { return j.Submission != recorded.Submission })
	if len(same) == 1 && same[0].Start > 0 && same[0].End > 0 {
		a.ran, a.end = time.UnixMilli(same[0].Start), time.UnixMilli(same[0].End)
	}
	return a
}

func (a attempt) phases() (phases []pages.Phase) {
	if a.failure != "" && a.end.IsZero() {
		return []pages.Phase{{Title: a.prefix + "Failed", Tone: pages.Bad, Note: a.failure}}
	}
	starting := pages.Phase{Title: a.prefix + "Starting", Tone: pages.Wary, Start: a.began, End: cmp.Or(a.ran, a.end)}
	if a.began.IsZero() {
		starting.End = time.Time{}
	}
	phases = append(phases, starting)
	if !a.ran.IsZero() {
		phases = append(phases, pages.Phase{Title: a.prefix + "Running", Tone: pages.Busy, Start: a.ran, End: a.end})
	}
	if a.failure != "" {
		phases[len(phases)-1].Tone, phases[len(phases)-1].Note = pages.Bad, a.failure
	}
	return phases
}

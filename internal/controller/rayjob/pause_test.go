package rayjob

import (
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestPollsSlowDownWithAge(t *testing.T) {
	at := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		followed, running time.Duration
		awaited           bool
		want              time.Duration
	}{
		"a new job":                     {0, 0, false, firstPollInterval},
		"after ten seconds":             {10 * time.Second, 10 * time.Second, false, 500 * time.Millisecond},
		"an old job, after a restart":   {0, time.Hour, false, pollInterval},
		"a head whose clock is ahead":   {time.Minute, -time.Hour, false, pollInterval},
		"an old job before others wait": {time.Hour, time.Hour, true, awaitedPollInterval},
	} {
		r := reply{since: at.Add(-tc.followed), job: &ray.Job{Start: at.Add(-tc.running)}}
		if got := r.pause(at, tc.awaited); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
	for ended, want := range map[time.Duration]time.Duration{0: firstEndingPoll, 8 * time.Second: time.Second, -time.Hour: lastEndingPoll} {
		status := &rayv1.RayJobStatus{JobStatus: rayv1.JobSucceeded}
		status.RayJobInfo.EndTime = stamp(at.Add(-ended))
		if got := endingPoll(status, at); got != want {
			t.Errorf("the submitter, %s after the job's end: got %s, want %s", ended, got, want)
		}
	}
}

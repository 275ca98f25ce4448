package reconcile

import (
	"testing"
	"time"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func TestRetriesBackOffUpToTheCap(t *testing.T) {
	var (
		retries     retries
		calls, told int
		now         = time.Unix(1, 0)
		delay       time.Duration
	)
	refuse := func() *diagnose.Finding { calls++; return &diagnose.Finding{Reason: "No"} }
	for range 100 {
		for range 3 {
			finding, isNew := retries.try("step", now, refuse)
			if finding == nil {
				t.Fatal("a held step lost its finding")
			}
			if isNew {
				told++
			}
		}
		next := retries.next()
		if next.Sub(now) < delay {
			t.Fatalf("the delay fell from %v to %v", delay, next.Sub(now))
		}
		delay, now = next.Sub(now), next
	}
	if calls != 100 || told != 1 || delay != slowestRetry {
		t.Errorf("%d calls, told %d times, last delay %v; want 100, 1, %v", calls, told, delay, slowestRetry)
	}
	if next := retries.next(); !next.IsZero() {
		t.Errorf("a step that nobody asks for is still due at %v", next)
	}
}

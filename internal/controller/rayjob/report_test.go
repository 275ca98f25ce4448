package rayjob

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func TestTracebackStaysOutOfTheTable(t *testing.T) {
	seen := observed(says("FAILED", 0), crashed)
	frames := strings.Repeat("  File \"setup.py\", line 1, in run\n    go()\n", 20)
	seen.reply.job.Message = "runtime_env setup failed\nTraceback (most recent call last):\n" + frames + "OSError: no such wheel\n"
	got := readyOf(nextStatus(seen, planOf(seen), nil, now))
	if !strings.Contains(got, "runtime_env setup failed: OSError: no such wheel") || strings.Contains(got, "File") {
		t.Errorf("Ready is %q", got)
	}
}

func TestRefusedStepShowsOnlyUntilRayHasTheJob(t *testing.T) {
	blocked := []diagnose.Finding{{Reason: rayv1.ReasonNameClash, Message: "cannot create Service a"}}
	for want, given := range map[string]edit{rayv1.ReasonNameClash: unknown, rayv1.ReasonJobRunning: all()} {
		seen := observed(given)
		if got := diagnose.ReadyReason(nextStatus(seen, planOf(seen), blocked, now).Conditions); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestInvalidEditIsAWarningThatIsWrittenOnce(t *testing.T) {
	seen := observed(invalid)
	seen.job.Status = *nextStatus(seen, planOf(seen), nil, now)
	if !meta.IsStatusConditionTrue(seen.job.Status.Conditions, rayv1.ConditionSpecWarning) {
		t.Errorf("no warning in %v", seen.job.Status.Conditions)
	}
	if diff := cmp.Diff(&seen.job.Status, nextStatus(seen, planOf(seen), nil, now.Add(time.Minute))); diff != "" {
		t.Errorf("a later pass changes the status:\n%s", diff)
	}
}

func TestEachChangeGetsOneEvent(t *testing.T) {
	for name, c := range map[string]struct {
		given edit
		want  *event
	}{
		"it runs":        {all(), nil},
		"it succeeds":    {all(says("SUCCEEDED", 0), done), &event{false, "Complete", "job id ended as SUCCEEDED"}},
		"it fails":       {all(says("FAILED", 0), done), &event{true, "AppFailed", "attempt 1 failed: Ray gives no reason"}},
		"it is invalid":  {all(inState(""), invalid), &event{true, "InvalidRayJobSpec", "a bad field."}},
		"it has a fault": {all(unknown, invalid), &event{true, "InvalidSpec", "a bad field."}},
	} {
		seen := observed(c.given)
		for _, want := range []*event{c.want, nil} {
			plan := planOf(seen)
			status := nextStatus(seen, plan, nil, now)
			if diff := cmp.Diff(want, eventFor(&seen.job.Status, status, plan.cause), cmp.AllowUnexported(event{})); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
			seen.job.Status = *status
		}
	}
}

package rayservice

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"

	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// meterRig is a meter with one Pod in each cluster.
type meterRig struct {
	meter
	time      *testingclock.FakePassiveClock
	stage     string
	nextTotal map[string]ray.Requests
	nextError error
}

func newMeterRig() *meterRig {
	r := &meterRig{time: testingclock.NewFakePassiveClock(start), stage: "first", nextTotal: map[string]ray.Requests{}}
	r.clock = r.time
	return r
}

func (r *meterRig) readAfter(pause time.Duration) reading {
	r.time.SetTime(r.time.Now().Add(pause))
	next := func(context.Context) (map[string]ray.Requests, error) { return maps.Clone(r.nextTotal), r.nextError }
	old := func(context.Context) (map[string]ray.Requests, error) {
		return map[string]ray.Requests{"a": {Total: 500}}, nil
	}
	in := meterInput{limit: 5, stage: r.stage, next: []meteredPod{{"new-head", next}}, old: []meteredPod{{"old-head", old}}}
	latest, _ := r.Step(context.Background(), in)
	return latest
}

func TestMeterCountsEachRequestOnceInItsOwnStage(t *testing.T) {
	r := newMeterRig()
	for _, step := range []struct {
		what   string
		stage  string
		totals map[string]ray.Requests
		want   canary.Counts
	}{
		{"requests from before the meter", "first", map[string]ray.Requests{"a": {Total: 70, Failed: 70}}, canary.Counts{}},
		{"new ones", "first", map[string]ray.Requests{"a": {Total: 100, Failed: 71}}, canary.Counts{Requests: 30, Failed: 1}},
		{"a proxy that is not shown", "first", nil, canary.Counts{Requests: 30, Failed: 1}},
		{"is shown again", "first", map[string]ray.Requests{"a": {Total: 100, Failed: 71}}, canary.Counts{Requests: 30, Failed: 1}},
		{"loses a series", "first", map[string]ray.Requests{"a": {Total: 29}}, canary.Counts{Requests: 30, Failed: 1}},
		{"and is replaced", "first", map[string]ray.Requests{"b": {Total: 5, Failed: 2}}, canary.Counts{Requests: 35, Failed: 3}},
		{"the next stage", "second", map[string]ray.Requests{"b": {Total: 5, Failed: 2}}, canary.Counts{}},
	} {
		r.stage, r.nextTotal = step.stage, step.totals
		if got := r.readAfter(recountInterval); got.next.Counts != step.want || got.old.Requests != 500 {
			t.Errorf("%s: got %+v, want %v", step.what, got, step.want)
		}
	}
}

func TestMeterHoldsBackNewCountsButNeverANewVerdict(t *testing.T) {
	r := newMeterRig()
	r.readAfter(0)
	r.nextTotal["a"] = ray.Requests{Total: 100}
	passed := r.readAfter(time.Second)
	r.nextTotal["a"] = ray.Requests{Total: 200}
	if got := r.readAfter(time.Second); got != passed || got.verdict != canary.Within {
		t.Errorf("got %+v after %+v", got, passed)
	}
	r.nextTotal["a"] = ray.Requests{Total: 300, Failed: 100}
	if got := r.readAfter(time.Second); got.verdict != canary.Exceeded || got.next.Requests != 300 {
		t.Errorf("got %+v", got)
	}
}

func TestMeterNamesAPodThatStaysUnread(t *testing.T) {
	r := newMeterRig()
	r.nextError = errors.New("refused")
	if got := r.readAfter(0); got.verdict != canary.Unmeasured || got.missing != "" {
		t.Errorf("at first, got %+v", got)
	}
	r.nextError = errors.New("refused in other words")
	if got := r.readAfter(missingAfter); got.missing != "Pod new-head: refused" {
		t.Errorf("later, got %+v", got)
	}
}

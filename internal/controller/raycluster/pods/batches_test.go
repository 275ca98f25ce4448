package pods

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWidestBatch(t *testing.T) {
	for fastest, want := range map[time.Duration]int{0: 4, 10 * time.Millisecond: 4, 40 * time.Millisecond: 10, time.Second: 16} {
		if got := widestBatch(fastest); got != want {
			t.Errorf("after %s: got %d, want %d", fastest, got, want)
		}
	}
}

func TestBatchesStopAtARefusal(t *testing.T) {
	for _, tc := range []struct {
		delay       time.Duration
		room, calls int32
	}{{0, 0, 1}, {0, 1, 3}, {0, 10, 11}, {time.Second, 10, 15}, {time.Second, 40, 47}, {0, 1000, 1000}} {
		synctest.Test(t, func(t *testing.T) {
			var calls atomic.Int32
			done, err := inBatches(slices.Values(make([]int, 1000)), func(int) error {
				time.Sleep(tc.delay)
				if calls.Add(1) > tc.room {
					return errors.New("refused")
				}
				return nil
			})
			if calls.Load() != tc.calls || len(done) != int(tc.room) || (err == nil) != (tc.room == 1000) {
				t.Errorf("%+v: %d calls, %d done, error %v", tc, calls.Load(), len(done), err)
			}
		})
	}
}

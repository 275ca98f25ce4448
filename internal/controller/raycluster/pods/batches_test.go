package pods

import (
	"testing"
	"time"
)

func TestWidestBatch(t *testing.T) {
	for fastest, want := range map[time.Duration]int{0: 4, 10 * time.Millisecond: 4, 40 * time.Millisecond: 10, time.Second: 16} {
		if got := widestBatch(fastest); got != want {
			t.Errorf("after %s: got %d, want %d", fastest, got, want)
		}
	}
}

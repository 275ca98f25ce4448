package raycluster

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The reply to a create and its watch events can come in any order.
func TestCensusInEveryOrder(t *testing.T) {
	for story, want := range map[string]string{
		"send":                             "owed",
		"send made":                        "exists",
		"send made seen":                   "exists",
		"send seen made":                   "exists",
		"send seen gone made":              "",
		"send made seen gone":              "",
		"send lost":                        "owed",
		"send lost seen":                   "exists",
		"send seen lost":                   "exists",
		"send lost seen gone":              "",
		"send lost send seen made":         "exists",
		"send made delete":                 "terminating",
		"send made delete seen":            "terminating",
		"send made seen delete gone":       "",
		"send made seen gone delete":       "",
		"send made seen-older gone-older":  "exists",
		"send seen-older gone-older made":  "exists",
		"send made seen delete seen-older": "exists",
	} {
		c := &census{clusters: map[types.NamespacedName]*roll{}}
		place, pod := testPod("a", "g", 0, unsent), testPod("a", "g", 0)
		older := testPod("a", "g", 0, func(pod *corev1.Pod) { pod.UID = "older" })
		c.owe(place)
		for step := range strings.FieldsSeq(story) {
			map[string]func(){
				"send":       func() { c.sending(place) },
				"made":       func() { c.sent(place, pod, false, noon) },
				"lost":       func() { c.sent(place, nil, true, noon) },
				"delete":     func() { c.deleted(pod) },
				"seen":       func() { c.watch(pod, true) },
				"gone":       func() { c.watch(pod, false) },
				"seen-older": func() { c.watch(older, true) },
				"gone-older": func() { c.watch(older, false) },
			}[step]()
		}
		var got string
		pods, _ := c.pods(clusterOf(pod), "c")
		for _, pod := range pods {
			switch {
			case owed(pod):
				got += "owed"
			case terminating(pod):
				got += "terminating"
			default:
				got += "exists"
			}
		}
		if got != want || (want == "" && len(c.clusters) > 0) {
			t.Errorf("after %q the Pod is %q with %d rolls kept, want %q", story, got, len(c.clusters), want)
		}
	}
}

func TestBatchesStopAtARefusal(t *testing.T) {
	for room, wantCalls := range map[int32]int32{0: 1, 1: 3, 10: 15, 1000: 1000} {
		var calls atomic.Int32
		done, err := inBatches(slices.Values(make([]int, 1000)), func(int) error {
			if calls.Add(1) > room {
				return errors.New("refused")
			}
			return nil
		})
		if calls.Load() != wantCalls || len(done) != int(room) || (err == nil) != (room == 1000) {
			t.Errorf("with room for %d: %d calls, %d done, error %v; want %d calls", room, calls.Load(), len(done), err, wantCalls)
		}
	}
}

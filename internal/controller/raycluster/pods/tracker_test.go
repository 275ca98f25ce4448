package pods

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
)

// The reply to a create and its watch events can come in any order.
func TestTrackerInEveryOrder(t *testing.T) {
	for story, want := range map[string]string{
		"send":                             "reserved",
		"send made":                        "exists",
		"send made seen":                   "exists",
		"send seen made":                   "exists",
		"send seen gone made":              "",
		"send made seen gone":              "",
		"send lost":                        "reserved",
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
		c := &Tracker{}
		reserved, pod := worker("a", 0, unsent), worker("a", 0)
		older := worker("a", 0, "metadata: {uid: older}")
		c.reserve(reserved)
		for step := range strings.FieldsSeq(story) {
			map[string]func(){
				"send":       func() { c.sending(reserved) },
				"made":       func() { c.created(reserved, pod) },
				"lost":       func() { c.failed(reserved, true) },
				"delete":     func() { c.deleted(pod) },
				"seen":       func() { c.Record(pod, true) },
				"gone":       func() { c.Record(pod, false) },
				"seen-older": func() { c.Record(older, true) },
				"gone-older": func() { c.Record(older, false) },
			}[step]()
		}
		var got string
		pods, _, _ := c.list(clusterOf(pod), "c")
		for _, pod := range pods {
			switch {
			case raypod.Reserved(pod):
				got += "reserved"
			case raypod.Terminating(pod):
				got += "terminating"
			default:
				got += "exists"
			}
		}
		if got != want || (want == "" && len(c.clusters) > 0) {
			t.Errorf("after %q the Pod is %q with %d clusters kept, want %q", story, got, len(c.clusters), want)
		}
	}
}

func TestRefusedGroupNamesOnlyOneBatch(t *testing.T) {
	tracker, template := &Tracker{}, worker("template", 0)
	for _, tc := range []struct{ hosts, most int }{{1, 20}, {4096, maxReserved + 4096}} {
		group := &rayv1.WorkerGroupSpec{GroupName: "g", NumOfHosts: int32(tc.hosts)}
		for range 20 {
			reservations := tracker.reserveWorkers(template, creation{group: group, newReplicas: make([]int, podsPerPass)})
			_, _ = inBatches(reservations, func(*corev1.Pod) error { return errors.ErrUnsupported })
		}
		if named := tracker.countReserved(clusterOf(template)); named == 0 || named > tc.most {
			t.Errorf("20 refused groups of %d hosts hold %d names, want at most %d", tc.hosts, named, tc.most)
		}
	}
}

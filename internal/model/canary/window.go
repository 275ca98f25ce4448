package canary

import (
	"time"
)

const (
	// windowSpan is short, so that a cluster which has done well for hours is soon found out when it begins to fail.
	windowSpan = 30 * time.Second
	// windowRequests is how many requests a window keeps at least, however old they are.
	windowRequests = 100
)

// Window holds a cluster's latest requests. Only newer requests push older ones out, so the window of a cluster
// that has lost its traffic still shows how it did.
type Window struct{ samples []sample }

type sample struct {
	at time.Time
	Counts
}

// Add takes in the requests since the last call. limit is the one that the window will be judged by.
func (w *Window) Add(at time.Time, added Counts, limit float64) {
	if added.Requests == 0 {
		return
	}
	w.samples = append(w.samples, sample{at, added})
	kept, least := w.Total().Requests, max(windowRequests, Needed(limit))
	for at.Sub(w.samples[0].at) > windowSpan && kept-w.samples[0].Requests >= least {
		kept -= w.samples[0].Requests
		w.samples = w.samples[1:]
	}
}

// Total returns the sum of the window's requests.
func (w *Window) Total() (total Counts) {
	for _, s := range w.samples {
		total = total.Plus(s.Counts)
	}
	return total
}

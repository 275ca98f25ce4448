package collect

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	// A record keeps its firstEvents, and the latest of the others.
	maxEvents     = 2000
	firstEvents   = 200
	maxEventText  = 1 << 10
	tooManyEvents = "Only the first 200 and the last 1,800 Kubernetes events are kept."
)

// addEvents adds or updates events, and reports whether it had to drop others for them.
func addEvents(r *record.Record, events []*snapshot, secrets *redact.Scrubber) (dropped bool) {
	if len(events) == 0 {
		return false
	}
	for _, packed := range events {
		event := decode[corev1.Event](packed)
		about := event.InvolvedObject
		added := record.Event{
			UID: event.UID, Time: diagnose.SeenAt(event).UTC(), Type: event.Type, Reason: event.Reason, Count: event.Count,
			Object:  record.Object{Kind: about.Kind, Name: about.Name, UID: about.UID},
			Message: diagnose.Clip(secrets.Text(event.Message), maxEventText),
		}
		if event.Series != nil {
			added.Count = event.Series.Count
		}
		r.Events = append(slices.DeleteFunc(r.Events, func(e record.Event) bool { return e.UID == event.UID }), added)
	}
	slices.SortStableFunc(r.Events, func(a, b record.Event) int { return a.Time.Compare(b.Time) })
	excess := len(r.Events) - maxEvents
	if excess > 0 {
		r.Events = slices.Delete(r.Events, firstEvents, firstEvents+excess)
	}
	return excess > 0
}

package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/a-h/templ"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

const (
	// readEvents is the most that are read of one object, and shownEvents the most that a page lists.
	readEvents, shownEvents = 2000, 200
	// unwatched is how often a page reads what no shared watch covers, such as Pods and events.
	unwatched = 5 * time.Second
)

// eventsOf returns those that are about an object of the page's namespace.
func (v *visit) eventsOf(ctx context.Context, o *object, about fields.Set) (events []record.Event, err error) {
	found, err := v.core.Events(o.Namespace).List(ctx, metav1.ListOptions{FieldSelector: about.String(), Limit: readEvents})
	if err != nil {
		return nil, err
	}
	for i := range found.Items {
		e := &found.Items[i]
		events = append(events, record.Event{
			Time: diagnose.SeenAt(e), Type: e.Type, Reason: e.Reason, Message: o.secrets.Text(e.Message), Count: e.Count,
			Object: record.Object{Kind: e.InvolvedObject.Kind, Name: e.InvolvedObject.Name},
		})
	}
	return events, nil
}

func ownEvents(o *object) fields.Set { return fields.Set{"involvedObject.uid": string(o.UID)} }

// showEvents has those of a job's or a service's clusters too, and the object's conditions.
func showEvents(v *visit, o *object) error {
	events := v.about(o, "events", unwatched, func(ctx context.Context, o *object) (templ.Component, error) {
		all, err := v.eventsOf(ctx, o, ownEvents(o))
		for _, name := range portforward.Clusters(o.typed) {
			if err == nil && o.cluster == nil {
				var more []record.Event
				more, err = v.eventsOf(ctx, o, fields.Set{"involvedObject.kind": live.KindCluster, "involvedObject.name": name})
				all = append(all, more...)
			}
		}
		return pages.Card("Events", eventTable(all, "There are none. Kubernetes keeps an event for an hour.").Show()), err
	})
	return v.showTab(o, "events", events, v.about(o, "conditions", time.Minute, showConditions))
}

func latestFirst(events []record.Event) []record.Event {
	slices.Reverse(events) // Those of one second are in the order of their making.
	slices.SortStableFunc(events, func(a, b record.Event) int { return b.Time.Compare(a.Time) })
	return events
}

func eventTable(events []record.Event, empty string) *pages.Table {
	table := pages.NewTable(empty, "When", "Reason", "About", "Message")
	for _, e := range latestFirst(events)[:min(len(events), shownEvents)] {
		tone := pages.Quiet
		if e.Type == corev1.EventTypeWarning {
			tone = pages.Wary
		}
		if e.Count > 1 {
			e.Message += fmt.Sprintf(" (%d times)", e.Count)
		}
		table.Add(pages.Ago(e.Time), pages.Badge(tone, e.Reason), pages.Text(e.Object.Kind+" "+e.Object.Name), pages.Message(e.Message))
	}
	return table
}

func showConditions(_ context.Context, o *object) (templ.Component, error) {
	table := pages.NewTable("No operator has reported on it.", "Condition", "Status", "Changed", "Reason", "Message")
	for _, c := range conditionsOf(o) {
		table.Add(pages.Text(c.Type), pages.Text(string(c.Status)), pages.Ago(c.LastTransitionTime.Time), pages.Text(c.Reason),
			pages.Message(c.Message))
	}
	return pages.Card("Conditions", table.Show()), nil
}

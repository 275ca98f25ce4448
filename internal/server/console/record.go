package console

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/a-h/templ"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// onRecord opens the record of the history that an address names.
func onRecord(serve func(*visit, *history.Past) error) func(*visit) error {
	return func(v *visit) error {
		if _, err := v.session.Name(v.ctx()); err != nil {
			return err
		}
		past, err := v.history.Latest(v.ctx(), record.Query{Namespace: v.namespace, ID: v.r.PathValue("id")})
		if err != nil {
			return err
		}
		defer past.Close()
		return serve(v, past)
	}
}

// showRecordTab shows parts below the record's header.
func (v *visit) showRecordTab(past *history.Past, tab string, body func(*live.Row, *record.Details) []part) error {
	details, err := past.Details(v.ctx())
	if err != nil {
		return err
	}
	row := live.RowOfRecord(&details.Summary)
	buttons := []pages.Button{{Label: "Ray dashboard", Way: pages.Leaves, Address: pages.AddressOf(row, "dashboard")}}
	if row.Kind == live.KindJob && v.may(v.ctx(), "create", row.Kind, row.Namespace, "") {
		buttons = append(buttons, pages.Button{Label: "Clone and edit", Address: pages.AddressOf(row, "clone")})
	}
	parts := append([]part{fixed(pages.Header(row, buttons, tabs, tab))}, body(row, details)...)
	return v.show(page{title: row.Name, section: pages.SectionOf(row.Kind).Path, parts: parts})
}

func showRecord(v *visit, past *history.Past) error {
	return v.showRecordTab(past, "", func(row *live.Row, details *record.Details) []part {
		report := doctor.Past(details, time.Now())
		report.Unchecked = nil
		why := pages.Diagnosis(report)
		if len(report.Findings) == 0 {
			why = pages.Stack(standing(row, false))
		}
		parts := []part{fixed(why)}
		if row.Kind == live.KindJob {
			job := jobOf(details)
			parts = append(parts, fixed(jobCard(row, job, entrypointOf(job), details)), v.logViewer(row, len(details.Attempts)))
		} else {
			parts = append(parts, fixed(sessionCards(row, details)))
		}
		for _, shortfall := range details.Shortfalls {
			parts = append(parts, fixed(pages.Notice(pages.Wary, "The record is not whole", shortfall)))
		}
		return parts
	})
}

func jobOf(details *record.Details) *rayv1.RayJob {
	var job rayv1.RayJob
	if len(details.Manifests) > 0 {
		_ = json.Unmarshal(details.Manifests[0], &job) // What does decode is enough.
	}
	return &job
}

func sessionCards(row *live.Row, details *record.Details) templ.Component {
	facts := pages.Facts(
		pages.Is("Ray", pages.Text(details.RayVersion)), pages.Is("Belongs to", ownerLink(row.Namespace, row.Owner)),
		pages.Is("Began", pages.Clock(row.Start)), pages.Is("Lasted", pages.Span(row.Start, row.End)),
	)
	pods := pages.NewTable("The session had no Pods.", "Pod", "Group", "Node", "Began", "Lasted", "End")
	for _, pod := range details.Pods[:min(len(details.Pods), shownPods)] {
		pods.Add(pages.Text(pod.Name), pages.Text(pod.Group), pages.Text(pod.Node), pages.Clock(pod.Start), pages.Span(pod.Start, pod.End),
			pages.Text(pod.State()))
	}
	return pages.Stack(pages.Card("", facts), pages.Card("Pods", pods.Show()))
}

func showRecordEvents(v *visit, past *history.Past) error {
	return v.showRecordTab(past, "events", func(_ *live.Row, details *record.Details) []part {
		return []part{fixed(pages.Card("Events", eventTable(details.AllEvents(), "The record has none.").Show()))}
	})
}

func showRecordYAML(v *visit, past *history.Past) error {
	return v.showRecordTab(past, "yaml", func(_ *live.Row, details *record.Details) (parts []part) {
		for _, manifest := range details.Manifests {
			text, _ := yaml.JSONToYAML(manifest) // It has just been decoded as JSON.
			parts = append(parts, fixed(pages.Card("", pages.Listing(string(text)))))
		}
		return append(parts, fixed(footnote("The history keeps no secret, and no value of a variable. They show as "+redact.Removed+".")))
	})
}

func cloneRecord(v *visit, past *history.Past) error {
	details, err := past.Details(v.ctx())
	if err != nil {
		return err
	} else if details.Kind != live.KindJob || len(details.Manifests) == 0 {
		return refuse(http.StatusNotFound, "This record has no manifest of a job.")
	}
	return v.openClone(jobOf(details), pages.History.Object(past.Namespace, past.ID), "From the history, which keeps no secrets.")
}

package console

import (
	"cmp"
	"context"
	"time"

	"github.com/a-h/templ"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/text/cron"
)

const shownTicks = 5

func (v *visit) scheduleParts(o *object) []part {
	runs := v.about(o, "runs", 0, v.pastRuns)
	runs.version = v.versionOf(live.KindJob)
	return []part{v.about(o, "facts", 0, scheduleFacts), runs}
}

func scheduleFacts(_ context.Context, o *object) (templ.Component, error) {
	spec := &o.schedule.Spec
	facts := pages.Facts(
		pages.Is("Schedule", pages.Code(spec.Schedule)),
		pages.Is("Time zone", pages.Text(ptr.Deref(spec.TimeZone, "the operator's"))),
		pages.Is("Entrypoint", pages.Code(o.secrets.Text(spec.JobTemplate.Entrypoint))),
		pages.Is("Cluster", clusterLink(o.Namespace, spec.JobTemplate.ClusterSelector[rayv1.LabelCluster])),
		pages.Is("Concurrency", pages.Text(o.schedule.Annotations[rayv1.AnnotationConcurrency])),
		pages.Is("Last run", pages.Ago(o.Start)),
		pages.Is("Created", pages.Ago(o.Created)),
	)
	table := pages.NewTable("Nothing is due while the schedule is suspended or invalid.", "Your time", "In the schedule's zone", "Due")
	for _, tick := range nextRuns(o.schedule, time.Now()) {
		table.Add(pages.Clock(tick), pages.Text(tick.Format("Mon Jan 2 15:04 MST")), pages.Ago(tick))
	}
	note := ""
	if spec.TimeZone == nil && len(table.Rows) > 0 {
		note = "These assume that the operator runs in UTC, as it does unless it is given TZ."
	}
	return pages.Stack(pages.Card("", facts), pages.Card("Next runs", table.Show(), footnote(note))), nil
}

func nextRuns(schedule *rayv1.RayCronJob, now time.Time) (ticks []time.Time) {
	zone, err := cron.Zone(cmp.Or(schedule.Spec.TimeZone, new("UTC")))
	if err != nil || schedule.Spec.Suspend {
		return nil
	}
	origin := cmp.Or(timeOf(schedule.Status.LastScheduleTime), schedule.CreationTimestamp.Time)
	parsed, err := cron.Parse(schedule.Spec.Schedule, zone, origin)
	for err == nil && len(ticks) < shownTicks {
		if now = parsed.Next(now); now.IsZero() {
			break
		}
		ticks = append(ticks, now)
	}
	return ticks
}

// runsOf returns a schedule's jobs, live and past, the latest first.
func (v *visit) runsOf(ctx context.Context, o *object) ([]*live.Row, error) {
	seen, err := v.see(ctx, live.KindJob, o.Namespace)
	if err != nil {
		return nil, err
	}
	return seen.where(func(row *live.Row) bool { return row.Owner.UID == o.UID }), nil
}

func (v *visit) pastRuns(ctx context.Context, o *object) (templ.Component, error) {
	rows, err := v.runsOf(ctx, o)
	shown, more := firstRows(rows)
	if more != nil {
		more = pages.Paragraph(pages.Link("All runs", pages.With(pages.Jobs.Path, "namespace", o.Namespace, "q", o.Name)))
	}
	table := tableOf(shown, "It has not run yet.", nameColumn, stateColumn, durationColumn, ageColumn, causeColumn)
	return pages.Card("Runs", table.Show(), more), err
}

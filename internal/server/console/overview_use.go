package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"golang.org/x/sync/errgroup"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/list"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/top"
)

const (
	// mostSurveyed is the most clusters whose heads one overview asks, each through a port-forward.
	mostSurveyed = 50
	// rayTimeout is how long a page waits for a head.
	rayTimeout = 5 * time.Second
)

// use shows what the command top does.
func (v *visit) use(ctx context.Context) (templ.Component, error) {
	seen, err := v.see(ctx, live.KindCluster, v.namespace)
	if err != nil {
		return nil, err
	}
	rows := seen.where(func(row *live.Row) bool { return row.State != live.Suspended })
	var report *top.Report
	var note string
	if len(rows) > mostSurveyed {
		note = fmt.Sprintf("Use is asked of at most %d clusters, so choose a namespace that has no more.", mostSurveyed)
	} else if report, err = v.survey(ctx, rows); err != nil {
		note = "Use is not known. " + problemOf(err).text
	}
	if note != "" {
		report = fromRows(rows)
		note += " Held is what the specs ask for, and only clusters with an idle timeout are known to be idle."
	} else if leftOut := report.Total.LeftOut; len(leftOut) > 0 {
		note = "Use leaves out " + diagnose.Some(leftOut) + ". " + firstUnknown(report)
	}
	return pages.Columns(resources(report, note), idleClusters(report)), nil
}

func firstUnknown(report *top.Report) string {
	for _, cluster := range report.Clusters {
		if len(cluster.Unknown) > 0 {
			return sentence(diagnose.Clip(cluster.Unknown[0], 200))
		}
	}
	return ""
}

func (v *visit) survey(ctx context.Context, rows []*live.Row) (*top.Report, error) {
	if err := v.load.surveying.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer v.load.surveying.Release(1)
	namespaces := map[string]bool{}
	for _, row := range rows {
		namespaces[row.Namespace] = true
	}
	reports := make([]*top.Report, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	for i, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		group.Go(func() (err error) {
			reports[i], err = top.Measure(ctx, list.Query{Reader: v.client, Namespace: namespace}, v.ray, rayTimeout)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var clusters []top.Cluster
	for _, report := range reports {
		clusters = append(clusters, report.Clusters...)
	}
	return top.Summarize(clusters), nil
}

// fromRows is a report for which nobody is asked.
func fromRows(rows []*live.Row) *top.Report {
	clusters := make([]top.Cluster, len(rows))
	for i, row := range rows {
		clusters[i] = top.Cluster{Namespace: row.Namespace, Name: row.Name, IdleSince: row.Start}
		clusters[i].Usage = top.Usage{Pods: 1 + int(row.Wanted), CPUs: top.Amount{Held: row.CPUs}, GPUs: top.Amount{Held: row.GPUs}}
	}
	slices.SortStableFunc(clusters, func(a, b top.Cluster) int { return strings.Compare(a.Namespace, b.Namespace) })
	return top.Summarize(clusters)
}

func resources(report *top.Report, note string) templ.Component {
	table := pages.NewTable("No cluster holds anything.", "Namespace", "Pods", "CPUs used and held", "GPUs used and held")
	totals := slices.Clone(report.Namespaces)
	slices.SortStableFunc(totals, func(a, b top.Total) int {
		return cmp.Or(cmp.Compare(b.GPUs.Held, a.GPUs.Held), cmp.Compare(b.CPUs.Held, a.CPUs.Held))
	})
	shown, more := firstRows(totals)
	for _, total := range shown {
		table.Add(pages.Link(total.Namespace, pages.With("./", "namespace", total.Namespace)), pages.Text(fmt.Sprint(total.Pods)),
			usage(total.CPUs), usage(total.GPUs))
	}
	return pages.Card("Resources", table.Show(), more, footnote(pendingNote(report.Clusters)), footnote(note))
}

// pendingNote keeps a reader from looking for GPUs that are only asked for.
func pendingNote(clusters []top.Cluster) string {
	var pods int
	var names []string
	for _, cluster := range clusters {
		if cluster.PendingPods > 0 {
			pods, names = pods+cluster.PendingPods, append(names, cluster.Name)
		}
	}
	if pods == 0 {
		return ""
	}
	return "Held includes the requests of " + diagnose.Count(pods, "pending Pod") + " of " + diagnose.Some(names) + "."
}

func footnote(text string) templ.Component {
	if text == "" {
		return nil
	}
	return pages.Paragraph(pages.Muted(text))
}

func usage(amount top.Amount) templ.Component {
	switch {
	case amount.Held == 0:
		return templ.NopComponent
	case amount.Used == nil:
		return pages.Text(pages.Amount(amount.Held) + " held")
	}
	return pages.Bar(pages.Busy, *amount.Used, amount.Held, pages.Amount(*amount.Used)+" of "+pages.Amount(amount.Held))
}

func idleClusters(report *top.Report) templ.Component {
	idle := slices.DeleteFunc(slices.Clone(report.Clusters), func(c top.Cluster) bool { return c.IdleSince.IsZero() })
	slices.SortStableFunc(idle, func(a, b top.Cluster) int { return a.IdleSince.Compare(b.IdleSince) })
	table := pages.NewTable("No cluster is known to be idle.", "Name", "Namespace", "Idle for", "CPUs", "GPUs")
	shown, more := firstRows(idle)
	for _, c := range shown {
		table.Add(clusterLink(c.Namespace, c.Name), pages.Text(c.Namespace), pages.Span(c.IdleSince, time.Time{}),
			pages.Text(pages.Amount(c.CPUs.Held)), pages.Text(pages.Amount(c.GPUs.Held)))
	}
	return pages.Card("Idle clusters", table.Show(), more)
}

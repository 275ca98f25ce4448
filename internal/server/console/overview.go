package console

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/a-h/templ"
	"k8s.io/apimachinery/pkg/types"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

const (
	// A failed job needs attention for recentFailure, and an object that has yet to start from slowStart on.
	recentFailure, slowStart = 24 * time.Hour, 10 * time.Minute
	// shownRows is the most that a card on a page lists.
	shownRows = 20
)

func showOverview(v *visit) error {
	about := "Ray in all namespaces that you can see"
	if v.namespace != "" {
		about = "Ray in namespace " + v.namespace
	}
	return v.show(page{title: "Overview", parts: []part{
		fixed(pages.Title("Overview", about, v.createButtons(pages.Section{})...)),
		{id: "summary", vital: true, version: v.versionOf(live.Kinds...), make: v.summary},
		{
			id: "use", first: pages.Card("Resources", pages.Loading("Asking the clusters what they use…")), make: v.use,
			version: v.versionOf(live.KindCluster), rest: 10 * time.Second, every: 30 * time.Second,
		},
	}})
}

// summary fails only if no kind can be seen.
func (v *visit) summary(ctx context.Context) (templ.Component, error) {
	var tiles []pages.Tile
	var troubled []*live.Row
	var failures []error
	now := time.Now()
	for _, section := range pages.Sections {
		tile := pages.Tile{Section: section, Address: pages.With(section.Path, "namespace", v.namespace)}
		if seen, err := v.see(ctx, section.Kind, v.namespace); err == nil {
			v.count(&tile, seen)
			troubled = append(troubled, seen.where(func(row *live.Row) bool { return needsAttention(row, now) })...)
		} else if failures, tile.Problem = append(failures, err), problemOf(err).text; problemOf(err).status == http.StatusForbidden {
			tile.Problem = "You may not list these."
		}
		tiles = append(tiles, tile)
	}
	if len(failures) == len(tiles) {
		return nil, failures[0]
	}
	return pages.Stack(pages.Tiles(tiles), attention(troubled)), nil
}

func (v *visit) count(tile *pages.Tile, seen sight) {
	found := seen.Page(live.Query{Admits: seen.admits, Order: live.ByAge, PageSize: 1})
	tile.Total = found.Admitted
	for _, state := range live.States {
		if count := found.Counts[state]; count > 0 {
			address := pages.With(tile.Section.Path, "namespace", v.namespace, "state", string(state))
			tile.States = append(tile.States, pages.Filter{State: state, Count: count, Address: address})
		}
	}
}

func needsAttention(row *live.Row, now time.Time) bool {
	switch row.State {
	case live.Failing:
		return true
	case live.Failed:
		// A job that the operator refuses has no end, and waits for an edit.
		return row.End.IsZero() || now.Sub(row.End) < recentFailure
	case live.Starting:
		return now.Sub(row.Created) > slowStart && (row.Kind != live.KindJob || now.Sub(row.Start) > slowStart)
	default:
		return false
	}
}

// attention puts what is still wrong before what has failed. A cluster is left to its job or service, which has the same cause.
func attention(rows []*live.Row) templ.Component {
	if len(rows) == 0 {
		well := pages.Blank("check", "All is well", "Nothing is failing or stuck, and no job has failed within a day.")
		return pages.Card("Needs attention", well)
	}
	listed := map[types.UID]bool{}
	for _, row := range rows {
		listed[row.UID] = true
	}
	rows = slices.DeleteFunc(rows, func(row *live.Row) bool { return row.Kind == live.KindCluster && listed[row.Owner.UID] })
	rank := map[live.State]int{live.Failing: 0, live.Starting: 1, live.Failed: 2}
	slices.SortStableFunc(rows, func(a, b *live.Row) int { return rank[a.State] - rank[b.State] })
	kind := column{title: "Kind", cell: func(row *live.Row) templ.Component { return pages.Text(pages.SectionOf(row.Kind).Noun) }}
	shown, more := firstRows(rows)
	table := tableOf(shown, "", nameColumn, kind, namespaceColumn, stateColumn, ageColumn, causeColumn)
	return pages.Card("Needs attention", table.Show(), more)
}

// firstRows cuts a card's list, and says so.
func firstRows[T any](rows []T) (shown []T, more templ.Component) {
	if len(rows) <= shownRows {
		return rows, nil
	}
	return rows[:shownRows], pages.Paragraph(pages.Muted(fmt.Sprintf("There are %d more.", len(rows)-shownRows)))
}

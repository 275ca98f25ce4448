package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

const (
	pageSize  = 50
	maxSearch = 200
)

// column is one of a list. With an order, its heading sorts.
type column struct {
	title string
	order live.Order
	cell  func(*live.Row) templ.Component
}

var (
	nameColumn      = column{"Name", live.ByName, pages.Name}
	namespaceColumn = column{"Namespace", live.ByNamespace, func(r *live.Row) templ.Component { return pages.Text(r.Namespace) }}
	stateColumn     = column{"State", live.ByState, func(r *live.Row) templ.Component { return pages.State(r.State) }}
	ageColumn       = column{"Created", live.ByAge, func(r *live.Row) templ.Component { return pages.Ago(r.Created) }}
	causeColumn     = column{"Why", "", func(r *live.Row) templ.Component { return pages.Cause(r.Reason, r.Message) }}
	durationColumn  = column{"Duration", live.ByDuration, func(r *live.Row) templ.Component { return pages.Span(r.Start, r.End) }}

	ownColumns = map[string][]column{
		live.KindCluster: {
			{"Workers", live.ByWorkers, func(r *live.Row) templ.Component { return pages.Text(fmt.Sprint(r.Ready, " of ", r.Wanted)) }},
			{"CPUs", live.ByCPUs, func(r *live.Row) templ.Component { return pages.Text(pages.Amount(r.CPUs)) }},
			{"GPUs", live.ByGPUs, func(r *live.Row) templ.Component { return pages.Text(pages.Amount(r.GPUs)) }},
			{"Ray", "", func(r *live.Row) templ.Component { return pages.Text(r.Detail) }},
		},
		live.KindJob: {durationColumn},
		live.KindSchedule: {
			{"Schedule", "", func(r *live.Row) templ.Component { return pages.Code(r.Detail) }},
			{"Last run", "", func(r *live.Row) templ.Component { return pages.Ago(r.Start) }},
		},
		live.KindService: {
			{"Endpoints", "", func(r *live.Row) templ.Component { return pages.Text(fmt.Sprint(r.Ready)) }},
			{"Cluster", "", func(r *live.Row) templ.Component { return clusterLink(r.Namespace, r.Cluster) }},
		},
	}
)

func clusterLink(namespace, name string) templ.Component {
	return pages.Link(name, pages.Clusters.Object(namespace, name))
}

func tableOf(rows []*live.Row, empty string, columns ...column) *pages.Table {
	table := &pages.Table{Empty: empty}
	for _, c := range columns {
		table.Columns = append(table.Columns, pages.Column{Title: c.title})
	}
	for _, row := range rows {
		cells := make([]templ.Component, len(columns))
		for i, c := range columns {
			cells[i] = c.cell(row)
		}
		table.Rows = append(table.Rows, pages.TableRow{ID: string(row.UID), Cells: cells})
	}
	return table
}

// listing is one address of a list.
type listing struct {
	section pages.Section
	// given holds the address's query, but for the page's number.
	given map[string]string
	query live.Query
}

func parseListing(section pages.Section, values url.Values) (listing, error) {
	l := listing{section: section, given: map[string]string{}}
	for _, key := range []string{"namespace", "q", "state", "sort"} {
		l.given[key] = strings.TrimSpace(values.Get(key))
	}
	order, backward := strings.CutPrefix(cmp.Or(l.given["sort"], string(live.ByAge)), "-")
	number, err := strconv.Atoi(cmp.Or(values.Get("page"), "1"))
	l.query = live.Query{
		Search: l.given["q"], State: live.State(l.given["state"]), Order: live.Order(order), Backward: backward,
		Page: number, PageSize: pageSize,
	}
	switch {
	case err != nil || number < 1:
		return l, refuse(http.StatusBadRequest, "The address has page=%.20s: give a number from 1.", values.Get("page"))
	case !l.query.Order.Valid():
		return l, refuse(http.StatusBadRequest, "The address has sort=%.20s: give a column such as name, or -name to reverse it.", order)
	case l.query.State != "" && !slices.Contains(live.States, l.query.State):
		return l, refuse(http.StatusBadRequest, "The address has state=%.20s: give one of %v.", l.query.State, live.States)
	case len(l.query.Search) > 4*maxSearch:
		return l, refuse(http.StatusBadRequest, "The search is too long: give at most %d characters.", maxSearch)
	}
	return l, nil
}

// with returns the list's address with one value changed, on its first page unless that value is the page.
func (l listing) with(key, value string) string {
	pairs := []string{key, value}
	for other, kept := range l.without(key) {
		pairs = append(pairs, other, kept)
	}
	return pages.With(l.section.Path, pairs...)
}

func (l listing) without(key string) map[string]string {
	rest := maps.Clone(l.given)
	delete(rest, key)
	return rest
}

func showList(v *visit, section pages.Section) error {
	l, err := parseListing(section, v.r.URL.Query())
	if err != nil {
		return err
	}
	rows := part{id: "list", vital: true, version: v.versionOf(section.Kind), make: func(ctx context.Context) (templ.Component, error) {
		seen, err := v.see(ctx, section.Kind, v.namespace)
		if err != nil {
			return nil, err
		}
		query := l.query
		query.Admits = seen.admits
		return pages.Stack(l.show(seen.Page(query)), v.historyNote(section)), nil
	}}
	return v.show(page{title: section.Title, section: section.Path, keep: l.without("namespace"), parts: []part{
		fixed(pages.Title(section.Title, "", v.createButtons(section)...)),
		fixed(pages.Search(section, l.query.Search, l.without("q"))),
		rows,
	}})
}

// historyNote says why a list of jobs lacks the past ones.
func (v *visit) historyNote(section pages.Section) templ.Component {
	switch err := v.index.HistoryFailure(); {
	case err == nil || section != pages.Jobs:
		return nil
	case errors.Is(err, live.ErrNoHistory):
		return pages.Paragraph(pages.Muted("Jobs that have been deleted are not listed, since " + err.Error() + "."))
	default:
		return pages.Notice(pages.Wary, "Past jobs may be missing", problemOf(err).text)
	}
}

func (l listing) show(found live.Page) templ.Component {
	if found.Admitted == 0 {
		where := "Any that is created will appear here."
		if namespace := l.given["namespace"]; namespace != "" {
			where = "Any that is created in namespace " + namespace + " will appear here."
		}
		return pages.Card("", pages.Blank(l.section.Path, "No "+l.section.Path+" yet", where))
	}
	filters := []pages.Filter{{Address: l.with("state", ""), Chosen: l.query.State == ""}}
	for _, state := range live.States {
		if count, chosen := found.Counts[state], state == l.query.State; count > 0 || chosen {
			filters[0].Count += count
			filters = append(filters, pages.Filter{State: state, Count: count, Address: l.with("state", string(state)), Chosen: chosen})
		}
	}
	if found.Matches == 0 {
		all := pages.Button{Label: "Show all " + l.section.Path, Address: pages.With(l.section.Path, "namespace", l.given["namespace"])}
		return pages.Stack(pages.Filters(filters), pages.Card("", pages.Blank("search", "Nothing matches",
			"No "+l.section.Noun+" fits this search and this state.", pages.Buttons([]pages.Button{all}))))
	}
	return pages.Stack(pages.Filters(filters), pages.Card("", l.table(found.Rows).Show()),
		pages.Pager(found, pageSize, func(number int) string { return l.with("page", strconv.Itoa(number)) }))
}

func (l listing) table(rows []*live.Row) *pages.Table {
	columns := slices.Concat([]column{nameColumn, namespaceColumn, stateColumn}, ownColumns[l.section.Kind],
		[]column{ageColumn, causeColumn})
	if l.given["namespace"] != "" {
		columns = slices.Delete(columns, 1, 2)
	}
	table := tableOf(rows, "", columns...)
	for i, c := range columns {
		heading := &table.Columns[i]
		switch {
		case c.order == "":
		case c.order != l.query.Order:
			heading.Address = l.with("sort", string(c.order))
		case l.query.Backward:
			heading.Address, heading.Sorted = l.with("sort", string(c.order)), "descending"
		default:
			heading.Address, heading.Sorted = l.with("sort", "-"+string(c.order)), "ascending"
		}
	}
	return table
}

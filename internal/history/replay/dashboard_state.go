package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

// maxListed is the most rows that Ray's state API gives.
const maxListed = 10_000

// listWriter writes rows as they are read, so that a long list takes no memory.
type listWriter struct {
	to      io.Writer
	opening string
	count   int
	err     error
}

// add reports whether to go on.
func (l *listWriter) add(format string, args ...any) bool {
	if l.count > 0 {
		l.opening = ","
	}
	l.count++
	_, l.err = fmt.Fprintf(l.to, "%s%s", l.opening, fmt.Appendf(nil, format, args...))
	return l.err == nil
}

// end takes the error of reading the rows.
func (l *listWriter) end(err error, closing string) error {
	if err := cmp.Or(err, l.err); err != nil {
		return err
	}
	if l.count == 0 {
		closing = l.opening + closing
	}
	_, err = io.WriteString(l.to, closing)
	return err
}

func (s *session) writeTable(ctx context.Context, to io.Writer, table, opening, closing string) error {
	list := listWriter{to: to, opening: opening}
	for row, err := range s.archive.Rows(ctx, s.ID, table) {
		if err != nil || !list.add("%s", row.Value) {
			return list.end(err, "")
		}
	}
	return list.end(nil, closing)
}

func (s *session) jobs(w http.ResponseWriter, r *http.Request) error {
	return s.writeTable(r.Context(), w, archive.Jobs, "[", "]")
}

func (s *session) job(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	_, found, err := findRow(r.Context(), s, archive.Jobs, func(job record.Job) bool { return job.Driver == id || job.Submission == id })
	if found == nil {
		return cmp.Or(err, absent("the session has no job %q", id))
	}
	_, err = w.Write(found)
	return err
}

// node is what is read of a row of the nodes.
type node struct {
	Raylet struct {
		ID      string      `json:"nodeId"`
		Address string      `json:"nodeManagerAddress"`
		Start   json.Number `json:"startTimeMs"`
	} `json:"raylet"`
}

func (s *session) nodes(w http.ResponseWriter, r *http.Request) error {
	resources := json.RawMessage("{}")
	if err := archive.IgnoreNotFound(s.archive.Get(r.Context(), s.ID, archive.NodeResources, &resources)); err != nil {
		return err
	}
	closing := fmt.Sprintf(`], "nodeLogicalResources": %s}}`, resources)
	return s.writeTable(r.Context(), w, archive.Nodes, `{"result": true, "msg": "", "data": {"summary": [`, closing)
}

// node shows the details as they were last copied, under the summary, which is newer.
func (s *session) node(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	_, summary, err := findRow(r.Context(), s, archive.Nodes, func(n node) bool { return n.Raylet.ID == id })
	if summary == nil {
		return cmp.Or(err, absent("the session has no node %q", id))
	}
	var reply struct {
		Data struct{ Detail map[string]json.RawMessage }
	}
	if err := archive.IgnoreNotFound(s.archive.Get(r.Context(), s.ID, archive.OfNode(id), &reply)); err != nil {
		return err
	}
	detail := map[string]json.RawMessage{"workers": []byte("[]"), "actors": []byte("{}")}
	maps.Copy(detail, reply.Data.Detail)
	if err := json.Unmarshal(summary, &detail); err != nil {
		return err
	}
	return wrapped(w, map[string]any{"detail": detail})
}

// actor is what is read of a row of the actors. Ray 2.39 calls the node a raylet.
type actor struct {
	ID      string `json:"actorId"`
	Address struct {
		Node   string `json:"nodeId"`
		Raylet string `json:"rayletId"`
		Worker string `json:"workerId"`
	} `json:"address"`
}

func (s *session) actors(w http.ResponseWriter, r *http.Request) error {
	list := listWriter{to: w, opening: `{"result": true, "msg": "", "data": {"actors": {`}
	err := eachRow(r.Context(), s, archive.Actors, func(_ struct{}, row archive.Row) bool {
		key, _ := json.Marshal(row.Key) // A string always encodes.
		return list.add("%s: %s", key, row.Value)
	})
	return list.end(err, "}}}")
}

func (s *session) findActor(ctx context.Context, id string) (actor, json.RawMessage, error) {
	found, row, err := findRow(ctx, s, archive.Actors, func(a actor) bool { return a.ID == id })
	if row == nil {
		return found, nil, cmp.Or(err, absent("the session has no actor %q", id))
	}
	return found, row, nil
}

func (s *session) actor(w http.ResponseWriter, r *http.Request) error {
	_, row, err := s.findActor(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return wrapped(w, map[string]any{"detail": row})
}

const stateOpening = `{"result": true, "msg": "", "data": {"result": {"result": [`

func stateClosing(total, given int) string {
	return fmt.Sprintf(`], "total": %d, "num_after_truncation": %d, "num_filtered": %[2]d, "warnings": null}}}`, total, given)
}

func (s *session) placementGroups(w http.ResponseWriter, r *http.Request) error {
	list := listWriter{to: w, opening: stateOpening}
	err := eachRow(r.Context(), s, archive.PlacementGroups, func(_ struct{}, row archive.Row) bool { return list.add("%s", row.Value) })
	return list.end(err, stateClosing(list.count, list.count))
}

// filter is one condition of a request to the state API.
type filter struct {
	key, value string
	equal      bool
}

type filters []filter

func filtersOf(r *http.Request) (all filters) {
	query := r.URL.Query()
	keys, predicates, values := query["filter_keys"], query["filter_predicates"], query["filter_values"]
	for i := range min(len(keys), len(predicates), len(values)) {
		all = append(all, filter{keys[i], values[i], predicates[i] != "!="})
	}
	return all
}

func (all filters) pass(row map[string]json.RawMessage) bool {
	for _, f := range all {
		value := string(row[f.key])
		_ = json.Unmarshal(row[f.key], &value) // A number is compared as it is written.
		if (value == f.value) != f.equal {
			return false
		}
	}
	return true
}

// job returns the one job whose tasks can pass, or "". The id of a task ends in that of its job.
func (all filters) job() string {
	const jobIDLength = 8
	for _, f := range all {
		if f.equal && (f.key == "job_id" || f.key == "task_id") {
			return f.value[max(0, len(f.value)-jobIDLength):]
		}
	}
	return ""
}

// eachTask visits the tasks that pass the filters once each, the failed ones first.
func (s *session) eachTask(ctx context.Context, wanted filters, visit func(json.RawMessage) bool) error {
	tables := []string{archive.FailedTasks, archive.OfJob(wanted.job(), archive.Tasks)}
	if wanted.job() == "" {
		err := eachRow(ctx, s, archive.Jobs, func(job record.Job, _ archive.Row) bool {
			tables = append(tables, archive.OfJob(job.Driver, archive.Tasks))
			return true
		})
		if err != nil {
			return err
		}
	}
	seen, more := map[string]bool{}, true
	for i := 0; i < len(tables) && more; i++ {
		err := eachRow(ctx, s, tables[i], func(fields map[string]json.RawMessage, row archive.Row) bool {
			if !seen[row.Key] && wanted.pass(fields) {
				seen[row.Key], more = true, visit(withLog(fields, row.Value))
			}
			return more
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withLog has the pages offer a task's log although Ray does not know its place in its worker's output. That is usual for
// a task whose failure ends the job, since the worker is stopped before it reports.
func withLog(fields map[string]json.RawMessage, task json.RawMessage) json.RawMessage {
	known := func(name string) bool { return fields[name] != nil && string(fields[name]) != "null" }
	if known("task_log_info") || known("actor_id") || !known("worker_id") {
		return task
	}
	fields["task_log_info"] = []byte("{}")
	task, _ = json.Marshal(fields) // It has just been decoded.
	return task
}

func (s *session) tasks(w http.ResponseWriter, r *http.Request) error {
	limit, err := strconv.Atoi(r.URL.Query().Get("limit"))
	if err != nil || limit < 1 || limit > maxListed {
		limit = maxListed
	}
	list, total := listWriter{to: w, opening: stateOpening}, 0
	err = s.eachTask(r.Context(), filtersOf(r), func(task json.RawMessage) bool {
		total++
		return total <= limit && list.add("%s", task)
	})
	return list.end(err, stateClosing(total, list.count))
}

func (s *session) taskSummary(w http.ResponseWriter, r *http.Request) error {
	name := archive.TaskSummary
	if r.URL.Query().Get("summary_by") == "lineage" {
		name = archive.TaskLineage
	}
	return stored(archive.OfJob(filtersOf(r).job(), name), "")(s, w, r)
}

func (s *session) timeline(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Disposition", `attachment; filename="timeline.json"`)
	return s.writeTable(r.Context(), w, archive.OfJob(r.URL.Query().Get("job_id"), archive.Timeline), "[", "]")
}

func (s *session) datasets(w http.ResponseWriter, r *http.Request) error {
	return stored(archive.OfJob(r.PathValue("id"), archive.Datasets), `{"datasets": []}`)(s, w, r)
}

package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	defaultLines = 1000
	maxGlob      = 256
)

// folderOfNode returns the logs of a node of Ray, which is given by its id or else by its address.
func (s *session) folderOfNode(ctx context.Context, id, address string) (*archive.Folder, error) {
	found, _, err := findRow(ctx, s, archive.Nodes, func(n node) bool { return id != "" && n.Raylet.ID == id })
	if err != nil {
		return nil, err
	}
	started := time.Now()
	if milliseconds, err := found.Raylet.Start.Int64(); err == nil {
		started = time.UnixMilli(milliseconds)
	}
	// Pods take addresses in turn, so the node is the last run at its address that began before it did.
	var latest *record.Run
	for _, pod := range s.Pods {
		for _, run := range pod.Runs {
			fits := run.IP == cmp.Or(found.Raylet.Address, address) && !run.Start.After(started.Add(time.Second))
			if fits && (latest == nil || run.Start.After(latest.Start)) {
				latest = run
			}
		}
	}
	if latest == nil {
		return nil, absent("the history has no logs of node %s", cmp.Or(id, address))
	}
	return s.archive.Folder(ctx, s.ID, latest.Key)
}

// listLogs puts all files in one category, since the pages join Ray's categories again.
func (s *session) listLogs(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	folder, err := s.folderOfNode(r.Context(), query.Get("node_id"), query.Get("node_ip"))
	if err != nil {
		return err
	}
	// Ray's patterns have no braces, with which one could take very long.
	glob := strings.NewReplacer("{", `\{`, "}", `\}`).Replace(cmp.Or(query.Get("glob"), "*"))
	if len(glob) > maxGlob || strings.Count(glob, "**") > 1 {
		return absent("the pattern is too long")
	}
	matches := map[string]bool{}
	for name := range folder.Logs {
		for suffix := ""; name != "."; name, suffix = path.Dir(name), "/" {
			if doublestar.MatchUnvalidated(glob, name) {
				matches[name+suffix] = true
			}
		}
	}
	names := append([]string{}, slices.Sorted(maps.Keys(matches))...)
	return wrapped(w, map[string]any{"result": map[string]any{"internal": names}})
}

func (s *session) logFile(w http.ResponseWriter, r *http.Request) error {
	ctx, query := r.Context(), r.URL.Query()
	text, err := s.findLog(ctx, query)
	if lines, _ := strconv.Atoi(query.Get("lines")); err == nil && lines >= 0 {
		text, err = text.Tail(ctx, cmp.Or(lines, defaultLines))
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	// The pages of Ray 2.39 take a reply that does not start with a 1 for an error.
	if query.Get("format") == "leading_1" {
		if _, err := io.WriteString(w, "1"); err != nil {
			return err
		}
	}
	if strings.EqualFold(query.Get("filter_ansi_code"), "true") {
		return text.CopyTo(ctx, uncoloured{w})
	}
	return text.CopyTo(ctx, w)
}

// uncoloured leaves in a colour code that is split between two writes, as Ray does.
type uncoloured struct{ to io.Writer }

func (u uncoloured) Write(data []byte) (int, error) {
	_, err := io.WriteString(u.to, redact.Uncoloured(string(data)))
	return len(data), err
}

func (s *session) findLog(ctx context.Context, query url.Values) (archive.Text, error) {
	stream := cmp.Or(query.Get("suffix"), "out")
	switch {
	case query.Has("task_id"):
		return s.taskLog(ctx, query.Get("task_id"), query.Get("attempt_number"), stream)
	case query.Has("actor_id"):
		found, _, err := s.findActor(ctx, query.Get("actor_id"))
		if err != nil {
			return archive.Text{}, err
		}
		return s.workerLog(ctx, cmp.Or(found.Address.Node, found.Address.Raylet), found.Address.Worker, stream)
	}
	name := query.Get("filename")
	// A driver's log needs no list of nodes, which a head that was killed early has not left.
	if submission, isDrivers := strings.CutPrefix(strings.TrimSuffix(name, ".log"), "job-driver-"); isDrivers {
		if text, found, err := s.driverLog(ctx, submission); found || err != nil {
			return text, err
		}
	}
	folder, err := s.folderOfNode(ctx, query.Get("node_id"), query.Get("node_ip"))
	if err != nil {
		return archive.Text{}, err
	}
	return folder.Text(name)
}

func (s *session) workerLog(ctx context.Context, node, worker, stream string) (archive.Text, error) {
	folder, err := s.folderOfNode(ctx, node, "")
	if err != nil {
		return archive.Text{}, err
	}
	for name := range folder.Logs {
		if id, kind := ray.WorkerOfLog(name); id == worker && kind == stream {
			return folder.Text(name)
		}
	}
	return archive.Text{}, absent("the history has no log of worker %s", worker)
}

// taskLog returns the task's part of its worker's output. If the worker ended before it told Ray which part, it returns all.
func (s *session) taskLog(ctx context.Context, id, attempt, stream string) (archive.Text, error) {
	wanted := filters{{"task_id", id, true}}
	if attempt != "" {
		wanted = append(wanted, filter{"attempt_number", attempt, true})
	}
	var task struct {
		Node   string         `json:"node_id"`
		Worker string         `json:"worker_id"`
		Log    map[string]any `json:"task_log_info"`
	}
	err := s.eachTask(ctx, wanted, func(row json.RawMessage) bool { return json.Unmarshal(row, &task) != nil })
	if err != nil || task.Worker == "" {
		return archive.Text{}, cmp.Or(err, absent("the session has no task %q that reached a worker", id))
	}
	text, err := s.workerLog(ctx, task.Node, task.Worker, stream)
	offset := func(name string, unknown int64) int64 {
		if value, known := task.Log["std"+stream+"_"+name].(float64); known && (value > 0 || name == "start") {
			return int64(value)
		}
		return unknown
	}
	return text.Between(offset("start", 0), offset("end", math.MaxInt64)), err
}

package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/history/replay"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
)

// refreshTime bounds the wait for a running cluster's latest lines. The reader then gets what is stored.
const refreshTime = 10 * time.Second

func (s *server) list(w http.ResponseWriter, r *http.Request) error {
	query, err := record.ParseQuery(r.URL.Query())
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	var readable view
	if query.Namespace == "" {
		readable, err = s.viewOfSender(r)
	} else {
		readable, err = s.viewOf(r, query.Namespace)
	}
	if err != nil {
		return err
	}
	found := s.archive.Select(func(summary *record.Summary) bool { return query.Matches(summary) && readable.shows(summary) })
	list := record.List{Items: append([]record.Summary{}, found...), Total: len(found)}
	if query.Limit > 0 {
		list.Items = list.Items[:min(len(found), query.Limit)]
	}
	return writeJSON(w, list)
}

// errViewChanged ends a watch, so that its reader starts again with the records that it may read now.
var errViewChanged = errors.New("the caller's namespaces have changed")

func (s *server) watch(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.door.Caller(r)
	if err != nil {
		return err
	}
	readable, err := s.viewOfAll(r.Context(), caller.Among)
	if err != nil {
		return err
	}
	kind, checked := r.URL.Query().Get("kind"), time.Now()
	wanted := func(summary *record.Summary) bool {
		return (kind == "" || kind == summary.Kind) && readable.shows(summary)
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // An Ingress of nginx would hold the lines back.
	err = s.archive.Follow(r.Context(), wanted, func(changes record.Changes) error {
		if time.Since(checked) >= viewLife {
			if now, err := s.viewOfAll(r.Context(), caller.Among); err != nil || !maps.Equal(now, readable) {
				return cmp.Or(err, errViewChanged)
			}
			checked = time.Now()
		}
		if err := json.NewEncoder(w).Encode(changes); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
	if errors.Is(err, errViewChanged) {
		return nil
	}
	return err
}

// readRecord returns the record that a request names, if its sender may read it.
func (s *server) readRecord(r *http.Request) (*record.Record, error) {
	namespace, id := r.PathValue("namespace"), r.PathValue("id")
	readable, err := s.viewOf(r, namespace)
	if err != nil {
		return nil, err
	}
	if summary, known := s.archive.Summary(id); !known || !readable.shows(&summary) {
		return nil, refuse(http.StatusNotFound, "the history of namespace %s has no record %q", namespace, id)
	}
	return s.archive.Record(r.Context(), id)
}

// onPast makes a route of a question about one record.
func (s *server) onPast(answer func(http.ResponseWriter, *http.Request, *replay.Past) error) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		found, err := s.readRecord(r)
		if err != nil {
			return err
		}
		if s.refresh(r.Context(), found) && found.Open() {
			found, err = s.archive.Record(r.Context(), found.ID)
		}
		if err != nil {
			return err
		}
		past, err := replay.Open(r.Context(), s.archive, found)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		return answer(w, r, past)
	}
}

// refresh copies the latest lines of a record's sessions that still run, and reports whether there are any.
func (s *server) refresh(ctx context.Context, r *record.Record) bool {
	ctx, cancel := context.WithTimeout(ctx, refreshTime)
	defer cancel()
	running := slices.DeleteFunc(replay.Sessions(s.archive, r), func(session record.Summary) bool { return !session.Open() })
	for _, session := range running {
		_ = s.collector.Refresh(ctx, session.UID) // The record says how far it has come.
	}
	return len(running) > 0
}

func details(w http.ResponseWriter, r *http.Request, past *replay.Past) error {
	found, err := past.Details(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, found)
}

func diagnosis(w http.ResponseWriter, r *http.Request, past *replay.Past) error {
	found, err := past.Details(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, doctor.Past(found, time.Now()))
}

func pod(w http.ResponseWriter, r *http.Request, past *replay.Past) error {
	manifest, err := past.Pod(r.Context(), r.PathValue("pod"))
	if err != nil {
		return err
	}
	return writeJSON(w, manifest)
}

func mainSession(w http.ResponseWriter, r *http.Request, past *replay.Past) error {
	session, err := past.MainSession(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, session)
}

func driverLog(w http.ResponseWriter, r *http.Request, past *replay.Past) error {
	given := r.URL.Query().Get("attempt")
	attempt, err := strconv.Atoi(given)
	if given != "" && err != nil {
		return refuse(http.StatusBadRequest, "attempt is %q: give a number from 1, or leave it out for the last", given)
	}
	return past.DriverLog(r.Context(), w, attempt)
}

func search(w http.ResponseWriter, r *http.Request, past *replay.Past) error {
	lines, err := record.NewSearch(r.URL.Query().Get("pattern"))
	if err != nil {
		return refuse(http.StatusBadRequest, "pattern: %v", err)
	}
	return past.Search(r.Context(), w, lines)
}

func packedLogs(w http.ResponseWriter, r *http.Request, past *replay.Past) error {
	nodeType := r.URL.Query().Get("nodeType")
	if nodeType != "" && nodeType != rayv1.NodeTypeHead && nodeType != rayv1.NodeTypeWorker {
		return refuse(http.StatusBadRequest, "nodeType is %q: give head or worker, or leave it out", nodeType)
	}
	w.Header().Set("Content-Type", "application/x-tar")
	return past.Pack(r.Context(), w, nodeType)
}

func (s *server) dashboard(w http.ResponseWriter, r *http.Request) error {
	session, err := s.readRecord(r)
	if err != nil {
		return err
	}
	inner := r.Clone(r.Context())
	inner.URL.Path, inner.URL.RawPath = "/"+r.PathValue("route"), ""
	return replay.Dashboard(s.archive, session, w, inner)
}

package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// route answers one request of the dashboard's pages. It writes nothing before an error that the pages are to see.
type route func(*session, http.ResponseWriter, *http.Request) error

// routes are those that Ray 2.39 and 2.54 call, but for the ones that profile a living process.
var routes = map[string]route{
	"/{$}":              (*session).page,
	"/favicon.ico":      (*session).page,
	"/static/{file...}": (*session).page,

	"/api/jobs/{$}":           (*session).jobs,
	"/api/jobs/{id}":          (*session).job,
	"/nodes":                  (*session).nodes,
	"/nodes/{id}":             (*session).node,
	"/logical/actors":         (*session).actors,
	"/logical/actors/{id}":    (*session).actor,
	"/api/v0/tasks":           (*session).tasks,
	"/api/v0/tasks/summarize": (*session).taskSummary,
	"/api/v0/tasks/timeline":  (*session).timeline,
	"/api/v0/logs":            (*session).listLogs,
	"/api/v0/logs/file":       (*session).logFile,

	"/api/v0/placement_groups": (*session).placementGroups,
	"/api/data/datasets/{id}":  (*session).datasets,
	"/api/version":             (*session).version,

	"/api/cluster_status":         stored(archive.ClusterStatus, ""),
	"/api/v0/cluster_metadata":    stored(archive.Metadata, ""),
	"/events":                     stored(archive.RayEvents, `{"result": true, "data": {"events": {}}}`),
	"/timezone":                   stored(archive.Timezone, `{"offset": "+00:00", "value": "Etc/UTC"}`),
	"/api/serve/applications/{$}": stored(archive.Serve, `{"applications": {}, "proxies": {}}`),

	// The reader has been let in already, and no metrics are kept.
	"/api/authentication_mode": fixed(`{"authentication_mode": "disabled"}`),
	"/api/grafana_health":      fixed(`{"result": true, "data": {"grafanaHost": "DISABLED"}}`),
	"/api/prometheus_health":   fixed(`{"result": true, "data": {}}`),
	"/usage_stats_enabled":     fixed(`{"result": true, "data": {"usageStatsEnabled": false, "usageStatsPromptEnabled": false}}`),
}

// pageTypes is fixed, since the system's own table may be missing or wrong.
var pageTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css",
	".svg": "image/svg+xml", ".png": "image/png", ".ico": "image/x-icon", ".woff2": "font/woff2",
}

// Dashboard answers a request as the dashboard of a past session would have. The request's path starts at the
// dashboard's root. The pages are code of the cluster's owner, so the caller decides in which origin they may run.
func Dashboard(a *archive.Archive, r *record.Record, w http.ResponseWriter, request *http.Request) (err error) {
	s, mux := &session{a, r}, http.NewServeMux()
	for pattern, serve := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) { err = serve(s, w, request) })
	}
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { err = absent("a past session cannot answer that") })
	w.Header().Set("Content-Type", "application/json")
	mux.ServeHTTP(w, request)
	return err
}

func (s *session) page(w http.ResponseWriter, r *http.Request) error {
	pages, err := s.archive.FrontEnd(r.Context(), s.FrontEnd)
	if err != nil {
		return err
	}
	name := cmp.Or(r.URL.Path[1:], ray.FrontPage)
	content, err := fs.ReadFile(pages, name)
	if err != nil {
		return absent("the dashboard has no file %q", name)
	}
	w.Header().Set("Content-Type", pageTypes[path.Ext(name)])
	_, err = w.Write(content)
	return err
}

func (s *session) version(w http.ResponseWriter, _ *http.Request) error {
	return json.NewEncoder(w).Encode(map[string]string{"ray_version": s.RayVersion, "session_name": s.RaySession})
}

func fixed(reply string) route {
	return func(_ *session, w http.ResponseWriter, _ *http.Request) error {
		_, err := io.WriteString(w, reply)
		return err
	}
}

// stored answers with a reply as Ray gave it, or if there is none with the fallback, unless that is empty.
func stored(name, fallback string) route {
	return func(s *session, w http.ResponseWriter, r *http.Request) error {
		var reply json.RawMessage
		err := s.archive.Get(r.Context(), s.ID, name, &reply)
		if errors.Is(err, archive.ErrNotFound) && fallback != "" {
			reply, err = json.RawMessage(fallback), nil
		}
		if err == nil {
			_, err = w.Write(reply)
		}
		return err
	}
}

// wrapped answers in the form that most of Ray's routes have.
func wrapped(w io.Writer, data map[string]any) error {
	return json.NewEncoder(w).Encode(map[string]any{"result": true, "msg": "", "data": data})
}

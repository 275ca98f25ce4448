// Package console is the web console. raykeeper-server and the command raykeeper console both serve it.
//
// Whatever it reads or writes for a person goes to Kubernetes with that person's credential. The one exception is the
// lists, which come from watches that all readers share: sight.go shows a row only to somebody whom Kubernetes allows to list it.
package console

import (
	"context"
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

// Options say where a console runs.
type Options struct {
	// Watcher is the account of the shared watches, and Namespaces limits them unless it is empty.
	Watcher    *rest.Config
	Namespaces []string
	// Operator holds the settings by which edits are checked and predicted.
	Operator preview.Settings

	// Records feeds the lists with past jobs, and Readable says which of those a caller may see. Without Readable, all are shown.
	Records  live.Feed
	Readable func(context.Context, *signin.Caller) (func(*live.Row) bool, error)
	// History says how a record is reached. Its Config and ConfigMaps are filled in for each caller.
	History history.Finder

	// Sessions holds those who have signed in, and OIDC is nil unless there is a provider.
	Sessions *signin.Sessions
	OIDC     *signin.OIDC
	// DashboardDomain is that below which each Ray dashboard gets a host. A console on loopback needs none.
	DashboardDomain string
}

// Console is safe for concurrent use.
type Console struct {
	Options
	// base is the path of the front page. On the user's own machine it holds the secret.
	base string
	// owner takes the place of Sessions on the user's own machine, and home is the namespace of that user's kubeconfig.
	owner *signin.Session
	home  string

	index      *live.Index
	scheme     *runtime.Scheme
	mapper     meta.RESTMapper
	dashboards *dashboards
	load       *load
}

// New starts the watches, which run until ctx ends.
func New(ctx context.Context, options Options) (*Console, error) {
	c := &Console{
		Options: options, base: "/", scheme: runtime.NewScheme(), dashboards: newDashboards(), load: newLoad(),
	}
	tolerant := runtime.NewScheme()
	err := errors.Join(clientscheme.AddToScheme(c.scheme), rayv1.AddToScheme(c.scheme),
		clientscheme.AddToScheme(tolerant), apiclient.AddToScheme(tolerant))
	if err != nil {
		return nil, err
	}
	watcher, err := client.NewWithWatch(options.Watcher, client.Options{Scheme: tolerant})
	if err != nil {
		return nil, err
	}
	c.mapper, c.index = watcher.RESTMapper(), live.NewIndex(ctx, watcher, options.Namespaces)
	c.index.FollowHistory(options.Records)
	return c, nil
}

// Handler serves Ray's dashboards on their own hosts. Any other host gets what around makes of the console's pages.
func (c *Console) Handler(around func(pages http.Handler) http.Handler) http.Handler {
	console := around(guarded(c.routes()))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if label := dashboardLabel(r.Host); label != "" {
			c.dashboards.serve(w, r, label)
		} else {
			console.ServeHTTP(w, r)
		}
	})
}

func (c *Console) routes() *http.ServeMux {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(*visit) error) { mux.Handle(pattern, c.signedIn(serve)) }
	mux.Handle("GET /"+staticPath(), staticFiles())
	if c.Sessions != nil {
		c.addSignIn(mux)
	}
	handle("/", func(*visit) error { return problem{http.StatusNotFound, "The console has no page at this address."} })
	handle("GET /{$}", showOverview)
	for _, section := range pages.Sections {
		one := "/" + section.Path + "/{namespace}/{name}"
		about := func(serve func(*visit, *object) error) func(*visit) error { return onObject(section, serve) }
		handle("GET /"+section.Path, func(v *visit) error { return showList(v, section) })
		handle("GET "+one, about(showObject))
		handle("GET "+one+"/events", about(showEvents))
		handle("GET "+one+"/yaml", about(showYAML))
		handle("GET "+one+"/edit", about(openEditor))
		handle("POST "+one+"/edit", inTurn(saveEdit))
		handle("GET "+one+"/dashboard", about(openDashboard))
		for _, a := range actions[section.Kind] {
			handle("GET "+one+"/"+a.name, about(a.confirm))
			handle("POST "+one+"/"+a.name, about(a.perform))
		}
	}
	const job, past = "GET /jobs/{namespace}/{name}", "GET /past/{namespace}/{id}"
	handle(job+"/clone", onObject(pages.Jobs, cloneJob))
	handle(job+"/log", onObject(pages.Jobs, streamLiveLog))
	handle(job+"/log.txt", onObject(pages.Jobs, downloadLiveLog))
	handle(past, onRecord(showRecord))
	handle(past+"/events", onRecord(showRecordEvents))
	handle(past+"/yaml", onRecord(showRecordYAML))
	handle(past+"/clone", onRecord(cloneRecord))
	handle(past+"/dashboard", onRecord(openPastDashboard))
	handle(past+"/log", onRecord(streamPastLog))
	handle(past+"/log.txt", onRecord(downloadPastLog))
	for _, form := range shortForms {
		handle("GET /new/"+form.section.Noun, form.show)
		handle("POST /new/"+form.section.Noun, inTurn(form.submit))
	}
	handle("GET /new/yaml", openBlankEditor)
	handle("POST /new/yaml", inTurn(saveNew))
	return mux
}

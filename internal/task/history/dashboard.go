package history

import (
	"net"
	"net/http"
	"path"
	"strings"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/task/relay"
)

// Host is the name under which a session's dashboard runs on this machine. Its pages are code of the cluster's owner,
// so each session has an origin of its own, and shares no cookie or storage with anything else on localhost.
func (p *Past) Host() string { return p.ID + ".localhost" }

// Dashboard returns the handler of a session's dashboard, for a port on the loopback address.
func (p *Past) Dashboard() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, port, _ := net.SplitHostPort(r.Host)
		policy := record.InertPolicy
		switch {
		case r.Method != http.MethodGet:
			http.Error(w, "a past session can only be read", http.StatusMethodNotAllowed)
			return
		case host == p.Host():
			policy = relay.PagePolicy
		case host != "localhost" && !net.ParseIP(host).IsLoopback():
			// A web page has pointed a name of its own at this machine.
			http.Error(w, "this session is at "+p.Host(), http.StatusMisdirectedRequest)
			return
		case r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document":
			http.Redirect(w, r, "http://"+net.JoinHostPort(p.Host(), port)+"/", http.StatusTemporaryRedirect)
			return
		}
		relay.Serve(w, r, p, policy)
	})
}

// RoundTrip answers a browser's read as the session's dashboard would. It passes on only a path within that dashboard, and
// none of the browser's headers: the request is sent with the reader's credentials, which reach far beyond this session.
func (p *Past) RoundTrip(r *http.Request) (*http.Response, error) {
	within := strings.TrimPrefix(path.Clean("/"+r.URL.Path), "/")
	if within != "" && strings.HasSuffix(r.URL.Path, "/") {
		within += "/"
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, p.route(r.URL.Query(), "dashboard", within).String(), nil)
	if err != nil {
		return nil, err
	}
	return p.transport.RoundTrip(request)
}

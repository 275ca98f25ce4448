package history

import (
	"io"
	"net"
	"net/http"
	"path"
	"strings"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

// pagePolicy lets the dashboard run, and reach nothing but its own session. Its styles are written by its scripts.
const pagePolicy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; " +
	"worker-src 'none'; frame-src 'none'; object-src 'none'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"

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
			policy = pagePolicy
		case host != "localhost" && !net.ParseIP(host).IsLoopback():
			// A web page has pointed a name of its own at this machine.
			http.Error(w, "this session is at "+p.Host(), http.StatusMisdirectedRequest)
			return
		case r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document":
			http.Redirect(w, r, "http://"+net.JoinHostPort(p.Host(), port)+"/", http.StatusTemporaryRedirect)
			return
		}
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		p.relay(w, r)
	})
}

// relay passes on only a path within the session's dashboard, and none of the browser's headers: the request is sent
// with the reader's credentials, which reach far beyond this session.
func (p *Past) relay(w http.ResponseWriter, r *http.Request) {
	within := strings.TrimPrefix(path.Clean("/"+r.URL.Path), "/")
	if within != "" && strings.HasSuffix(r.URL.Path, "/") {
		within += "/"
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, p.route(r.URL.Query(), "dashboard", within).String(), nil)
	var reply *http.Response
	if err == nil {
		reply, err = p.transport.RoundTrip(request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer reply.Body.Close()
	for _, name := range []string{"Content-Type", "Content-Disposition"} {
		w.Header()[name] = reply.Header[name]
	}
	w.WriteHeader(reply.StatusCode)
	if _, err := io.Copy(w, reply.Body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

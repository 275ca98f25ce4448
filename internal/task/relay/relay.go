// Package relay serves Ray's own dashboard to a browser. Its pages are code of the cluster's owner, so the caller gives
// each dashboard an origin of its own.
package relay

import (
	"io"
	"net/http"
)

// PagePolicy lets the dashboard run, and reach nothing but its own origin. Its styles are written by its scripts.
const PagePolicy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; " +
	"worker-src 'none'; frame-src 'none'; object-src 'none'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"

// Serve answers a read with what a dashboard says, under a Content-Security-Policy. Of the dashboard's headers it passes
// on only those that describe the content, so that it can set no cookie and loosen no rule.
func Serve(w http.ResponseWriter, r *http.Request, dashboard http.RoundTripper, policy string) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("Origin-Agent-Cluster", "?1")
	w.Header().Set("Cache-Control", "no-store")
	reply, err := dashboard.RoundTrip(r)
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

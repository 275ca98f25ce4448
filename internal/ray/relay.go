package ray

import (
	"cmp"
	"net/http"
	"net/url"
)

// Relay passes a browser's reads on to one head's dashboard. It adds the token, and sends none of the browser's headers.
type Relay struct{ *dashboard }

// NewRemoteRelay returns a Relay to the dashboard at the end of a route.
func NewRemoteRelay(route Route, options ...Option) *Relay {
	return &Relay{newRemoteDashboard(route, options)}
}

// RoundTrip sends a GET with the path and the query of a request, whatever its method. Ray refuses a browser's writes
// by the headers that are left out here.
func (r *Relay) RoundTrip(from *http.Request) (*http.Response, error) {
	token, err := r.currentToken(from.Context())
	if err != nil {
		return nil, err
	}
	within := url.URL{Path: cmp.Or(from.URL.Path, "/"), RawQuery: from.URL.RawQuery}
	request, err := http.NewRequestWithContext(from.Context(), http.MethodGet, r.base+within.RequestURI(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = r.headers(token)
	return r.transport.RoundTrip(request)
}

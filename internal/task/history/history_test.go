package history

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/task/relay"
)

// echo answers with the path that it was asked for, and with headers that must not reach the browser.
type echo struct{}

func (echo) RoundTrip(r *http.Request) (*http.Response, error) {
	header := http.Header{"Set-Cookie": {"a=b"}, "Content-Security-Policy": {"default-src *"}}
	body := strings.NewReader(r.URL.EscapedPath() + r.Header.Get("Cookie"))
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(body)}, nil
}

func TestTheDashboardReachesOnlyItsOwnSession(t *testing.T) {
	const root = "/history/v1/namespaces/ml/records/abc/dashboard/"
	past := &Past{Server: &Server{transport: echo{}}, Summary: record.Summary{ID: "abc", Namespace: "ml"}}
	for request, want := range map[string]struct {
		status       int
		body, policy string
	}{
		"GET abc.localhost:1/":                          {200, root, relay.PagePolicy},
		"GET abc.localhost:1/api/jobs/":                 {200, root + "api/jobs/", relay.PagePolicy},
		"GET abc.localhost:1/../../other/logs.tar":      {200, root + "other/logs.tar", relay.PagePolicy},
		"GET abc.localhost:1/%2e%2e%2f%2e%2e%2frecords": {200, root + "records", relay.PagePolicy},
		"GET abc.localhost:1/%252e%252e/x":              {200, root + "%252e%252e/x", relay.PagePolicy},
		"GET localhost:1/static/media/a.svg":            {200, root + "static/media/a.svg", record.InertPolicy},
		"GET 127.0.0.1:1/api/jobs/":                     {200, root + "api/jobs/", record.InertPolicy},
		"GET localhost:1/":                              {status: http.StatusTemporaryRedirect},
		"GET other.localhost:1/":                        {status: http.StatusMisdirectedRequest},
		"GET rebound.example.test:1/api/jobs/":          {status: http.StatusMisdirectedRequest},
		"POST abc.localhost:1/api/jobs/":                {status: http.StatusMethodNotAllowed},
	} {
		method, url, _ := strings.Cut(request, " ")
		r, reply := httptest.NewRequestWithContext(t.Context(), method, "http://"+url, nil), httptest.NewRecorder()
		r.Header = http.Header{"Sec-Fetch-Dest": {"document"}, "Cookie": {"c=d"}}
		past.Dashboard().ServeHTTP(reply, r)
		header := reply.Header()
		if reply.Code != want.status || (want.body != "" && reply.Body.String() != want.body) ||
			header.Get("Content-Security-Policy") != want.policy || header.Get("Set-Cookie") != "" {
			t.Errorf("%s: got %d, %q and %v", request, reply.Code, reply.Body, header)
		}
	}
}

func TestTheServerOfANamespace(t *testing.T) {
	announced := []corev1.ConfigMap{
		{Data: map[string]string{"pod": "all"}}, {Data: map[string]string{"pod": "some", "watchNamespaces": "a,b"}},
	}
	for _, tc := range []struct {
		among           []corev1.ConfigMap
		namespace, want string
	}{{announced, "b", "some"}, {announced, "c", "all"}, {announced, "", "allsome"}, {announced[1:], "c", ""}} {
		got := ""
		for _, announcement := range serving(tc.among, tc.namespace) {
			got += announcement.Data["pod"]
		}
		if got != tc.want {
			t.Errorf("%q: got %q, want %q", tc.namespace, got, tc.want)
		}
	}
}

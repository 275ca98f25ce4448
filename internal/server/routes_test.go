package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/api"
	"github.com/raykeeper/raykeeper/internal/server/signin"
)

func get(t *testing.T, handler http.Handler, path string) (*http.Response, string, error) {
	t.Helper()
	web := httptest.NewServer(inert(handler))
	defer web.Close()
	reply, err := web.Client().Get(web.URL + path)
	if err != nil {
		return nil, "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return reply, string(body), err
}

func TestNoRouteIsAnonymous(t *testing.T) {
	const one = record.Path + "/namespaces/ml/records/abc"
	routes := (&server{door: &signin.Door{}}).historyRoutes()
	for _, path := range []string{
		record.Path + "/watch", one + "/doctor",
		record.Path + "/records", record.Path + "/records?namespace=ml", one, one + "/pods/a", one + "/driver-log",
		one + "/search?pattern=a", one + "/logs.tar", one + "/session", one + "/dashboard/", one + "/dashboard/static/js/main.js",
	} {
		reply, body, err := get(t, routes, path) //nolint:bodyclose // get has closed it.
		if err != nil || reply.StatusCode != http.StatusUnauthorized || reply.Header.Get("Content-Security-Policy") != record.InertPolicy {
			t.Errorf("%s: got %v, %q and %v", path, reply, body, err)
		}
	}
}

func TestAReplyThatFailsNeverPassesForWhole(t *testing.T) {
	for _, written := range []int{0, 100, 1 << 20} {
		reply, body, err := get(t, route(func(w http.ResponseWriter, _ *http.Request) error { //nolint:bodyclose // get has closed it.
			_, _ = w.Write(bytes.Repeat([]byte("x"), written))
			return errors.New("the store is away")
		}), "/")
		if err == nil && (reply.StatusCode != http.StatusInternalServerError || body != "the store is away\n") {
			t.Errorf("after %d bytes: got %s and %.30q", written, reply.Status, body)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, flag := range []string{
		"--store=/data", "--store=s3://key:hunter2@bucket", "--retention=30", "--max-size=20", "--max-session-size=1Ki",
		"--max-volume-percent=100", "--watch-namespace=A B", "--unknown=1", "--console-url=ray.example.com", "--dashboard-domain=*.a",
		"--cors-allow-origin=a,b", "--oidc-issuer-url=http://a", "--default-autoscaler=none", "-collectMetricsFlag=perhaps",
	} {
		var output strings.Builder
		name, _, _ := strings.Cut(flag, "=")
		if status := Main(t.Context(), []string{flag}, io.Discard, &output); status != 1 || !strings.Contains(output.String(), name) ||
			strings.Contains(output.String(), "hunter2") {
			t.Errorf("%s: got the status %d and %q", flag, status, &output)
		}
	}
}

func TestKubeRaysSpellingOfItsFlags(t *testing.T) {
	c, flags := Default(), pflag.NewFlagSet(name, pflag.ContinueOnError)
	c.AddFlags(flags)
	err := flags.Parse(withTwoDashes([]string{
		"-httpPortFlag", ":1", "--rpcPortFlag=:2", "-enable-api-server-v2=false", "-cors-allow-origin=*", "--grpc_timeout=1s",
		"-collectMetricsFlag=false", "-logFilePath=log", "--localSwaggerPath", "docs",
	}, flags))
	got := fmt.Sprintln(c.Address, c.V2, c.AllowedOrigin, c.Metrics, c.LogFile, err, c.Check())
	if got != ":1 false * false log <nil> <nil>\n" {
		t.Errorf("got %s", got)
	}
	list := httptest.NewRequest(http.MethodGet, "/apis/ray.io/v1/rayjobs", nil)
	if _, pattern := (api.API{V2: c.V2}).Routes().Handler(list); pattern != "/" {
		t.Errorf("V2 is off, and %s is served", pattern)
	}
}

func TestAConsoleWithTLSIsNeverServedWithout(t *testing.T) {
	handler := overTLS(Web{ConsoleURL: "https://ray.example.com/", DashboardDomain: "d.example.com"},
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "secure: ", signin.OverTLS(r)) }))
	for request, want := range map[string]string{
		"ray.example.com http": "https://ray.example.com/jobs", "a.d.example.com http": "https://a.d.example.com/jobs",
		"ray.example.com https": "secure: true", "ray.example.com ": "secure: true", "localhost:8888 ": "secure: false",
	} {
		host, forwarded, _ := strings.Cut(request, " ")
		r, reply := httptest.NewRequest(http.MethodGet, "http://"+host+"/jobs", nil), httptest.NewRecorder()
		r.Header.Set("X-Forwarded-Proto", forwarded)
		if handler.ServeHTTP(reply, r); !strings.Contains(reply.Body.String(), want) {
			t.Errorf("%s: got %q", request, reply.Body)
		}
	}
}

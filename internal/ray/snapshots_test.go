package ray

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// pages answers each path with its text, with no network.
type pages map[string]string

func (p pages) RoundTrip(r *http.Request) (*http.Response, error) {
	text, found := p[r.URL.Path]
	reply := &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(text))}
	if !found {
		reply.StatusCode = http.StatusNotFound
	}
	return reply, nil
}

func TestRows(t *testing.T) {
	for reply, want := range map[string]string{
		`{"ok": 1, "data": {"total": 9, "rows": [{"a": 1.50}, {"a": 2}], "more": true}}`: "[0=1.50 1=2] map[more:true total:9] <nil>",
		`{"data": {"rows": {"x": {"a": 1}}}}`:                                            "[x=1] map[] <nil>",
		`{"data": {"rows": [{"a": 1}, {"a"`:                                              "[0=1] map[] " + errMalformed.Error(),
		`{"data": {"rows": [{"a": 1}]`:                                                   "[0=1] map[] " + errMalformed.Error(),
		`{"result": false, "data": {}}`:                                                  "[] map[] " + errMalformed.Error(),
		`<html>`:                                                                         "[] map[] " + errMalformed.Error(),
	} {
		var rows []string
		beside, err := NewSnapshots("head", WithRelay(pages{"/": reply})).Rows(t.Context(), "/", []string{"data", "rows"},
			func(key string, row map[string]any) error {
				rows = append(rows, fmt.Sprint(key, "=", row["a"]))
				return nil
			})
		if got := fmt.Sprint(rows, beside, err); got != want {
			t.Errorf("%s: got %s", reply, got)
		}
	}
}

func TestFrontEnd(t *testing.T) {
	files, err := NewSnapshots("head", WithRelay(pages{
		"/": `<script src="./static/js/main.1.js"></script><link href="./static/css/main.css">` +
			`<img src="static/js/../../api/jobs.js">`,
		"/static/js/main.1.js": `e=>"static/js/"+e+"."+{495:"ab"}[e]+".chunk.js",p+"static/media/gone.svg"` +
			`//# sourceMappingURL=main.1.js.map`,
		"/static/js/495.ab.chunk.js": ``,
		"/static/css/main.css":       `url(../../static/media/a.woff2),url(../../static/media/a.woff)`,
		"/static/media/a.woff2":      ``,
		"/static/media/a.woff":       ``,
	})).FrontEnd(t.Context())
	want := []string{"index.html", "static/css/main.css", "static/js/495.ab.chunk.js", "static/js/main.1.js", "static/media/a.woff2"}
	if got := slices.Sorted(maps.Keys(files)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestJobOfLog(t *testing.T) {
	for _, tc := range [][3]string{
		{"worker-ab12-02000000-7.out", "", "02000000"},
		{"worker-ab12-ffffffff-7.err", ":job_id:03000000\n:task_name:f\n", "03000000"},
		{"worker-ab12-7.out", "", ""},
		{"runtime_env_setup-02000000.log", "", "02000000"},
		{"raylet.out", ":job_id:03000000\n", ""},
	} {
		if got := JobOfLog(tc[0], []byte(tc[1])); got != tc[2] {
			t.Errorf("%s: got %q", tc[0], got)
		}
	}
}

func FuzzListedLogsStayInTheirFolder(f *testing.F) {
	f.Add(`<li><a href="x">..&#47;up</a><li><a href="x">../</a><li><a href="x">a.log</a><li><a href="x">serve/</a>`)
	f.Fuzz(func(t *testing.T, page string) {
		paths, _, _ := NewLogFiles("node", WithRelay(pages{"/logs/in/": page})).List(t.Context(), "in/")
		for _, path := range paths {
			if filepath.Dir(filepath.Clean(path)) != "in" || strings.ContainsAny(path, "\\\n\x00") {
				t.Errorf("got %q", path)
			}
		}
	})
}

func FuzzRows(f *testing.F) {
	f.Add(`{"data": {"rows": [{}, null]}}`)
	f.Fuzz(func(t *testing.T, reply string) {
		_, err := NewSnapshots("head", WithRelay(pages{"/": reply})).Rows(t.Context(), "/", []string{"data", "rows"},
			func(string, map[string]any) error { return nil })
		if err == nil && !strings.Contains(reply, "{") {
			t.Errorf("%q is taken", reply)
		}
	})
}

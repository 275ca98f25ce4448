package logs

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestAWorkersFileIsPrintedOnceAsItGrows(t *testing.T) {
	const mine, theirs = ":job_id:01000000\n", ":job_id:02000000\n"
	long := strings.Repeat("x", piece+10)
	for name, tc := range map[string]struct {
		growth []string
		want   string
	}{
		"in half lines":    {[]string{"", mine + "a", "b\n", "", "c"}, "1::job_id:01000000|2:ab|3:c|"},
		"of another job":   {[]string{theirs + "a\n", mine}, ""},
		"of no job yet":    {[]string{"starting\n", mine}, "1:starting|2::job_id:01000000|"},
		"with a long line": {[]string{mine + long + "\nb\n"}, "1::job_id:01000000|2:" + long[:piece-1] + "|3:" + long[piece-1:] + "|4:b|"},
	} {
		var content string
		agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if content == "" {
				w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
				return
			}
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		}))
		file := logFile{&place{}, ray.NewLogFiles(strings.TrimPrefix(agent.URL, "http://")), "worker-ab-7.out", "F"}
		var printed strings.Builder
		for i, more := range tc.growth {
			content += more
			if err := file.print(t.Context(), &printed, record.Scope{Drivers: []string{"01000000"}}, i == len(tc.growth)-1); err != nil {
				t.Fatal(err)
			}
		}
		agent.Close()
		if got := strings.NewReplacer("F:", "", "\n", "|").Replace(printed.String()); got != tc.want {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
}

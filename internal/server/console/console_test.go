package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/raykeeper/raykeeper/internal/task/top"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

func TestTimelines(t *testing.T) {
	stamps := strings.NewReplacer("@", "1970-01-01T00:00:", "!", "Z")
	retried := &record.Details{
		Record: record.Record{Attempts: []record.Attempt{{Submission: "a", Failure: "out of memory"}, {Submission: "b"}}},
		Jobs:   []record.Job{{Submission: "a", Start: 12_000, End: 15_000}},
	}
	const second = "jobDeploymentStatus: Running, jobStatus: RUNNING, failed: 1, lastFailure: {message: lost}, startTime: '@20!', " +
		"rayJobInfo: {startTime: '@25!'}"
	const first = "Attempt 1: Starting 10-12, Attempt 1: Running 12-15 Out of memory., "
	for _, tc := range []struct {
		status  string
		details *record.Details
		want    string
	}{
		{"jobDeploymentStatus: Queued", nil, "Queued 10-"},
		{"jobDeploymentStatus: Initializing, startTime: '@12!'", nil, "Queued 10-12, Starting 12-"},
		{"jobDeploymentStatus: Suspended", nil, "Suspended -"},
		{"jobDeploymentStatus: ValidationFailed", nil, "Failed -"},
		{"jobDeploymentStatus: Failed, failed: 1, startTime: '@10!', endTime: '@40!'", nil, "Queued 10-10, Starting 10-40, Failed 40-40"},
		{"jobDeploymentStatus: Complete, jobStatus: STOPPED, endTime: '@30!'", nil, "Queued 10-30, Stopped 30-30"},
		{
			"jobDeploymentStatus: Complete, startTime: '@11!', rayJobInfo: {startTime: '@20!', endTime: '@30!'}, endTime: '@31!'", nil,
			"Queued 10-11, Starting 11-20, Running 20-30, Succeeded 31-31",
		},
		{second, nil, "Attempt 1: Failed - Lost., Attempt 2: Starting 20-25, Attempt 2: Running 25-"},
		{second, retried, first + "Attempt 2: Starting 20-25, Attempt 2: Running 25-"},
		{"jobDeploymentStatus: Queued, failed: 1", retried, first + "Queued 15-"},
	} {
		var job apiclient.RayJob
		text := stamps.Replace("metadata: {creationTimestamp: '@10!'}\nstatus: {" + tc.status + "}")
		if err := yaml.Unmarshal([]byte(text), &job); err != nil {
			t.Fatal(err)
		}
		seconds := func(t time.Time) string { return strings.TrimPrefix(fmt.Sprint(t.Second()), "0") }
		var got []string
		for _, p := range phasesOf(live.RowOf(&job), &job.RayJob, cmp.Or(tc.details, &record.Details{})) {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s-%s %s", p.Title, seconds(p.Start), seconds(p.End), p.Note)))
		}
		if strings.Join(got, ", ") != tc.want {
			t.Errorf("%s: got %q", tc.status, got)
		}
	}
}

func TestWorkersFromTheHistory(t *testing.T) {
	pods := []*record.Pod{
		{Head: true, Start: at(1)}, {Start: at(2), End: at(8), Runs: []*record.Run{{Start: at(4)}, {Start: at(6)}}},
		{Start: at(2), End: at(5)}, {Start: at(9), Runs: []*record.Run{{Start: at(20)}}},
	}
	if got := fmt.Sprint(workersBefore(pods, 10)); got != "[{1 0 0} {2 0 2} {4 1 2} {5 1 1} {8 0 0} {9 0 1}]" {
		t.Errorf("got %s", got)
	}
}

func TestWhatNeedsAttention(t *testing.T) {
	now := time.Now()
	lately, longAgo := now.Add(-time.Minute), now.Add(-48*time.Hour)
	for want, rows := range map[bool][]live.Row{
		true: {{State: live.Failing}, {State: live.Failed, End: lately}, {State: live.Failed}, {State: live.Starting, Created: longAgo}},
		false: {
			{State: live.Failed, End: longAgo}, {State: live.Starting, Created: lately}, {State: live.Queued, Created: longAgo},
			{Kind: live.KindJob, State: live.Starting, Created: longAgo, Start: lately}, {State: live.Ready},
		},
	} {
		for _, row := range rows {
			if needsAttention(&row, now) != want {
				t.Errorf("%+v: want %t", row, want)
			}
		}
	}
}

func shown(lines logLines) (text string) {
	for _, line := range lines.Lines {
		text += line.From + "<" + strings.Join(line.Pieces, "|") + ">"
	}
	return text
}

func TestPendingPodsAreNamedBesideWhatIsHeld(t *testing.T) {
	for want, clusters := range map[string][]top.Cluster{
		"": {{Name: "a"}},
		"Held includes the requests of 1 pending Pod of b.":     {{Name: "a"}, {Name: "b", PendingPods: 1}},
		"Held includes the requests of 5 pending Pods of a, b.": {{Name: "a", PendingPods: 2}, {Name: "b", PendingPods: 3}},
	} {
		if got := pendingNote(clusters); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLogViewersLines(t *testing.T) {
	const worker = "pod/worker-" + "0123456789abcdef0123456789abcdef0123456789abcdef01234567" + "-1.out:"
	for _, tc := range []struct{ search, log, want string }{
		{"", "a\r\n\n\x1b[31mred\x1b[0m\n10%\r99%\nno end", "<a><><red><99%><no end>"},
		{"LOSS (", "a\nthe loss (1)\n", "<the |loss (|1)>"},
		{`/^\d+ /`, "12 of\n a 3 b\n", "<|12 |of>"},
		{"", worker + "1::job_id:01\n" + worker + "2:a:3:b\n", "pod/worker-01234567…-1.out<a:3:b>"},
		{"POD/", worker + "2:a\n", "pod/worker-01234567…-1.out<a>"},
	} {
		tail, err := newTail(tc.search, strings.HasPrefix(tc.log, worker))
		if err != nil {
			t.Fatal(err)
		}
		_, _ = tail.Write([]byte(tc.log))
		if lines, _ := tail.take(true); shown(lines) != tc.want {
			t.Errorf("%+v: got %q", tc, shown(lines))
		}
	}
	for _, search := range []string{"/(/", strings.Repeat("x", maxPattern+1)} {
		if _, err := newTail(search, false); err == nil {
			t.Errorf("%.10q is accepted", search)
		}
	}
}

func TestALogIsTheSameInAnyPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "\n", "é\n\nb", strings.Repeat("x", longestLine-1)})).Draw(t, "pieces")
		whole, split := &tail{}, &tail{}
		_, _ = whole.Write([]byte(strings.Join(pieces, "")))
		for _, piece := range pieces {
			_, _ = split.Write([]byte(piece))
		}
		want, _ := whole.take(true)
		if got, _ := split.take(true); shown(got) != shown(want) {
			t.Fatalf("got %d lines, want %d", len(got.Lines), len(want.Lines))
		}
	})
}

func TestAFloodKeepsItsEndAndIsCounted(t *testing.T) {
	for line, count := range map[string]int{"short\n": 3 * tailLines, strings.Repeat("x", 1000) + "\n": tailLines} {
		tail := &tail{}
		_, _ = tail.Write([]byte(strings.Repeat(line, count) + "last\n"))
		lines, _ := tail.take(false)
		if text := shown(lines); len(lines.Lines)+lines.Skipped != count+1 || lines.Skipped == 0 || !strings.HasSuffix(text, "<last>") {
			t.Errorf("%d lines were kept, and %d skipped", len(lines.Lines), lines.Skipped)
		}
	}
}

func TestASignInLeadsToNoOtherHost(t *testing.T) {
	for next, want := range map[string]string{
		"./jobs?q=a+b": "/jobs?q=a+b", "": "/", "https://example.com/": "/", "//example.com": "/", "///example.com": "/example.com",
		`/\example.com`: "/%5Cexample.com", ".//example.com": "/example.com", "javascript:alert(1)": "/", "/\t/example.com": "/",
		"/%2fexample.com": "/example.com",
	} {
		if got := withinConsole(next); got != want {
			t.Errorf("%q: got %q, want %q", next, got, want)
		}
	}
}

// plantsCookie is a dashboard that tries to.
type plantsCookie struct{}

func (plantsCookie) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Set-Cookie": {"a=b; Domain=example.com"}}, Body: http.NoBody}, nil
}

func TestADashboardAdmitsOneBrowserToOneHost(t *testing.T) {
	life, signOut := context.WithCancel(t.Context())
	c := &Console{Options: Options{DashboardDomain: "example.com"}, dashboards: newDashboards()}
	enter := func(host, cluster string) (*url.URL, error) {
		r, reply := httptest.NewRequestWithContext(life, http.MethodGet, host, nil), httptest.NewRecorder()
		v := &visit{Console: c, w: reply, r: r, session: &signin.Session{Life: life}}
		err := v.enter(cluster, plantsCookie{}, "/jobs/a")
		there, _ := url.Parse(reply.Header().Get("Location"))
		return there, err
	}
	get := func(address, cookie string, want int) http.Header {
		t.Helper()
		r, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil), httptest.NewRecorder()
		r.Header.Set("Cookie", cookie)
		if c.dashboards.serve(reply, r, dashboardLabel(r.Host)); reply.Code != want {
			t.Errorf("%s: got %d, want %d", address, reply.Code, want)
		}
		return reply.Header()
	}
	mine, _ := enter("https://console.example.com/", "mine")
	other, _ := enter("https://console.example.com/", "other")
	get("https://"+other.Host+mine.RequestURI(), "", http.StatusUnauthorized)
	cookie, _, _ := strings.Cut(get(mine.String(), "", http.StatusSeeOther).Get("Set-Cookie"), ";")
	get(mine.String(), "", http.StatusUnauthorized)
	get("https://"+other.Host+"/", cookie, http.StatusUnauthorized)
	if planted := get("https://"+mine.Host+"/", cookie, http.StatusOK).Get("Set-Cookie"); planted != "" {
		t.Errorf("the dashboard has set %q", planted)
	}
	signOut()
	get("https://"+mine.Host+"/", cookie, http.StatusUnauthorized)

	c.DashboardDomain = ""
	if there, err := enter("http://10.0.0.1:8888/", "mine"); err == nil || !strings.Contains(err.Error(), "dashboardDomain") {
		t.Errorf("without a domain: got %v and %v", there, err)
	}
}

func TestOneUsersRequestsAreBounded(t *testing.T) {
	l := newLoad()
	for range requestsPerUser {
		_ = l.enter("busy")
	}
	refused, other := l.enter("busy"), l.enter("other")
	l.leave("busy")
	l.leave("busy")
	if again := l.enter("busy"); refused == nil || other != nil || again != nil {
		t.Errorf("got %v, %v and %v", refused, other, again)
	}
}

func TestBothClustersOfAnUpgrade(t *testing.T) {
	const old, next = "activeServiceStatus: {rayClusterName: old}", "activeServiceStatus: {rayClusterName: next}"
	const counts = "recentRequests: [{rayClusterName: next, requests: 80, failed: 10}, {rayClusterName: old, requests: 200, failed: 0}]"
	for status, want := range map[string]string{
		old + ", pendingServiceStatus: {rayClusterName: next}": "old Active 100% next New 0% Applications",
		old + ", pendingServiceStatus: {rayClusterName: next, trafficRoutedPercent: 30}, " + counts: "" +
			"old Active 70% 0% 0 failed of the last 200 next New 30% 12.5% 10 failed of the last 80",
		next + ", " + counts: "next Active 100% 12.5% 10 failed of the last 80 old Retired 0% 0% 0 failed",
	} {
		var service apiclient.RayService
		var html strings.Builder
		err := yaml.Unmarshal([]byte("status: {"+status+"}"), &service)
		err = errors.Join(err, serving(&object{Row: live.RowOf(&service)}, servingClusters(&service.RayService)).Render(t.Context(), &html))
		text := strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(html.String(), " ")), " ")
		if err != nil || !strings.Contains(text, want) {
			t.Errorf("%s: got %q and %v", status, text, err)
		}
	}
}

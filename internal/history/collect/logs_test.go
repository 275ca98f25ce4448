package collect

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const driver = "job-driver-a.log"

// agent stands in for Ray's, to make the files do what a test of real Ray cannot.
type agent struct {
	mu    sync.Mutex
	files map[string]string
	// sent and requests count what the files have cost.
	sent, requests int
	// cutOff breaks every reply of more than so many bytes, unless it is 0.
	cutOff int
}

func (a *agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	path := strings.TrimPrefix(r.URL.Path, "/logs/")
	if content, isFile := a.files[path]; isFile {
		a.requests++
		whole := httptest.NewRecorder()
		http.ServeContent(whole, r, "", time.Time{}, strings.NewReader(content))
		if content == "" {
			whole.Code = http.StatusRequestedRangeNotSatisfiable
		}
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		if a.cutOff > 0 {
			whole.Body.Truncate(min(a.cutOff, whole.Body.Len()))
		}
		a.sent += whole.Body.Len()
		_, _ = w.Write(whole.Body.Bytes())
		return
	}
	entries := map[string]bool{}
	for name := range a.files {
		if rest, within := strings.CutPrefix(name, path); within {
			entries[strings.SplitAfter(rest, "/")[0]] = true
		}
	}
	for entry := range entries {
		_, _ = fmt.Fprintf(w, "<li><a href=\"x\">%s</a></li>\n", html.EscapeString(entry))
	}
}

// rig is a session of one Pod, whose agent is the stand-in.
type rig struct {
	*testing.T
	*agent
	session *session
	pod     *livePod
}

func newRig(t *testing.T, sessionBytes int64) *rig {
	store, err := archive.Open(t.Context(), "file://"+t.TempDir(), archive.Limits{Age: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, agent: &agent{files: map[string]string{}}}
	server := httptest.NewServer(r.agent)
	t.Cleanup(server.Close)
	run := &record.Run{Key: "run"}
	r.pod = &livePod{
		Pod: runningPod(), record: &record.Pod{Name: "pod", Runs: []*record.Run{run}}, run: run,
		files: ray.NewLogFiles(server.Listener.Addr().String()),
	}
	r.pod.outputCopied = time.Now()
	r.session = &session{
		Collector: &Collector{Archive: store, SessionBytes: sessionBytes}, folders: map[string]*folder{},
		record: &record.Record{Summary: record.Summary{ID: "id"}, Pods: []*record.Pod{r.pod.record}},
		shared: &shared{lacking: map[string]string{}},
	}
	return r
}

func runningPod() *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "ray"}}}}
	pod.Name, pod.UID = "pod", "uid"
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{
			{Name: "ray", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		},
	}
	return pod
}

// set gives the Pod these files and no others, as names and contents, and copies until nothing is left.
func (r *rig) set(pairs ...string) {
	r.mu.Lock()
	clear(r.files)
	for pair := range slices.Chunk(pairs, 2) {
		r.files[pair[0]] = pair[1]
	}
	r.mu.Unlock()
	r.round()
	for r.pod.behind {
		r.round()
	}
}

func (r *rig) round() { r.session.copyLogs(r.Context(), []*livePod{r.pod}) }

// stored reads the logs as another process would.
func (r *rig) stored() map[string]string {
	r.Helper()
	folder, err := r.session.Archive.Folder(r.Context(), "id", "run")
	logs := map[string]string{}
	for name := range folder.Logs {
		var content strings.Builder
		text, _ := folder.Text(name)
		if err == nil {
			err = text.CopyTo(r.Context(), &content)
		}
		logs[name] = content.String()
	}
	if err != nil {
		r.Fatal(err)
	}
	return logs
}

func (r *rig) shortfalls() string {
	r.session.record.Lacking = r.session.shared.lacking
	return strings.Join(shortfalls(r.session.record, []record.Logs{r.session.folders["run"].Logs}), "\n")
}

func lines(word string, size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintln(&text, word, text.Len())
	}
	return text.String()
}

func TestFilesChange(t *testing.T) {
	type files = []string
	for name, tc := range map[string]struct {
		steps     []files
		want      map[string]string
		shortfall string
	}{
		"a log grows, and an empty one is listed": {
			steps: []files{{driver, "one\ntw", "a.err", ""}, {driver, "one\ntwo\n", "serve/b.log", "b"}},
			want:  map[string]string{driver: "one\ntwo\n", "a.err": "", "serve/b.log": "b"},
		},
		"Ray moves a worker's log": {
			steps: []files{{"w.out", "one\n"}, {"old/w.out", "one\ntwo\n"}}, want: map[string]string{"w.out": "one\ntwo\n"},
		},
		"Python rotates a log twice": {
			steps: []files{
				{"a.log", "1\n"}, {"a.log.1", "1\n2\n", "a.log", "3\n4\n5\n"},
				{"a.log.2", "1\n2\n", "a.log.1", "3\n4\n5\n", "a.log", "6\n"},
			},
			want: map[string]string{"a.log": "1\n2\n3\n4\n5\n6\n"},
		},
		"Ray's core rotates a log": {
			steps: []files{{"raylet.out", "1\n"}, {"raylet.1.out", "1\n2\n", "raylet.out", ""}},
			want:  map[string]string{"raylet.out": "1\n2\n"},
		},
		"a log is rewritten": {
			steps:     []files{{"a.log", "first\n"}, {"a.log", "a longer second\n"}},
			want:      map[string]string{"a.log": "first\na longer second\n"},
			shortfall: "Rotation or rewriting took a part of 1 log",
		},
		"names try to leave the folder": {
			steps: []files{{
				"../up", "x", `back\slash`, "x", "new\nline", "x", "/root", "x", "<b>&?#% é.log", "odd", "debug_state.txt", "x",
			}},
			want: map[string]string{"<b>&?#% é.log": "odd"}, shortfall: "their names are not safe",
		},
		"Ray's own logs lose every runtime environment": {
			steps: []files{{"runtime_env_agent.log", `Creating: {"env_vars": {"A": "b"}}` + "\nnext\n", driver, "password=mine\n"}},
			want:  map[string]string{"runtime_env_agent.log": `Creating: {"env_vars": ***********` + "\nnext\n", driver: "password=mine\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1<<30)
			for _, step := range tc.steps {
				r.set(step...)
			}
			if got := r.stored(); !maps.Equal(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			if got := r.shortfalls(); !strings.Contains(got, tc.shortfall) || (got == "") != (tc.shortfall == "") {
				t.Errorf("got the shortfalls %q, want %q", got, tc.shortfall)
			}
		})
	}
}

func TestAGrowingLogIsFetchedOnce(t *testing.T) {
	const rounds = 10
	r, log := newRig(t, 1<<30), lines("line", 3*record.Block)
	for i := range rounds {
		r.set(driver, log[:len(log)*(i+1)/rounds])
	}
	if r.stored()[driver] != log || r.sent > len(log)+rounds*markLength {
		t.Errorf("%d bytes were sent for a log of %d", r.sent, len(log))
	}
}

func TestABrokenReplyLosesAndRepeatsNothing(t *testing.T) {
	r, log := newRig(t, 1<<30), lines("line", 2*record.Block)
	r.cutOff = record.Block * 3 / 4
	r.set(driver, log)
	if !strings.Contains(r.shortfalls(), "cannot be copied at present: pod. The cause: unexpected EOF") {
		t.Errorf("got the shortfalls %q", r.shortfalls())
	}
	r.round()
	r.round()
	if r.stored()[driver] != log || r.shortfalls() != "" {
		t.Errorf("got %d of %d bytes, and the shortfalls %q", len(r.stored()[driver]), len(log), r.shortfalls())
	}
}

func TestTheCapKeepsTheStartAndEndOfEachLog(t *testing.T) {
	const limit = 10 * record.Block
	r := newRig(t, limit)
	slow, flood, short := lines("slow", 12*record.Block), lines("flood", 40*record.Block), lines("short", record.Block)
	for i := range 6 {
		r.set("slow", slow[:len(slow)*(i+1)/6], "short", short, "flood", flood[:len(flood)*(i/5)])
	}
	stored := r.stored()
	for name, whole := range map[string]string{"slow": slow, "flood": flood} {
		start, end, _ := strings.Cut(stored[name], "\n[raykeeper: ")
		_, end, _ = strings.Cut(end, "]\n")
		if len(start) < record.Block || len(end) < record.Block || !strings.HasPrefix(whole, start) || !strings.HasSuffix(whole, end) {
			t.Errorf("%s keeps %d and %d bytes that are not its start and end", name, len(start), len(end))
		}
	}
	if total := len(stored["slow"] + stored["flood"] + short); stored["short"] != short || total > limit+200 || r.sent > 20*record.Block {
		t.Errorf("%d bytes were sent, and %d are kept", r.sent, total)
	}
	if !strings.Contains(r.shortfalls(), "left out of the middle of 2 logs") {
		t.Errorf("got the shortfalls %q", r.shortfalls())
	}
}

func TestALongLivedClusterDropsItsQuietLogs(t *testing.T) {
	r, log := newRig(t, 4*record.Block), lines("line", 3*record.Block)
	r.set("first", log)
	r.set("first", log, "second", log)
	r.set("first", log+"again\n", "second", log)
	want := fmt.Sprintf("[raykeeper: the first %d bytes of this log are no longer kept]\nagain\n", len(log))
	if got := r.stored(); got["first"] != want || !strings.HasSuffix(got["second"], log[len(log)-record.Block:]) {
		t.Errorf("the first log is %.100q, and the second has %d bytes", got["first"], len(got["second"]))
	}
}

func TestAKnownSecretIsMaskedAcrossEveryBoundary(t *testing.T) {
	const secret = "hunter2-0123456789"
	r := newRig(t, 1<<30)
	r.session.shared.learn(map[string]any{"env_vars": map[string]any{"DB_PASSWORD": secret, "MODE": "production"}})
	log := strings.Repeat("in production with "+secret+"\n", 3*record.Block/38)
	r.set(driver, log)
	if r.stored()[driver] != strings.ReplaceAll(log, secret, strings.Repeat("*", len(secret))) {
		t.Error("the log is not the same with the secret masked")
	}
}

func TestManyQuietFilesTakeTurns(t *testing.T) {
	r := newRig(t, 1<<30)
	var files []string
	for i := range watchedLogs + 3*quietPerTurn {
		files = append(files, fmt.Sprint(i, "-a.log"), "")
	}
	r.set(files...)
	r.requests = 0
	r.round()
	if r.requests != watchedLogs+quietPerTurn || !strings.Contains(r.shortfalls(), "more than 30 s late") {
		t.Errorf("a round made %d requests, and the shortfalls are %q", r.requests, r.shortfalls())
	}
	r.files["99-a.log"] = "the last in turn"
	r.round()
	r.round()
	if r.stored()["99-a.log"] == "" {
		t.Error("a quiet file has had no turn")
	}
}

func TestLinesAfter(t *testing.T) {
	at := func(fraction string) time.Time {
		parsed, _ := time.Parse(time.RFC3339Nano, "2027-01-04T10:00:0"+fraction+"Z")
		return parsed
	}
	const two = "2027-01-04T10:00:00.1Z one\n2027-01-04T10:00:00.2Z two\n"
	for name, tc := range map[string]struct {
		stamped     string
		after, last time.Time
		want        string
		more        bool
	}{
		"all":                     {two, time.Time{}, at("0.2"), "one\ntwo\n", false},
		"those not yet read":      {two, at("0.1"), at("0.2"), "two\n", false},
		"the kubelet's own error": {"unable to retrieve container logs", at("0"), at("0"), "", false},
		"a line that the limit cuts": {
			two + "2027-01-04T10:00:00.3Z " + strings.Repeat("x", maxOutput), at("0.1"), at("0.2"), "two\n", true,
		},
		"a second past the limit": {strings.Repeat(two, maxOutput/len(two)+1), at("0.2"), at("1"), "", true},
	} {
		if got, last, more := linesAfter([]byte(tc.stamped), tc.after); string(got) != tc.want || !last.Equal(tc.last) || more != tc.more {
			t.Errorf("%s: got %q, %v and %v", name, got, last, more)
		}
	}
}

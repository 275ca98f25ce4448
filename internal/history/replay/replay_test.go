package replay

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openVersion1 opens a record of the store that pins the format.
func openVersion1(t *testing.T, id string) *Past {
	dir := t.TempDir()
	for _, file := range must(txtar.ParseFile("testdata/version1.txtar")).Files {
		content := file.Data
		if string(content) == "the start\n" {
			content = append(content, bytes.Repeat([]byte("\n"), record.Block-len(content))...)
		}
		if strings.HasSuffix(file.Name, ".gz") {
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			must(writer.Write(content))
			check(t, writer.Close())
			content = packed.Bytes()
		}
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file.Name)), 0o750))
		check(t, os.WriteFile(filepath.Join(dir, file.Name), content, 0o600))
	}
	a := must(archive.Open(t.Context(), "file://"+dir, archive.Limits{Age: math.MaxInt64}))
	return must(Open(t.Context(), a, must(a.Record(t.Context(), id))))
}

func TestAJobOfVersion1(t *testing.T) {
	past, ctx := openVersion1(t, "job"), t.Context()
	d := must(past.Details(ctx))
	var driver, found, packed bytes.Buffer
	check(t, past.DriverLog(ctx, &driver, 0))
	check(t, past.Search(ctx, &found, must(record.NewSearch("the [set]|no longer"))))
	check(t, past.Pack(ctx, &packed, "worker"))
	var files []string
	for reader := tar.NewReader(&packed); ; {
		header, err := reader.Next()
		if err != nil {
			break
		}
		files = append(files, strings.TrimPrefix(header.Name, "worker/earlier-run-1/"))
	}
	for got, want := range map[string]string{
		fmt.Sprintln(d.Result, *d.ExitCode, d.RayVersion, d.Shortfalls, d.Attempts): "Failed 1 2.54.0 " +
			"[A shortfall.] [{train-1 shared exit code 1}]",
		fmt.Sprintln(len(d.Sessions), d.Sessions[0].Pods[1].State(), d.AllEvents()[0].Message): "1 OutOfMemory attempt 1 failed",
		fmt.Sprintln(len(d.Jobs), d.FailedTaskCount, d.FailedTasks[0].Name):                    "1 1 broken",
		strings.Join(strings.Fields(driver.String()), " "): "the start [raykeeper: 524288 bytes are left out here, " +
			"to keep the session within its cap] the end",
		found.String(): "head/job-driver-train-1.log:1:the start\n" +
			"head/job-driver-train-1.log:262137:[raykeeper: 524288 bytes are left out here, to keep the session within its cap]\n" +
			"head/job-driver-train-1.log:262138:the end\nworker/earlier-run-1/worker-aa-02000000-7.out:2:in the task",
		strings.Join(files, " "):                    "serve/a.log worker-aa-02000000-7.out worker-bb-03000000-8.out",
		string(must(past.Pod(ctx, "worker"))):       `{"kind":"Pod"}`,
		fmt.Sprint(past.DriverLog(ctx, &driver, 2)): "the job has no attempt 2: choose from 1 to 1",
	} {
		if strings.TrimSpace(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheDashboardOfVersion1(t *testing.T) {
	past := openVersion1(t, "session")
	const where = "&filter_predicates=%3D&filter_keys="
	for route, want := range map[string]string{
		"/api/jobs/":         `[{"submission_id":"train-1"`,
		"/api/jobs/03000000": `{"submission_id":"other"`,
		"/api/jobs/none":     `error: the session has no job "none"`,
		"/nodes":             `"state":"ALIVE"}}], "nodeLogicalResources": {}}}`,
		"/nodes/n1":          `"detail":{"actors":{},"hostname":"worker"`,
		"/logical/actors":    `{"a1": {"actorId":"a1"`,
		"/logical/actors/a1": `"detail":{"actorId":"a1"`,
		"/api/v0/tasks?" + where + "job_id&filter_values=02000000":           `"name":"fine","state":"FINISHED"}], "total": 2,`,
		"/api/v0/tasks?limit=1" + where + "task_id&filter_values=t102000000": `"state":"FAILED"`,
		"/api/v0/tasks?" + where + "name&filter_values=others":               `"task_log_info":{}`,
		"/api/v0/tasks?limit=2":    `"total": 3, "num_after_truncation": 2`,
		"/api/v0/placement_groups": `"result": [], "total": 0`,
		"/api/v0/tasks/summarize?" + where + "job_id&filter_values=02000000": "as Ray gave it",
		"/api/v0/tasks/timeline?job_id=../../../job":                         "[]",
		"/api/v0/logs?node_id=n1": `["serve/","worker-aa-02000000-7.out",` +
			`"worker-bb-03000000-8.out"]`,
		"/api/v0/logs?node_id=n1&glob=serve/*":                              `["serve/a.log"]`,
		"/api/v0/logs?node_id=n2":                                           `"internal":[]`,
		"/api/v0/logs/file?task_id=t102000000&format=leading_1":             "1in the task\n",
		"/api/v0/logs/file?task_id=t303000000":                              "before\nin the task\n",
		"/api/v0/logs/file?actor_id=a1&lines=1&format=leading_1":            "1in the task\n",
		"/api/v0/logs/file?node_id=unknown&filename=job-driver-train-1.log": "the end\n",
		"/api/v0/logs/file?node_id=n1&filename=../index.json":               `error: the log "../index.json" is not in the history`,
		"/worker/traceback":                                                 "error: a past session cannot answer that",
	} {
		reply := httptest.NewRecorder()
		err := Dashboard(past.archive, past.record, reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, route, nil))
		got := reply.Body.String()
		if err != nil {
			got = "error: " + err.Error()
		} else if reply.Header().Get("Content-Type") == "application/json" && !json.Valid([]byte(got)) {
			t.Errorf("%s gives no JSON: %s", route, got)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %.300q, want %q in it", route, got, want)
		}
	}
}

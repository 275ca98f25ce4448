package ray

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// cannedReply answers every request alike, with no network.
type cannedReply struct {
	code int
	body string
}

func (c cannedReply) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: c.code, Body: io.NopCloser(strings.NewReader(c.body))}, nil
}

func fits(t *testing.T, text string, limit int) {
	t.Helper()
	if len(text) > limit || !utf8.ValidString(text) {
		t.Fatalf("%d bytes are over %d, or not UTF-8: %q", len(text), limit, text)
	}
}

func serveStatusFits(t *testing.T, status *ServeStatus) {
	t.Helper()
	for _, app := range status.Apps {
		fits(t, app.Message, MaxServeMessage)
		for _, deployment := range app.Deployments {
			fits(t, deployment.Message, MaxServeMessage)
		}
	}
}

// Whatever a dashboard says, what comes out is fit for an object's status.
func FuzzDashboardReplies(f *testing.F) {
	f.Add(uint8(0), `{"status": "FAILED", "message": "no, last available logs:\nx", "start_time": 9e18, "end_time": 999999999999999999}`)
	f.Add(uint8(0), `{"status": "RUNNING", "message": "`+strings.Repeat("é", MaxJobMessage)+`", "end_time": 999999999999999999}`)
	f.Add(uint8(0), `{"applications": {"a": {"message": "\u001b[1mx", "deployed_app_config": {},
		"deployments": {"M": {"replicas": [{"state": "RUNNING"}], "deployment_config": {"autoscaling_config": {"policy": {}}}}}}}}`)
	f.Add(uint8(1), `ValidationError(errors=[{'loc': ('applications', 0,), 'msg': 'bad \'name\''}])`)
	f.Add(uint8(3), "Traceback:\n  File \"a\", in parse_obj\nValueError: Job a already exists\xff\n.")
	f.Fuzz(func(t *testing.T, code uint8, body string) {
		relay := WithRelay(cannedReply{[]int{200, 400, 404, 500}[code%4], body})
		jobs, serve := NewJobs("head:8265", relay), NewServe("head:8265", relay)
		job, jobErr := jobs.Get(t.Context(), "id")
		if job != nil {
			fits(t, job.Message, MaxJobMessage)
			fits(t, job.Log, MaxJobLog)
			if _, err := json.Marshal([]any{job.Start.UTC(), job.End.UTC()}); err != nil || !slices.Contains(jobStatuses, job.Status) {
				t.Fatalf("%+v cannot be stored: %v", job, err)
			}
		}
		status, serveErr := serve.Status(t.Context())
		if status != nil {
			serveStatusFits(t, status)
			if again, _ := serve.Status(t.Context()); !reflect.DeepEqual(status, again) {
				t.Fatalf("one reply gives %+v and %+v", status, again)
			}
		}
		work := NewWork("head:8265", relay)
		drivers, driversErr := work.Drivers(t.Context())
		for _, name := range drivers.Running {
			fits(t, name, 2*maxName)
		}
		_, _, actorsErr := work.Actors(t.Context())
		submitErr, deployErr := jobs.Submit(t.Context(), nil), serve.Deploy(t.Context(), nil)
		for _, err := range []error{jobErr, serveErr, driversErr, actorsErr, submitErr, deployErr} {
			if err != nil {
				fits(t, err.Error(), 4*maxErrorText)
			}
		}
	})
}

// The reader of a log's tail agrees with encoding/json.
func FuzzLogTail(f *testing.F) {
	f.Add("one\ntwo\n", uint8(5))
	f.Add(strings.Repeat("\\\"<é\U0001F600\x01\n", 50), uint8(30))
	f.Fuzz(func(t *testing.T, log string, limit uint8) {
		_, _ = readLogTail(bufio.NewReader(strings.NewReader(`{"logs": "`+log)), int(limit)) // It must not panic.
		log = strings.ToValidUTF8(log, "")
		reply, err := json.Marshal(map[string]string{"logs": log})
		if err != nil {
			t.Fatal(err)
		}
		tail, err := readLogTail(bufio.NewReader(bytes.NewReader(reply)), int(limit))
		if err != nil || len(tail) > int(limit) || !strings.HasSuffix(log, tail) || len(log) <= int(limit) && tail != log {
			t.Fatalf("the last %d bytes of %q are given as %q: %v", limit, log, tail, err)
		}
	})
}

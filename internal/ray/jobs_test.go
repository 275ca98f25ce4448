package ray_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

func startDashboard(t *testing.T) (*raytest.Dashboard, *ray.Jobs) {
	t.Helper()
	server := must(raytest.ListenDashboard("127.0.0.1:0"))
	client := ray.NewJobs(server.Address())
	t.Cleanup(server.Close)
	t.Cleanup(client.Close)
	return server, client
}

// answering returns a client whose every request gets this reply.
func answering(t *testing.T, status int, body string) *ray.Jobs {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" || r.UserAgent() != "raykeeper" {
			t.Errorf("got a request for %s from %q", r.URL, r.UserAgent())
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return ray.NewJobs(server.Listener.Addr().String())
}

func TestJobLife(t *testing.T) {
	server, client := startDashboard(t)
	ctx, id := t.Context(), "a/b?c#d é"
	if job := must(client.Get(ctx, id)); job != nil || client.Stop(ctx, id) != nil {
		t.Fatalf("an unknown job: got %+v, or an error from Stop", job)
	}
	for range 2 {
		if err := client.Submit(ctx, []byte(`{"entrypoint":"true","submission_id":"`+id+`"}`)); err != nil {
			t.Fatal(err)
		}
	}
	if job := must(client.Get(ctx, id)); job.Status != "RUNNING" || !job.End.IsZero() || len(server.Submissions()) != 2 {
		t.Fatalf("after two submissions: %+v", job)
	}
	if err := client.Stop(ctx, id); err != nil || must(client.Get(ctx, id)).Status != "STOPPED" {
		t.Fatalf("not stopped: %v", err)
	}
	failed := ray.Job{
		Status: "FAILED", Message: "Job entrypoint command failed with exit code 7", ErrorType: "JOB_ENTRYPOINT_COMMAND_ERROR",
		Start: time.UnixMilli(1000), End: time.UnixMilli(2500), ExitCode: new(int32(7)), Log: "one\n, last available logs:\ntwo\n",
	}
	server.SetJob(id, failed)
	same(t, &failed, must(client.Get(ctx, id)))
	server.SetSession("next")
	if must(client.Session(ctx)) != "next" || must(client.Get(ctx, id)) != nil {
		t.Error("the restarted head kept its session or its job")
	}
}

func TestJobTextIsBounded(t *testing.T) {
	server, client := startDashboard(t)
	long := "first\n" + strings.Repeat("é", 50_000) + "\nlast"
	server.SetJob("j", ray.Job{Status: "FAILED", Message: long, ErrorType: long, ExitCode: new(int32(1)), Log: long})
	job := must(client.Get(t.Context(), "j"))
	if len(job.Message) > ray.MaxJobMessage || !strings.HasPrefix(job.Message, "first") || !strings.HasSuffix(job.Message, "last") ||
		job.Log != "last" || len(job.ErrorType) > 256 || !utf8.ValidString(job.Message+job.ErrorType) {
		t.Errorf("got %.3000v", job)
	}
}

func TestFaultsAreErrors(t *testing.T) {
	server, client := startDashboard(t)
	for name, inject := range map[string]func(){"hang": server.Hang, "garble": server.Garble, "fail": func() { server.Fail(503) }} {
		inject()
		ctx, cancel := context.WithCancel(t.Context())
		if name == "hang" {
			time.AfterFunc(20*time.Millisecond, cancel)
		}
		_, session := client.Session(ctx)
		_, get := client.Get(ctx, "j")
		_, tail := client.LogTail(ctx, "j", 10)
		for i, err := range []error{session, get, tail, client.Stop(ctx, "j"), client.Submit(ctx, []byte("{}"))} {
			if _, rejected := errors.AsType[*ray.Rejected](err); err == nil || rejected {
				t.Errorf("%s, call %d: got %v", name, i, err)
			}
		}
		cancel()
		server.Heal()
		must(client.Session(t.Context()))
	}
}

func TestForeignReplies(t *testing.T) {
	tooLong := `{"status":"RUNNING","ray_version":"2"}` + strings.Repeat(" ", 9<<20)
	for _, body := range []string{"", "null", "{}", "[]", `{"status":"LOST"}`, `{"logs":"cut`, tooLong} {
		client := answering(t, http.StatusOK, body)
		_, session := client.Session(t.Context())
		_, get := client.Get(t.Context(), "j")
		if _, tail := client.LogTail(t.Context(), "j", 10); session == nil || get == nil || tail == nil {
			t.Errorf("%.40q: got %v, %v and %v", body, session, get, tail)
		}
	}
	if session := must(answering(t, http.StatusOK, `{"ray_version":"2.5.0"}`).Session(t.Context())); session != "" {
		t.Errorf("a Ray without sessions: got %q", session)
	}
}

func TestSubmitVerdicts(t *testing.T) {
	const frames = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\n    ^^^\n"
	const fromAgent = frames + "RuntimeError: Request failed with status code "
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{400, frames + "TypeError: bad field\n", "TypeError: bad field"},
		{401, "", ""},
		{403, "", ""},
		{404, "", "the dashboard answered 404"},
		{500, fromAgent + "400: " + frames + "ValueError: bad env\nin two lines\n.\n", "ValueError: bad env\nin two lines"},
		{500, fromAgent + "500: " + frames + "RpcError: unavailable\n.\n", ""},
		{500, "No available agent to submit job, please try again later.", ""},
		{429, "slow down", ""},
		{307, "", ""},
	} {
		err, got := answering(t, test.status, test.body).Submit(t.Context(), []byte("{}")), ""
		if rejected, ok := errors.AsType[*ray.Rejected](err); ok {
			got = rejected.Message
		}
		if err == nil || got != test.want {
			t.Errorf("%d %q: got %v, want the verdict %q", test.status, test.body, err, test.want)
		}
	}
}

func TestLastLines(t *testing.T) {
	for limit, want := range map[int]string{0: "", 2: "\n", 3: "é\n", 4: "cé\n", 6: "cé\n", 7: "bb\ncé\n", 9: "a\nbb\ncé\n"} {
		if got := ray.LastLines("a\nbb\ncé\n", limit); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestLogTailIsTheEndOfTheWholeLog(t *testing.T) {
	// Python writes anything beyond ASCII as escapes.
	source := map[string]string{"a": "a", "\n": `\n`, `"`: `\"`, `\`: `\\`, "u": "u", "\x01": `\u0001`, "é": `\u00e9`, "😀": `\ud83d\ude00`}
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "\n", `"`, `\`, "u", "\x01", "é", "😀"}), 1, 30)
	rapid.Check(t, func(r *rapid.T) {
		var log, written string
		for _, piece := range pieces.Draw(r, "pieces") {
			log, written = log+piece, written+source[piece]
		}
		times, limit := rapid.IntRange(0, 300).Draw(r, "times"), rapid.IntRange(0, 60).Draw(r, "limit")
		client := answering(t, http.StatusOK, `{"logs": "`+strings.Repeat(written, times)+`"}`)
		defer client.Close()
		got, err := client.LogTail(t.Context(), "j", limit)
		if want := ray.LastLines(strings.Repeat(log, times), limit); err != nil || got != want {
			r.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

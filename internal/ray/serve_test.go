package ray_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// serveAnswering returns a client of a dashboard that has one answer to everything.
func serveAnswering(t *testing.T, code int, body string) *ray.Serve {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		want := map[string]string{"GET": "/api/serve/applications/?api_type=declarative", "PUT": "/api/serve/applications/"}
		if r.RequestURI != want[r.Method] {
			t.Errorf("unexpected %s %s", r.Method, r.RequestURI)
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	client := ray.NewServe(server.Listener.Addr().String())
	t.Cleanup(client.Close)
	return client
}

func serveStatus(t *testing.T, body string) *ray.ServeStatus {
	t.Helper()
	return must(serveAnswering(t, 200, body).Status(t.Context()))
}

func TestServeStatus(t *testing.T) {
	got := serveStatus(t, `{"target_capacity": 50.0, "proxies": {
		"a": {"node_ip": "10.0.0.2", "status": "HEALTHY"}, "b": {"node_ip": "10.0.0.3", "status": "DRAINING"},
		"c": {"node_ip": "10.0.0.1", "status": "HEALTHY"}},
	"applications": {
		"script": {"status": "RUNNING", "source": "imperative"},
		"gone": {"status": "DELETING", "source": "declarative", "deployed_app_config": null, "deployments": {}},
		"": {"status": "DEPLOYING", "message": "\u001b[36mwait\u001b[39m\n",
			"deployed_app_config": {"import_path": "m:a", "args": {"n": 12345678901234567890}},
			"deployments": {
				"Fixed": {"status": "HEALTHY", "target_num_replicas": 1, "deployment_config": {"num_replicas": 1}, "replicas": []},
				"Auto": {"status": "UPSCALING", "message": "more", "target_num_replicas": 4,
					"deployment_config": {"autoscaling_config": {"min_replicas": 1, "max_replicas": 5, "_policy": "x"}},
					"replicas": [{"state": "RUNNING", "node_ip": "10.0.0.2"}, {"state": "STARTING", "node_ip": null},
						{"state": "RUNNING", "node_ip": "10.0.0.1"}, {"state": "RUNNING", "node_ip": "10.0.0.2"},
						{"state": "STOPPING", "node_ip": "10.0.0.3"}]}}}}}`)
	ips := []string{"10.0.0.1", "10.0.0.2"}
	want := &ray.ServeStatus{TargetCapacity: new(50.0), Proxies: ips, Apps: map[string]ray.ServeApp{
		"gone": {Status: "DELETING"},
		"default": {
			Status: "DEPLOYING", Message: "wait", Config: json.RawMessage(`{"args":{"n":12345678901234567890},"import_path":"m:a"}`),
			Deployments: map[string]ray.ServeDeployment{
				"Fixed": {Status: "HEALTHY", Target: 1},
				"Auto": {
					Status: "UPSCALING", Message: "more", Target: 4, Running: 3, NodeIPs: ips,
					Autoscaling: json.RawMessage(`{"max_replicas":5,"min_replicas":1}`),
				},
			},
		},
	}}
	same(t, want, got)
	if diff := cmp.Diff(&ray.ServeStatus{}, serveStatus(t, `{"applications": {}, "proxies": {}, "target_capacity": null}`)); diff != "" {
		t.Errorf("before Serve starts: %s", diff)
	}
}

func TestServeStatusWithholdsAutoscalingThatRayCouldNotImport(t *testing.T) {
	const builtIn, env = "ray.serve.x:default", `{"working_dir": "s3://b/c.zip"}`
	for _, c := range []struct {
		policy, router, env string
		given               bool
	}{
		{builtIn, builtIn, env, true},
		{"mine:policy", "mine:Router", `{}`, true},
		{"mine:policy", builtIn, env, false},
		{builtIn, "rayon:Router", env, false},
	} {
		status := serveStatus(t, fmt.Sprintf(`{"applications": {"a": {"deployed_app_config": {"runtime_env": %s},
			"deployments": {"D": {"deployment_config": {"autoscaling_config": {"policy": {"policy_function": %q}},
			"request_router_config": {"request_router_class": %q}}}}}}}`, c.env, c.policy, c.router))
		if got := status.Apps["a"].Deployments["D"].Autoscaling; strings.Contains(string(got), c.policy) != c.given {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestServeMessagesKeepTheirEnd(t *testing.T) {
	text, _ := json.Marshal("Deploying failed:\n" + strings.Repeat("  File \"é.py\"\n", 5000) + "ImportError: no torch")
	app := serveStatus(t, fmt.Sprintf(`{"applications": {"a": {"message": %s, "deployments": {"D": {"message": %[1]s}}}}}`, text)).Apps["a"]
	for _, got := range []string{app.Message, app.Deployments["D"].Message} {
		if len(got) > ray.MaxServeMessage || !utf8.ValidString(got) || !strings.HasSuffix(got, "ImportError: no torch") {
			t.Errorf("got %d bytes: %s", len(got), got)
		}
	}
}

func TestServeStatusRefusesOtherReplies(t *testing.T) {
	const empty = `{"applications": {}}`
	serveStatus(t, empty+strings.Repeat(" ", 9<<20))
	for _, body := range []string{"", "<html>", "{}", "null", `{"applications": []}`, empty + strings.Repeat(" ", 32<<20)} {
		if status, err := serveAnswering(t, 200, body).Status(t.Context()); err == nil {
			t.Errorf("%.30q gave %+v", body, status)
		}
	}
}

func TestDeployTellsVerdictsFromFaults(t *testing.T) {
	const frame = "Traceback (most recent call last):\n  File \"x.py\", line 1, in %s\n    call()\n%s\n"
	for name, c := range map[string]struct {
		code          int
		body, verdict string
	}{
		"schema": {
			400,
			`ValidationError(model='ServeDeploySchema', errors=[` +
				`{'loc': ('applications', 0, '__root__'), 'msg': 'it\'s "bad"', 'type': 'value_error'}, ` +
				`{'loc': ('target_capacity',), 'msg': " isn't <= 100", 'type': 'x', 'ctx': {'limit_value': 100}}, ` +
				`{'loc': ('__root__',), 'msg': "'NoneType' object is not iterable", 'type': 'type_error'}])`,
			`applications.0: it's "bad"; target_capacity: isn't <= 100`,
		},
		"whole config": {400, `ValidationError(errors=[{'loc': ('__root__',), 'msg': 'no host here', 'type': 'x'}])`, "no host here"},
		"controller": {
			400, "\x1b[36mray::Serve\x1b[39m\n" + fmt.Sprintf(frame, "apply", "\x1b[31mValueError: bad\x1b[0m"), "ValueError: bad",
		},
		"validator": {500, fmt.Sprintf(frame, "parse_obj", "AttributeError: no decode"), "AttributeError: no decode"},
		"options":   {500, fmt.Sprintf(frame, "start", "pydantic.v1.ValidationError: port"), "pydantic.v1.ValidationError: port"},
		"too large": {413, "", "the dashboard answered 413"},
		"store":     {400, fmt.Sprintf(frame, "put", "ray.serve.kv_store.KVStoreError: 14"), ""},
		"no actor":  {500, fmt.Sprintf(frame, "get_actor", "ValueError: Failed to look up actor"), ""},
		"no token":  {401, "Unauthorized", ""},
		"no Serve":  {501, "Serve dependencies are not installed", ""},
		"busy":      {503, "retry later", ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := serveAnswering(t, c.code, c.body).Deploy(t.Context(), []byte("{}"))
			rejected, isVerdict := errors.AsType[*ray.Rejected](err)
			if err == nil || isVerdict != (c.verdict != "") || isVerdict && rejected.Message != c.verdict {
				t.Errorf("got %#v, want the verdict %q", err, c.verdict)
			}
		})
	}
}

func TestProxyHealthy(t *testing.T) {
	for code, want := range map[int]bool{200: true, 302: false, 503: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/-/healthz" {
				t.Errorf("got %s", r.URL)
			}
			w.WriteHeader(code)
		}))
		proxy := ray.NewServeProxy(server.Listener.Addr().String())
		if got := proxy.Healthy(t.Context()); got != want {
			t.Errorf("%d gave %t", code, got)
		}
		proxy.Close()
		server.Close()
	}
}

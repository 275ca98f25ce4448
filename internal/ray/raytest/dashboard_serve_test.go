package raytest

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestDashboardServesServe(t *testing.T) {
	d, err := ListenDashboard("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	client := ray.NewServe(d.Address())
	defer client.Close()
	deploy := func(config string) {
		t.Helper()
		if err := client.Deploy(t.Context(), []byte(config)); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want ray.ServeStatus, healthy bool) {
		t.Helper()
		got, err := client.Status(t.Context())
		if diff := cmp.Diff(&want, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		proxy := ray.NewServeProxy(d.Address())
		defer proxy.Close()
		if got := proxy.Healthy(t.Context()); got != healthy {
			t.Fatalf("the proxy's health is %t", got)
		}
	}
	expect(ray.ServeStatus{}, false)

	deploy(`{"applications":[{},{"name":"a"}],"target_capacity":20}`)
	config := json.RawMessage(`{"name":"a"}`)
	expect(ray.ServeStatus{TargetCapacity: new(20.0), Apps: map[string]ray.ServeApp{
		"default": {Status: "RUNNING", Config: json.RawMessage("{}")}, "a": {Status: "RUNNING", Config: config},
	}}, true)

	ips := []string{"10.0.0.1", "10.0.0.2"}
	deployments := map[string]ray.ServeDeployment{
		"Auto":  {Status: "UPSCALING", Target: 4, Running: 3, NodeIPs: ips, Autoscaling: json.RawMessage(`{"max_replicas":5}`)},
		"Fixed": {Status: "HEALTHY", Target: 1, Running: 1},
	}
	d.SetApp("a", ray.ServeApp{Status: "RUNNING", Deployments: deployments})
	d.SetProxies(ips...)
	d.SetDeployResult("DEPLOYING", "wait")
	deploy(`{"applications":[{"name":"a"}]}`)
	want := ray.ServeStatus{Proxies: ips, Apps: map[string]ray.ServeApp{
		"a": {Status: "DEPLOYING", Message: "wait", Config: config, Deployments: deployments},
	}}
	expect(want, true)

	d.RejectDeploys("bad route")
	err = client.Deploy(t.Context(), []byte(`{"applications":[]}`))
	if rejected, ok := errors.AsType[*ray.Rejected](err); !ok || rejected.Message != "bad route" || len(d.Deploys()) != 3 {
		t.Fatalf("got %v after %d deploys", err, len(d.Deploys()))
	}
	d.SetProxyHealthy(false)
	expect(want, false)

	d.SetProxyHealthy(true)
	d.SetSession("next")
	if got, err := client.Session(t.Context()); got != "next" {
		t.Fatalf("got the session %q, %v", got, err)
	}
	expect(ray.ServeStatus{Proxies: ips}, false)
	d.RejectDeploys("")
	deploy(`{"applications":[]}`)
}

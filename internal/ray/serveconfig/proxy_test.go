package serveconfig

import (
	"strings"
	"testing"
)

func TestProxyOfAndPin(t *testing.T) {
	const servicer = `"grpc_servicer_functions": ["a.b"]`
	for config, want := range map[string]Proxy{
		`{"http_options": {"port": 70000}, "proxy_location": "Here", "grpc_options": {"port": 1}}`: {},

		`{"http_options": {"port": "9000"}, "proxy_location": "HeadOnly"}`: {HTTPPort: 9000, Location: HeadOnly},
		`{"grpc_options": {` + servicer + `}}`:                             {GRPCPort: 9000},
		`{"grpc_options": {"port": 1, ` + servicer + `}}`:                  {GRPCPort: 1},
	} {
		if got := ProxyOf([]byte(config)); got != want || string(want.Pin([]byte(config))) != config {
			t.Errorf("%s gives %+v, want %+v", config, got, want)
		}
		other := `{"http_options": {"port": 2}, "proxy_location": "Disabled"}`
		if want.GRPCPort != 0 {
			other = `{"grpc_options": {"port": 2, ` + servicer + `}}`
		}
		if pinned := want.Pin([]byte(other)); len(want.Differences(ProxyOf(pinned))) > 0 {
			t.Errorf("%+v pins %s", want, pinned)
		}
	}
}

func TestAbsent(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "# later\n": true, "applications: []": true,
		"application: []": false, "applications: [": false, "applications: [{}]": false,
	} {
		if Absent(text) != want {
			t.Errorf("%q gives %t", text, !want)
		}
	}
}

func TestCapacityScalesTheConfigsOwn(t *testing.T) {
	got, err := Compose([]byte(`{"target_capacity": 40}`), nil, false, new(int32(50)))
	if err != nil || !strings.Contains(string(got), `"target_capacity":20`) {
		t.Errorf("got %s, %v", got, err)
	}
}

package serveconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
)

// The values of proxy_location other than its default, EveryNode.
const (
	HeadOnly = "HeadOnly"
	Disabled = "Disabled"
)

// The ports of a config that names none.
const (
	defaultHTTPPort = 8000
	defaultGRPCPort = 9000
)

// Proxy says where Serve takes requests. Ray reads it from the first config that a cluster gets,
// and ignores it in later ones. The zero value stands for Ray's defaults.
type Proxy struct {
	// HTTPPort is 0 if the config names none.
	HTTPPort int32 `json:"httpPort,omitempty"`
	// GRPCPort is 0 if the config has no gRPC servicer, since Serve then starts no gRPC server.
	GRPCPort int32 `json:"grpcPort,omitempty"`
	// Location is HeadOnly, Disabled, or empty for every node.
	Location string `json:"location,omitempty"`
}

// ProxyOf reads a result of Parse. A value that Ray will reject counts as none. Without a config,
// there is no proxy.
func ProxyOf(config []byte) Proxy {
	root, err := decode(config)
	if err != nil {
		return Proxy{Location: Disabled}
	}
	http, _ := root["http_options"].(object)
	proxy := Proxy{HTTPPort: portIn(http, 0)}
	grpc, _ := root["grpc_options"].(object)
	if servicers, _ := grpc["grpc_servicer_functions"].([]any); len(servicers) > 0 {
		proxy.GRPCPort = portIn(grpc, defaultGRPCPort)
	}
	if location, _ := root["proxy_location"].(string); location == HeadOnly || location == Disabled {
		proxy.Location = location
	}
	return proxy
}

// portIn returns the port in a config's options. It accepts a quoted number, as Ray does.
func portIn(options object, unset int32) int32 {
	port, err := strconv.ParseFloat(fmt.Sprint(options["port"]), 64)
	if err == nil && port >= 1 && port <= math.MaxUint16 {
		return int32(port)
	}
	return unset
}

// Differences names the keys of a config in which two proxies differ.
func (p Proxy) Differences(other Proxy) []string {
	var keys []string
	if p.httpPort() != other.httpPort() {
		keys = append(keys, "http_options.port")
	}
	if p.GRPCPort != other.GRPCPort {
		keys = append(keys, "grpc_options")
	}
	if p.Location != other.Location {
		keys = append(keys, "proxy_location")
	}
	return keys
}

func (p Proxy) httpPort() int32 { return cmp.Or(p.HTTPPort, defaultHTTPPort) }

// Pin returns the config with the ports and location of p, so that a head which restarts listens
// where its cluster's probes and Services expect it. A config that agrees with p keeps its bytes.
func (p Proxy) Pin(config []byte) []byte {
	root, err := decode(config)
	if err != nil || len(p.Differences(ProxyOf(config))) == 0 {
		return config
	}
	setPort(root, "http_options", p.httpPort())
	if p.GRPCPort != 0 {
		setPort(root, "grpc_options", p.GRPCPort)
	}
	delete(root, "proxy_location")
	if p.Location != "" {
		root["proxy_location"] = p.Location
	}
	return encode(root)
}

func setPort(root object, key string, port int32) {
	options, isObject := root[key].(object)
	if !isObject {
		options = object{}
		root[key] = options
	}
	options["port"] = json.Number(fmt.Sprint(port))
}

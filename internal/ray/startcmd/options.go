// Package startcmd knows the `ray start` command: its options, and the ones that a group of Pods gets.
package startcmd

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// Kind is the type of an option's value.
type Kind int

// The kinds of options. Unknown is for names that neither Ray 2.39 nor Ray 2.54 has.
const (
	Unknown  Kind = iota
	Text          // anything
	Switch        // takes no value
	Bool          // takes true or false
	Integer       // a whole number, not negative
	Number        // a decimal number, not negative
	Port          // 0 to 65535
	PortList      // ports with commas between
	Object        // a JSON object
	Choice        // one of Choices
)

// Ports that Ray, or the operator, uses unless rayStartParams name others.
const (
	GCSPort       = 6379
	DashboardPort = 8265
	ClientPort    = 10001
	ServePort     = 8000
	MetricsPort   = 8080
	AgentPort     = 52365
)

// kinds follows the `start` command in ray/scripts/scripts.py.
var kinds = index(map[Kind]string{
	Text: `address autoscaling-config cgroup-path dashboard-host labels labels-file node-ip-address
		node-name object-spilling-directory plasma-directory plasma-store-socket-name raylet-socket-name
		redis-password redis-username storage temp-dir tracing-startup-hook`,
	Switch: `block disable-usage-stats enable-object-reconstruction enable-resource-isolation head
		no-monitor no-redirect-output ray-debugger-external verbose`,
	Bool:    `include-dashboard include-log-monitor`,
	Integer: `memory num-cpus num-gpus object-store-memory redis-max-memory system-reserved-memory`,
	Number:  `system-reserved-cpu`,
	Port: `dashboard-agent-grpc-port dashboard-agent-listen-port dashboard-grpc-port dashboard-port
		gcs-server-port max-worker-port metrics-export-port min-worker-port node-manager-port
		object-manager-port port ray-client-server-port runtime-env-agent-port`,
	PortList: `redis-shard-ports worker-port-list`,
	Object:   `resources system-config`,
	Choice:   `log-color log-style`,
})

var (
	optionName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
	pythonInt  = regexp.MustCompile(`^[+-]?[0-9]+(_[0-9]+)*$`)
)

func index(names map[Kind]string) map[string]Kind {
	byName := map[string]Kind{}
	for kind, list := range names {
		for name := range strings.FieldsSeq(list) {
			byName[name] = kind
		}
	}
	return byName
}

// KindOf returns the kind of the named option.
func KindOf(name string) Kind { return kinds[name] }

// Choices returns the values of an option of kind Choice.
func Choices(name string) []string {
	if name == "log-color" {
		return []string{"auto", "false", "true"}
	}
	return []string{"auto", "record", "pretty"}
}

// HeadOnly reports whether a worker that is given the option exits.
func HeadOnly(name string) bool {
	return slices.Contains([]string{"head", "port", "redis-shard-ports", "include-dashboard", "system-config"}, name)
}

// IsName reports whether name has the form of an option's name, and so means nothing to a shell.
func IsName(name string) bool { return optionName.MatchString(name) }

// Omitted reports whether the value "false" leaves the option out.
func Omitted(name string, value shellword.Word) bool {
	return strings.EqualFold(value.Text, "false") && KindOf(name) != Bool && name != "log-color"
}

// ParseInt reads an integer as Python does.
func ParseInt(text string) (int64, bool) {
	text = strings.TrimSpace(text)
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	return n, err == nil && pythonInt.MatchString(text)
}

// ParseBool reads a boolean as Ray's command line does.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "true", "t", "yes", "y", "on":
		return true, true
	case "0", "false", "f", "no", "n", "off":
		return false, true
	}
	return false, false
}

// PortOf returns the port that params give the named option, or fallback if they give none. It is
// not known when Ray or the shell picks it in the container.
func PortOf(params map[string]string, name string, fallback int32) (port int32, known bool) {
	value, set := params[name]
	word := shellword.Parse(value)
	if !set || Omitted(name, word) {
		return fallback, true
	}
	if n, ok := ParseInt(word.Text); ok && n > 0 && n <= 65535 {
		return int32(n), true
	}
	return fallback, false
}

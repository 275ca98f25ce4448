package validate

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

func (g group) checkParams() {
	path := g.field("rayStartParams")
	if g.tooManyParams() {
		path.forbid(fmt.Sprintf(
			"may hold at most %d options and %d bytes; remove or shorten some", MaxParams, MaxParamBytes))
		return
	}
	for _, name := range keys(g.Params) {
		value := g.Params[name]
		word := shellword.Parse(value)
		switch at := path.field(name); {
		case !startcmd.IsName(name):
			path.invalid(redact.Key(name),
				"a key is the name of a `ray start` option, such as num-cpus: "+
					"use only letters, digits, '-' and '_', with no leading dashes")
		case name == "labels":
			at.forbid("use the group's labels field")
		case strings.ContainsRune(value, 0):
			at.invalid(omitted, "an argument cannot hold a NUL character; remove it")
		case startcmd.Omitted(name, word) || name == "block":
		case !g.Head && startcmd.HeadOnly(name):
			at.forbid("`ray start` accepts it only on the head; remove it from the worker group")
		default:
			if problem := valueProblem(name, word); problem != "" {
				at.invalid(shownParam(name, value), problem)
			}
		}
	}
}

// shownParam leaves out JSON, such as a system-config with the credentials of a bucket. Once that is
// malformed, nothing tells a secret in it from the rest.
func shownParam(name, value string) any {
	if startcmd.KindOf(name) == startcmd.Object && name != "resources" {
		return omitted
	}
	return value
}

func (g group) tooManyParams() bool {
	size := 0
	for name, value := range g.Params {
		size += len(name) + len(value)
	}
	return len(g.Params) > MaxParams || size > MaxParamBytes
}

// valueProblem says why `ray start` would refuse the value, or returns "".
func valueProblem(name string, word shellword.Word) string {
	kind, text := startcmd.KindOf(name), word.Text
	if kind == startcmd.Switch && !strings.EqualFold(text, "true") {
		return `the option takes no value; write "true" or "false"`
	}
	if word.Expands {
		return ""
	}
	switch kind {
	case startcmd.Bool:
		_, ok := startcmd.ParseBool(text)
		return unless(ok, `must be "true" or "false"`)
	case startcmd.Integer:
		n, ok := startcmd.ParseInt(text)
		return unless(ok && n >= 0, "`ray start` accepts only an integer, 0 or more; "+integerHint(name, text))
	case startcmd.Number:
		f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return unless(err == nil && f >= 0 && !math.IsInf(f, 0), `must be a number, 0 or more, such as "0.5"`)
	case startcmd.Port:
		if n, ok := startcmd.ParseInt(text); name == "port" && ok && n == 0 {
			return "workers cannot find a GCS on a random port; use one from 1 to 65535"
		}
		return unless(!notPort(text), "must be a port number, from 0 to 65535")
	case startcmd.PortList:
		valid := !slices.ContainsFunc(strings.Split(text, ","), notPort)
		return unless(valid, `must be port numbers with commas between, such as "10002,10003"`)
	case startcmd.Object:
		return objectProblem(name, text)
	case startcmd.Choice:
		choices := startcmd.Choices(name)
		return unless(slices.Contains(choices, strings.ToLower(text)), "must be one of "+strings.Join(choices, ", "))
	default:
		return ""
	}
}

func integerHint(name, text string) string {
	if q, err := startcmd.ParseQuantity(text); err == nil {
		return fmt.Sprintf(`write "%d"`, q.Value())
	}
	if strings.HasSuffix(name, "memory") {
		return "write a number of bytes"
	}
	return `write one such as "1"`
}

func notPort(text string) bool {
	n, ok := startcmd.ParseInt(text)
	return !ok || n < 0 || n > math.MaxUint16
}

func objectProblem(name, text string) string {
	var object map[string]any
	if json.Unmarshal([]byte(text), &object) != nil || object == nil {
		return `must be a JSON object, such as '{"name": 1}'`
	}
	if name != "resources" {
		return ""
	}
	for _, key := range keys(object) {
		if option := startcmd.BuiltIn[key]; option != "" {
			return fmt.Sprintf("Ray refuses %s as a custom resource; set %s instead", key, option)
		}
		if amount, ok := object[key].(float64); !ok || amount < 0 {
			return fmt.Sprintf("the amount of %q must be a number, 0 or more, without quotes", shortened(key))
		}
	}
	return ""
}

// unless returns the problem, or "" if the value is ok.
func unless(ok bool, problem string) string {
	if ok {
		return ""
	}
	return problem
}

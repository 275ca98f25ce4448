package desired_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

const variable = "KUBERAY_GEN_RAY_START_CMD"

// awkward is text full of what Kubernetes or a shell would act on. Any command in it is harmless,
// and the test's PATH holds only stand-ins.
var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := strings.Split("a|7|é| |\t|\n|\r|'|\"|\\|$|$$|$IP|${IP}|$(IP)|$(|(|)|`|;|&|<|#|*|?|~|!|{|}|[|]|,|=|--", "|")
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(pieces, "|")), 0, 8).Draw(t, "pieces"), "")
})

// param draws a value, and the argument that it stands for, under one of the three rules.
func param(t *rapid.T) (value, want string) {
	text := awkward.Draw(t, "text")
	switch rapid.IntRange(0, 4).Draw(t, "rule") {
	case 0:
		encoded, _ := json.MarshalIndent(rapid.SampledFrom([]any{texts{text: text}, []string{text}}).Draw(t, "json"), "", " ")
		return string(encoded), string(encoded)
	case 1:
		text = strings.ReplaceAll(text, "$(IP)", "")
		quoted, err := syntax.Quote("x"+text, syntax.LangPOSIX)
		if err != nil || strings.Contains(text, "$(a") {
			return "x", "x"
		}
		return quoted, "x" + text
	case 2:
		words := [][2]string{{"$IP", "10.0.0.1"}, {"${IP}:1", "10.0.0.1:1"}, {"$(IP)", "10.0.0.1"}, {`"$IP x"`, "10.0.0.1 x"},
			{"'$(IP) x'", "10.0.0.1 x"}, {"$(hostname -i)", "10.0.0.2"}, {"$((1 + 2))", "3"}, {"${NO:-a}", "a"}}
		word := rapid.SampledFrom(words).Draw(t, "word")
		return word[0], word[1]
	case 3:
		return "two words" + text, "two words" + text
	default:
		// Whatever Parse makes of raw text, bash must agree.
		if word := shellword.Parse(text); !word.Expands {
			return text, word.Text
		}
		return "x", "x"
	}
}

func TestParamsSurviveKubernetesAndBash(t *testing.T) {
	image := newImage(t)
	image.add(t, "hostname", "echo 10.0.0.2")
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster()
		poolRay(c).Env = []corev1.EnvVar{{Name: "IP", Value: "10.0.0.1"}}
		poolRay(c).Args = rapid.SampledFrom([][]string{nil, {"true"}}).Draw(t, "front")
		if script := rapid.SampledFrom([]string{"", `eval "$` + variable + `"`, "$(" + variable + ")"}).Draw(t, "script"); script != "" {
			c.Annotations = texts{rayv1.AnnotationOverwriteCommand: "True"}
			poolRay(c).Command, poolRay(c).Args = []string{"/bin/bash", "-c"}, []string{script}
		}
		pool(c).RayStartParams = texts{}
		want := texts{"RAY_OVERRIDE_RESOURCES": "", "address": "demo-head-svc.ns.svc.cluster.local:6379",
			"block": "", "dashboard-agent-listen-port": "52365", "metrics-export-port": "8080"}
		for _, name := range []string{"a", "node-name", "redis-password", "temp-dir", "x", "y", "z"} {
			pool(c).RayStartParams[name], want[name] = param(t)
		}
		if errs := validate.Cluster(c); len(errs) > 0 {
			t.Fatal(errs)
		}
		equal(t, "options", image.start(t, worker(c)), want)
	})
}

func TestBareVariableWorksOrWarns(t *testing.T) {
	for value, want := range map[string]string{
		`{"a": "b c", "d": "$(IP)"}`: `{"a":"b\u0020c","d":"$(IP)"}`,
		`"it's"`:                     "it's", `$IP`: "10.0.0.1", `"${IP}:1"`: "10.0.0.1:1", `$(IP)`: "10.0.0.1",
		`two words`: "", `$(hostname -i)`: "", `$UNDECLARED`: "",
	} {
		c := newCluster()
		c.Annotations = texts{rayv1.AnnotationOverwriteCommand: "true"}
		head(c).RayStartParams = texts{"node-name": value}
		headRay(c).Env = []corev1.EnvVar{{Name: "IP", Value: "10.0.0.1"}}
		headRay(c).Command = []string{"/bin/bash", "-c", "exec $" + variable}
		poolRay(c).Command = headRay(c).Command
		warnings := validate.Warnings(c)
		equal(t, value+" is warned of", len(warnings) > 0, want == "")
		if want != "" {
			equal(t, value, newImage(t).start(t, desired.HeadPod(c, defaults))["node-name"], want)
		}
	}
}

func TestCommandInFront(t *testing.T) {
	for name, words := range map[string][]string{
		"joined":           {"export", "X=yes"},
		"shell script":     {"/bin/bash", "-c", "export X=yes"},
		"after --":         {"sh", "-c", "--", "true; export X=yes"},
		"block":            {"export X=no\nexport X=yes\n"},
		"semicolon":        {"export X=yes;"},
		"background":       {"export X=yes; true &"},
		"comment":          {"export X=yes # why"},
		"here-document":    {"read -r X <<END\nyes\nEND\n"},
		"strict mode":      {"/bin/bash", "-c", "set -eu\nulimit -n 64\nX=yes"},
		"shell options":    {"/bin/bash", "-o", "pipefail", "-ec", "echo yes >file"},
		"quoted by user":   {"/bin/bash", "-c", "'echo yes >file'"},
		"python's program": {"python3", "-c", "print('a'); print('b')"},
	} {
		t.Run(name, func(t *testing.T) {
			c, image := newCluster(), newImage(t)
			image.add(t, "python3", `[[ $2 == "print('a'); print('b')" ]] && echo yes >file`)
			headRay(c).Command, headRay(c).Args = words[:len(words)-1], words[len(words)-1:]
			head(c).RayStartParams = texts{"node-name": `${X:-$(<file)}$UNSET`}
			equal(t, "its effect", image.start(t, desired.HeadPod(c, defaults))["node-name"], "yes")
		})
	}
}

func TestOwnRayStartIsLeftAlone(t *testing.T) {
	c := newCluster()
	head(c).RayStartParams = texts{"resources": `{"a": 1}`}
	headRay(c).Command = []string{"/bin/bash", "-c", "ray start --head"}
	equal(t, "options", newImage(t).start(t, desired.HeadPod(c, defaults)), texts{"head": "", "RAY_OVERRIDE_RESOURCES": ""})
}

func TestLoginShell(t *testing.T) {
	c, login := newCluster(), []string{"/bin/bash", "-cl", "--"}
	equal(t, "by option", desired.HeadPod(c, desired.Options{LoginShell: true}).Spec.Containers[0].Command, login)
	headRay(c).Command = []string{"/bin/bash", "-lc", "conda activate x"}
	equal(t, "by command", desired.HeadPod(c, defaults).Spec.Containers[0].Command, login)
}

package create

import (
	"maps"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"--head-cpu=two":                                  `--head-cpu "two": is not a usable amount`,
		"--worker-cpu=-1":                                 `--worker-cpu "-1"`,
		"--worker-cpu=1e999999999":                        `--worker-cpu "1e999999999"`,
		"--worker-memory=4":                               `--worker-memory "4": is less than a mebibyte`,
		"--head-memory=512m":                              `--head-memory "512m": is less than a mebibyte`,
		"--worker-tpu=1500m":                              `--worker-tpu "1500m"`,
		"--worker-replicas=-1":                            `--worker-replicas "-1": must be 0 or more`,
		"--worker-replicas=100001":                        `--worker-replicas "100001": brings the cluster to`,
		"--num-of-hosts=0":                                `--num-of-hosts "0"`,
		"--num-of-hosts=5000":                             `--num-of-hosts "5000"`,
		"--ray-version=ray:2":                             `--ray-version "ray:2"`,
		"--labels=a=b/c":                                  `--labels "a=b/c"`,
		"--annotations=a/b/c=d":                           `--annotations "a/b/c"`,
		"--graceful-exit=no":                              `--graceful-exit "no": supported values: "true", "false"`,
		"--update=fast":                                   `--update "fast": supported values: "rolling", "manual"`,
		"--max-surge=200%":                                `--max-surge "200%": must be a whole number of replicas`,
		"--max-unavailable=-1":                            `--max-unavailable "-1": must be a whole number of replicas`,
		"--drain-timeout=0":                               `--drain-timeout "0": must be a time above zero`,
		"--protect=":                                      `--protect: supported values: "busy", "none"`,
		"--idle-timeout=2d":                               `--idle-timeout "2d": must be a time above zero`,
		"--idle-action=stop":                              `--idle-action "stop": supported values: "suspend", "delete"`,
		"--max-jobs=1.5":                                  `--max-jobs "1.5": is how many jobs run at a time`,
		"--annotations=raykeeper.io/max-jobs=x":           `--annotations raykeeper.io/max-jobs "x"`,
		"--head-node-selectors=-a=b":                      `--head-node-selectors "-a"`,
		"--head-ray-start-params=num-cpus=many":           `--head-ray-start-params num-cpus "many"`,
		"--worker-ray-start-params=metrics-export-port=x": `--worker-ray-start-params metrics-export-port "x"`,
	} {
		c, flags := New(), pflag.NewFlagSet("", pflag.ContinueOnError)
		c.ClusterFlags(flags)
		if err := flags.Parse([]string{args}); err != nil {
			t.Fatal(err)
		}
		if _, err := c.Spec(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                    "f is empty",
		"- a":                          "f must be a mapping",
		"head: {":                      "f is not YAML",
		"name: a\nname: b":             "appears twice",
		strings.Repeat("#", maxFile+1): "larger than 1 MiB",
		"workers: []":                  "f: workers: is not a key; use one of",
		"context: prod":                "pass --context",
		"gke: {}":                      "f: gke: is not supported",
		"idle-timeout: soon":           `f: idle-timeout "soon": must be a time`,
		"max-jobs: [1]":                "f: max-jobs: must be one value",
		"head: 2":                      "f: head: must be a mapping",
		"head: {cpu: lots}":            `f: head.cpu "lots"`,
		"labels: [a]":                  "f: labels: must be a mapping",
		"head: {ray-start-params: {resources: {}}}":            "f: head.ray-start-params.resources: must be one value",
		"max-jobs: 1\nannotations: {raykeeper.io/max-jobs: 2}": `f: max-jobs "1": disagrees with raykeeper.io/max-jobs`,
		"worker-groups: {cpu: 1}":                              "f: worker-groups: must be a list",
		"worker-groups: [{replicas: 1.5}]":                     "f: worker-groups[0].replicas: must be a whole number",
		"worker-groups: [{name: a}, {name: a}]":                `f: worker-groups[1].name "a"`,
		"worker-groups: [{min-replicas: 3, max-replicas: 2}]":  `f: worker-groups[0].min-replicas "3"`,
	} {
		c, err := Read("f", strings.NewReader(text))
		if err == nil {
			_, err = c.Spec()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", text, err, want)
		}
	}
}

func TestFileWithSeveralGroups(t *testing.T) {
	c, err := Read("f", strings.NewReader("\ufeffservice-account: ray\r\nworker-groups:\r\n- {}\r\n- {replicas: 0, max-replicas: 4}\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	spec, err := c.Spec()
	if err != nil {
		t.Fatal(err)
	}
	first, second := spec.WorkerGroupSpecs[0], spec.WorkerGroupSpecs[1]
	if *first.Replicas != 1 || second.GroupName != "default-group-1" || *second.Replicas != 0 ||
		*second.MaxReplicas != 4 || second.Template.Spec.ServiceAccountName != "ray" {
		t.Errorf("got %+v", spec.WorkerGroupSpecs)
	}
}

func TestPairs(t *testing.T) {
	for text, want := range map[string]pairs{
		`a=1,example.com/b=`:               {"a": "1", "example.com/b": ""},
		`resources={"a":1,"b":2},memory=1`: {"resources": `{"a":1,"b":2}`, "memory": "1"},
		`resources="{\"a\": 1}"`:           {"resources": `"{\"a\": 1}"`},
		`a=1,"b=x=1,y=2"`:                  {"a": "1", "b": "x=1,y=2"},
		`a`:                                nil,
		`=1`:                               nil,
		`a=1,a=2`:                          nil,
	} {
		var got pairs
		if err := got.Set(text); (err != nil) != (want == nil) || err == nil && !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

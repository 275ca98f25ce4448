package startcmd

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

type texts = map[string]string

func quantities(amounts texts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range amounts {
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func TestFlags(t *testing.T) {
	const tpu = "google.com/tpu"
	for name, tt := range map[string]struct {
		params, group, labels, limits, requests texts
		want                                    string
	}{
		"limits round up": {
			limits: texts{"cpu": "1500m", "memory": "1Gi"}, requests: texts{"cpu": "1"},
			want: "--memory=1073741824 --num-cpus=2",
		},
		"CPU request only":   {requests: texts{"cpu": "250m", "memory": "1Gi", "nvidia.com/gpu": "1"}, want: "--num-cpus=1"},
		"params win":         {params: texts{"num-cpus": "0"}, limits: texts{"cpu": "4"}, want: "--num-cpus=0"},
		"first non-zero GPU": {limits: texts{"amd.com/gpu": "0", "b.io/gpu": "2", "nvidia.com/gpu": "3"}, want: "--num-gpus=2"},
		"MIG":                {limits: texts{"nvidia.com/mig-2g.10gb": "3"}, want: "--num-gpus=3"},
		"one accelerator":    {limits: texts{tpu: "4", "aws.amazon.com/neuroncore": "2"}, want: `--resources='{"neuron_cores":2}'`},
		"merged": {
			params: texts{"resources": `"{\"a\": 1.50}"`}, limits: texts{tpu: "4"},
			want: `--resources='{"TPU":4,"a":1.50}'`,
		},
		"user's TPU": {params: texts{"resources": `{"TPU": 1}`}, limits: texts{tpu: "4"}, want: `--resources='{"TPU": 1}'`},
		"GPU beside $R": {
			params: texts{"resources": `"$R"`}, limits: texts{tpu: "4", "nvidia.com/gpu": "1"},
			want: `--num-gpus=1 --resources="$R"`,
		},
		"group resources": {
			group: texts{"CPU": "0", "Memory": "1Ki", "GPU": "2", "a": "300m"}, limits: texts{"cpu": "9", "nvidia.com/gpu": "9"},
			want: `--memory=1024 --num-cpus=0 --num-gpus=2 --resources='{"a":0.3}'`,
		},
		"absurd amounts": {group: texts{"a": "1e-999999999"}, limits: texts{"cpu": "1e999999999", "memory": "0e999999999"}},
		"labels":         {labels: texts{"z": "1", "a.io/b": ""}, want: "--labels=a.io/b=,z=1"},
		"true and false": {
			params: texts{
				"no-monitor": "TRUE", "verbose": "false", "new": "true",
				"node-name": "true", "log-color": "false", "include-dashboard": "false",
			},
			want: "--include-dashboard=false --log-color=false --new --no-monitor --node-name=true",
		},
		"forced and refused keys": {params: texts{"block": "false", "head": "true", "a;b": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			resources := corev1.ResourceRequirements{Limits: quantities(tt.limits), Requests: quantities(tt.requests)}
			container := &corev1.Container{Resources: resources}
			node := Node{Address: shellword.Literal("h:1"), Params: tt.params, Resources: tt.group, Labels: tt.labels, Container: container}
			got := node.Flags().Line(false)
			for _, always := range []string{
				"ray start --address=h:1 --block --dashboard-agent-listen-port=52365", " --metrics-export-port=8080",
			} {
				if !strings.Contains(got, always) {
					t.Fatalf("%q lacks %q", got, always)
				}
				got = strings.Replace(got, always, "", 1)
			}
			got = strings.TrimSpace(got)
			if got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
		})
	}
}

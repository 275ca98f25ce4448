package install

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestSettingsOfADeployment(t *testing.T) {
	const (
		kubeRay = "image: example.com/kuberay/operator:v1.7.0, command: [/manager], "
		file    = kubeRay + "args: [--config=/etc/kuberay/c.yaml], volumeMounts: [{mountPath: /etc/kuberay, name: "
		volumes = "[{name: present, configMap: {name: settings}}, {name: absent, configMap: {name: gone}}]"
	)
	// Each want is the start of: the product, its namespaces, and what could not be checked.
	for container, want := range map[string]string{
		"image: nginx": "no operator",
		"image: example.com/raykeeper:1, args: [doctor]":                        "no operator",
		"image: example.com/raykeeper:1, args: [operator, --watch-namespace=a]": "raykeeper [a] []",
		"name: kuberay-operator, image: raykeeper@sha256:0a":                    "raykeeper [] []",
		"name: raykeeper, command: [sh, -c, run]":                               "raykeeper [] [the settings and permissions of",

		kubeRay + `args: [--zap-log-level, debug, -watch-namespace, "$(OWN),b", --feature-gates=Future=true],
  env: [{name: OWN, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]`: "KubeRay [ops b] []",
		kubeRay + "args: [--watch-namespace=$(WATCHED)], envFrom: [{configMapRef: {name: settings}}]": "KubeRay [a b] []",

		file + "present}]": "KubeRay [team] []",
		file + "absent}]":  "KubeRay [] [the settings and permissions of KubeRay",
	} {
		var pod corev1.PodSpec
		if err := yaml.Unmarshal([]byte("{volumes: "+volumes+", containers: [{"+container+"}]}"), &pod); err != nil {
			t.Fatal(err)
		}
		s, got := &snapshot{}, "no operator"
		if in := s.addDeployment(deployment("ops", "any", pod), inCluster); in != nil {
			got = fmt.Sprintf("%s %v %v", in.Product, in.Namespaces, s.unchecked)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", container, got, want)
		}
	}
}

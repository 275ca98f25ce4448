package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestV1NamesItsSuccessor(t *testing.T) {
	for path, want := range map[string]string{
		"clusters":                              "/apis/ray.io/v1/rayclusters,",
		"namespaces/ml/jobs/a":                  "/apis/ray.io/v1/namespaces/ml/rayjobs/a,",
		"namespaces/ml/services":                "/apis/ray.io/v1/namespaces/ml/rayservices,",
		"namespaces/ml/jobsubmissions/c":        "/api/v1/namespaces/ml/services/c-head-svc:dashboard/proxy/api/jobs/,",
		"namespaces/ml/jobsubmissions/c/log/id": "/proxy/api/jobs/id/logs,",
		"namespaces/ml/compute_templates/small": "computeTemplate in /apis/ray.io/v1/namespaces/ml/rayclusters,",
		"":                                      "below /apis/ray.io/v1/,",
		"namespaces/ml":                         "below /apis/ray.io/v1/,",
		"jobsubmissions":                        "below /apis/ray.io/v1/,",
	} {
		if got := inPlaceOf("/apis/v1/" + path); !strings.Contains(got, want) {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestComputeTemplates(t *testing.T) {
	const small, plain = `cpu: "1", memory: "2"`, "{template: {spec: {containers: [{name: a}]}}}"
	for _, tc := range []struct{ data, group, want string }{
		{small + ", memory_unit: Mi, gpu: '0'", plain, `"requests":{"cpu":"1","memory":"2Mi"}`},
		{small + ", gpu: '1', gpu_accelerator: amd.com/gpu", plain, `"limits":{"amd.com/gpu":"1","cpu"`},
		{small + `, extended_resources: '{"a/b": 3}', tolerations: 'null'`, plain, `"limits":{"a/b":"3","cpu"`},
		{small, "{template: {spec: {containers: [{resources: {limits: {cpu: 9, a/b: 1}, requests: null}}]}}}", `{"a/b":1,"cpu":"1"`},
		{`memory: "2"`, plain, `data.cpu gives ""`},
		{`cpu: "1"`, plain, `data.memory gives ""`},
		{`cpu: "-1", memory: "2"`, plain, `data.cpu gives "-1"`},
		{`cpu: "1", memory: 2Gi`, plain, `data.memory gives "2GiGi"`},
		{small + ", tolerations: gpu", plain, "data.tolerations is no JSON list"},
		{small + ", extended_resources: '[1]'", plain, "data.extended_resources is no JSON map"},
		{small, "{}", "give template.spec.containers"},
		{small, "{template: {spec: {containers: [7]}}}", "containers[0] is no container"},
	} {
		var stored corev1.ConfigMap
		var group map[string]any
		configMap := "{metadata: {name: t, labels: {ray.io/config-type: compute-template}}, data: {" + tc.data + "}}"
		if err := errors.Join(yaml.Unmarshal([]byte(configMap), &stored), yaml.Unmarshal([]byte(tc.group), &group)); err != nil {
			t.Fatal(err)
		}
		template, err := readTemplate(&stored)
		if err == nil {
			err = template.applyTo(group)
		}
		if got, _ := json.Marshal(group); !strings.Contains(fmt.Sprint(string(got), err), tc.want) {
			t.Errorf("%+v: got %s and %v", tc, got, err)
		}
	}
	if _, err := readTemplate(&corev1.ConfigMap{Data: map[string]string{"cpu": "1", "memory": "1"}}); err == nil {
		t.Error("any ConfigMap passes for a template")
	}
}

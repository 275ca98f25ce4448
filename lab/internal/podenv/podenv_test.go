package podenv

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestExpand(t *testing.T) {
	variables := map[string]string{"A": "a", "EMPTY": "", "REF": "$(A)"}
	for text, want := range map[string]string{
		"$(A)-$(A)": "a-a", "$(EMPTY)": "", "$(REF)": "$(A)", "$(B)": "$(B)", "$()": "$()",
		"$$(A)": "$(A)", "$$$(A)": "$a", "$$$$(A)": "$$(A)", "$$": "$", "a$": "a$",
		"$A ${A}": "$A ${A}", "$(A": "$(A", "$(A $$": "$(A $", "$(A$(A))": "$(A$(A))", "$(x $$ y)": "$(x $$ y)", `\$(A)`: `\a`, "$é": "$é",
	} {
		if got := Expand(text, variables); got != want {
			t.Errorf("Expand(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCommand(t *testing.T) {
	for _, c := range []struct{ command, args, want []string }{
		{nil, nil, []string{"entry", "$(A)"}},
		{nil, []string{"$(A)"}, []string{"entry", "a"}},
		{[]string{"$(A)"}, nil, []string{"a"}},
		{[]string{"own"}, []string{"arg"}, []string{"own", "arg"}},
	} {
		got := Command(c.command, c.args, []string{"entry"}, []string{"$(A)"}, map[string]string{"A": "a"})
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("command %q, args %q:\n%s", c.command, c.args, diff)
		}
	}
}

func TestVariables(t *testing.T) {
	service := func(namespace, name, ip string) *corev1.Service {
		return &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       corev1.ServiceSpec{ClusterIP: ip, Ports: []corev1.ServicePort{{Name: "web-ui", Port: 80, Protocol: "TCP"}}},
		}
	}
	key := func(name, key string, optional bool) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: name}, Key: key, Optional: &optional,
		}}
	}
	amount := func(name, divisor string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: name, Divisor: resource.MustParse(divisor)}}
	}
	container := corev1.Container{Name: "main"}
	container.Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("250m")}
	source := Source{
		Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Labels: map[string]string{"ray.io/group": "gpu"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
		},
		Allocatable: corev1.ResourceList{"memory": resource.MustParse("1Gi")},
		Services: []*corev1.Service{
			service("team", "my-svc", "10.96.0.9"), service("team", "headless", "None"), service("other", "far", "10.96.0.8"),
		},
		ConfigMap: func(name string) (*corev1.ConfigMap, error) {
			if name != "settings" {
				return nil, apierrors.NewNotFound(corev1.Resource("configmaps"), name)
			}
			return &corev1.ConfigMap{Data: map[string]string{"key": "$$"}}, nil
		},
	}
	for _, c := range []struct {
		env  corev1.EnvVar
		want string
	}{
		{corev1.EnvVar{Value: "$(MY_SVC_PORT) $(MY_SVC_SERVICE_PORT_WEB_UI)"}, "tcp://10.96.0.9:80 80"},
		{corev1.EnvVar{Value: "$(HEADLESS_PORT) $(FAR_PORT)"}, "$(HEADLESS_PORT) $(FAR_PORT)"},
		{corev1.EnvVar{ValueFrom: key("settings", "key", false)}, "$$"},
		{corev1.EnvVar{ValueFrom: key("settings", "other", false)}, "couldn't find key other in ConfigMap team/settings"},
		{corev1.EnvVar{ValueFrom: key("absent", "key", false)}, `configmap "absent" not found`},
		{corev1.EnvVar{ValueFrom: key("absent", "key", true)}, "unset"},
		{corev1.EnvVar{ValueFrom: amount("requests.cpu", "0")}, "1"},
		{corev1.EnvVar{ValueFrom: amount("requests.cpu", "1m")}, "250"},
		{corev1.EnvVar{ValueFrom: amount("requests.memory", "1")}, "0"},
		{corev1.EnvVar{ValueFrom: amount("limits.memory", "1Mi")}, "1024"},
		{
			corev1.EnvVar{ValueFrom: &corev1.EnvVarSource{
				FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['ray.io/group']"},
			}},
			"gpu",
		},
	} {
		c.env.Name = "X"
		container.Env = []corev1.EnvVar{c.env}
		variables, err := source.Variables(&container)
		got, set := variables["X"]
		if err != nil {
			got = fmt.Sprint(err)
		} else if !set {
			got = "unset"
		}
		if got != c.want {
			t.Errorf("%v: got %q, want %q", &c.env, got, c.want)
		}
	}
}

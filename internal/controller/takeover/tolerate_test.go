package takeover

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

func TestTolerate(t *testing.T) {
	type spec = rayv1.RayClusterSpec
	option := func(name, value string) func(*spec) {
		return func(s *spec) { s.WorkerGroupSpecs[0].RayStartParams[name] = value }
	}
	badCPUs := option("num-cpus", "500m")
	for name, tc := range map[string]struct {
		edit      func(*spec)
		tolerated bool
	}{
		"an option's value":      {badCPUs, true},
		"an option's name":       {option("--port", "1"), true},
		"the head's option":      {option("port", "6379"), true},
		"a group's resource":     {func(s *spec) { s.WorkerGroupSpecs[0].Resources = map[string]string{"GPU": "many"} }, true},
		"KubeRay forbids labels": {option("labels", "a=b"), false},
		"KubeRay forbids a mix": {func(s *spec) {
			option("num-cpus", "1")(s)
			s.WorkerGroupSpecs[0].Resources = map[string]string{"GPU": "1"}
		}, false},
		"KubeRay checks bounds": {func(s *spec) { badCPUs(s); s.WorkerGroupSpecs[0].MinReplicas = new(int32(-1)) }, false},
		"twins fight over Pods": {func(s *spec) { s.WorkerGroupSpecs = append(s.WorkerGroupSpecs, s.WorkerGroupSpecs[0]) }, false},
		"the list is cut short": {func(s *spec) {
			for i := range validate.MaxErrors {
				option("--"+string(rune('a'+i)), "1")(s)
			}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "ray"}}}}
			c := &rayv1.RayCluster{Spec: spec{
				HeadGroupSpec:    rayv1.HeadGroupSpec{Template: template},
				WorkerGroupSpecs: []rayv1.WorkerGroupSpec{{GroupName: "g", Template: template, RayStartParams: map[string]string{}}},
			}}
			c.Name = "c"
			tc.edit(&c.Spec)
			errs := validate.Cluster(c)
			if refused, _ := Tolerate(c, errs); len(refused) == 0 {
				t.Fatal("a cluster that KubeRay never ran is not refused")
			}
			c.Annotations = map[string]string{rayv1.AnnotationInherited: "{}"}
			if refused, deferred := Tolerate(c, errs); (len(refused) == 0) != tc.tolerated || (len(deferred) > 0) != tc.tolerated {
				t.Errorf("got the faults %v and the deferred steps %q", refused, deferred)
			}
		})
	}
}

package autoscaler

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestOnlyUnstatedResourcesAreGuessed(t *testing.T) {
	for name, tc := range map[string]struct {
		params, resources map[string]string
		want              ray.Resources
	}{
		"nothing stated":      {want: guessed},
		"left to the shell":   {params: map[string]string{"num-cpus": "$(nproc)"}, want: guessed},
		"no CPU as a flag":    {params: map[string]string{"num-cpus": "0", "memory": "8"}, want: ray.Resources{"memory": 8}},
		"no CPU in resources": {resources: map[string]string{"CPU": "0", "memory": "8"}, want: ray.Resources{"memory": 8}},
		"no memory":           {params: map[string]string{"num-cpus": "2", "memory": "0"}, want: ray.Resources{"CPU": 2}},
	} {
		spec := rayv1.WorkerGroupSpec{RayStartParams: tc.params, Resources: tc.resources}
		spec.Template.Spec.Containers = []corev1.Container{{Name: "ray"}}
		if diff := cmp.Diff(tc.want, declaredShape(&spec).resources); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

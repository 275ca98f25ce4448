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

func TestASliceTeachesNeitherItsNameNorAHostsIndex(t *testing.T) {
	host := func(index string, labelled bool) ray.Node {
		node := ray.Node{Total: ray.Resources{"TPU": 4, "accelerator_type:TPU-V4": 1, "slice-a": 1, "seat": 1}}
		if index == "0" {
			node.Total["TPU-v4-16-head"] = 1
		}
		if labelled {
			node.Labels = map[string]string{ray.LabelTPUSlice: "slice-a", ray.LabelTPUWorker: index, "ray.io/tpu-pod-type": "v4-16"}
		}
		return node
	}
	// Ray 2.39 lists no labels.
	for _, labelled := range []bool{true, false} {
		got := shape{resources: ray.Resources{"seat": 1}}
		got.learn([]ray.Node{host("1", labelled), host("0", labelled)})
		want := shape{
			resources: ray.Resources{"TPU": 4, "accelerator_type:TPU-V4": 1, "seat": 1}, firstHost: ray.Resources{"TPU-v4-16-head": 1},
			labels: map[string]string{}, slice: labelled, learned: true,
		}
		if labelled {
			want.labels["ray.io/tpu-pod-type"] = "v4-16"
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(shape{})); diff != "" {
			t.Errorf("with labels %t (-want +got):\n%s", labelled, diff)
		}
	}
}

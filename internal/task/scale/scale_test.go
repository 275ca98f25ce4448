package scale

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestScale(t *testing.T) {
	n := func(n int32) *int32 { return &n }
	type cluster = rayv1.RayCluster
	autoscaled := func(c *cluster) { c.Spec.EnableInTreeAutoscaling = new(true) }
	inverted := func(c *cluster) { c.Spec.WorkerGroupSpecs[0].MinReplicas = n(9) }
	for name, test := range map[string]struct {
		scale         Scale
		prepare       func(*cluster)
		summary, said string
	}{
		"replicas follow a new minimum": {Scale{Min: n(4)}, nil, "replicas from 3 to 4, minReplicas from 1 to 4", ""},
		"but not under an autoscaler":   {Scale{Max: n(2)}, autoscaled, "maxReplicas from 5 to 2", ""},
		"fewer under an autoscaler":     {Scale{Replicas: n(2)}, autoscaled, "replicas from 3 to 2", "pass --max-replicas 2"},
		"more under an autoscaler":      {Scale{Replicas: n(4)}, autoscaled, "replicas from 3 to 4", "pass --min-replicas 4"},
		"that advice taken": {Scale{Replicas: n(2), Max: n(2)}, autoscaled,
			"replicas from 3 to 2, maxReplicas from 5 to 2", ""},
		"below the minimum":     {Scale{Replicas: n(0)}, nil, "", "pass --min-replicas 0"},
		"minimum above maximum": {Scale{Min: n(6)}, nil, "", "pass --max-replicas 6"},
		"maximum below minimum": {Scale{Max: n(0)}, nil, "", "pass --min-replicas 0"},
		"too many Pods":         {Scale{Replicas: n(200_000), Max: n(200_000)}, nil, "", "the operator would refuse the result"},
		"a fault mended":        {Scale{Min: n(1)}, inverted, "minReplicas from 9 to 1", ""},
		"a fault elsewhere": {Scale{Replicas: n(2)}, func(c *cluster) { c.Spec.HeadGroupSpec.Template = corev1.PodTemplateSpec{} },
			"replicas from 3 to 2", "spec.headGroupSpec"},
		"suspended": {Scale{Replicas: n(2)}, func(c *cluster) { c.Spec.Suspend = new(true) }, "replicas from 3 to 2", "suspended"},
		"owned": {Scale{Replicas: n(2)}, func(c *cluster) {
			c.OwnerReferences = []metav1.OwnerReference{{Kind: "RayService", Name: "chat", Controller: new(true)}}
		}, "replicas from 3 to 2", "rayservice/chat owns"},
		"being deleted": {Scale{Replicas: n(2)}, func(c *cluster) { c.DeletionTimestamp = &metav1.Time{} }, "", "being deleted"},
	} {
		template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "ray", Image: "ray"}}}}
		c := &cluster{ObjectMeta: metav1.ObjectMeta{Name: "demo"}, Spec: rayv1.RayClusterSpec{
			HeadGroupSpec: rayv1.HeadGroupSpec{Template: template},
			WorkerGroupSpecs: []rayv1.WorkerGroupSpec{
				{GroupName: "cpu", Template: template, Replicas: n(3), MinReplicas: n(1), MaxReplicas: n(5)},
			},
		}}
		if test.prepare != nil {
			test.prepare(c)
		}
		edit, err := checkedPlan(c, test.scale.Plan)
		summary, said := strings.Join(edit.Summary, ", "), strings.Join(edit.Warnings, "\n")
		if err != nil {
			said = err.Error()
		}
		if summary != test.summary || !strings.Contains(said, test.said) || (said == "") != (test.said == "") {
			t.Errorf("%s: changed %q and said %q", name, summary, said)
		}
	}
}

package raypod

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestSharingChangesNoPod(t *testing.T) {
	first := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "ray", Image: "old"}}}}
	first.Labels = map[string]string{rayv1.LabelGroup: "a", rayv1.LabelReplicaIndex: "0", "empty": ""}
	first.OwnerReferences = []metav1.OwnerReference{{UID: "u", Controller: new(true)}}
	for name, tc := range map[string]struct {
		edit   func(*corev1.Pod)
		shares bool
	}{
		"the next replica":   {func(p *corev1.Pod) { p.Labels[rayv1.LabelReplicaIndex] = "1" }, true},
		"a label less":       {func(p *corev1.Pod) { delete(p.Labels, "empty") }, true},
		"an annotation more": {func(p *corev1.Pod) { p.Annotations = map[string]string{"ray.io/a": "b"} }, true},
		"another image":      {func(p *corev1.Pod) { p.Spec.Containers[0].Image = "new" }, false},
		"no owner":           {func(p *corev1.Pod) { p.OwnerReferences = nil }, false},
	} {
		var sharer Sharer
		second := first.DeepCopy()
		tc.edit(second)
		got := []*corev1.Pod{sharer.Trim(first), sharer.Trim(second)}
		if diff := cmp.Diff([]*corev1.Pod{Trim(first), Trim(second)}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if shares := &got[0].Spec.Containers[0] == &got[1].Spec.Containers[0]; shares != tc.shares {
			t.Errorf("%s: the containers are shared: %t", name, shares)
		}
	}
}

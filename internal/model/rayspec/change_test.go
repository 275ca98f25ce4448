package rayspec

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestLeeway(t *testing.T) {
	for _, tc := range []struct {
		surge, unavailable string
		replicas           int
		want               [2]int
	}{
		{"", "", 4, [2]int{1, 0}}, {"", "", 1, [2]int{1, 0}}, {"", "", 1000, [2]int{250, 0}},
		{"50%", "50%", 3, [2]int{2, 1}}, {"3", "2", 1, [2]int{3, 2}},
		{"0", "10%", 4, [2]int{0, 1}}, {"", "", 0, [2]int{0, 1}},
	} {
		annotations := map[string]string{rayv1.AnnotationMaxSurge: tc.surge, rayv1.AnnotationMaxUnavailable: tc.unavailable}
		if surge, unavailable := Leeway(&metav1.ObjectMeta{Annotations: annotations}, tc.replicas); [2]int{surge, unavailable} != tc.want {
			t.Errorf("%+v: got %d and %d", tc, surge, unavailable)
		}
	}
}

func TestLeewayUnderKueue(t *testing.T) {
	for asked, want := range map[string][2]int{"": {0, 1}, "2": {2, 0}} {
		cluster := &metav1.ObjectMeta{
			Labels: map[string]string{KueueQueueLabel: "ray"}, Annotations: map[string]string{rayv1.AnnotationMaxSurge: asked},
		}
		if surge, unavailable := Leeway(cluster, 8); [2]int{surge, unavailable} != want {
			t.Errorf("with a surge of %q: got %d and %d, want %d", asked, surge, unavailable, want)
		}
	}
}

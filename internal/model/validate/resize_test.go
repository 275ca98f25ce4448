package validate_test

import (
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

func TestResizingInPlaceNeedsTheSidecar(t *testing.T) {
	for mode, want := range map[string]int{rayv1.AutoscalerSidecar: 0, rayv1.AutoscalerNative: 1} {
		c := &rayv1.RayCluster{Spec: rayv1.RayClusterSpec{EnableInTreeAutoscaling: new(true)}}
		c.Annotations = map[string]string{rayv1.AnnotationAutoscaler: mode, rayv1.AnnotationResize: "{}"}
		notes := validate.Unsupported(c)
		if len(notes) != want || want > 0 && !strings.Contains(notes[0].Field, rayv1.AnnotationResize) {
			t.Errorf("%s: got %v", mode, notes)
		}
	}
}

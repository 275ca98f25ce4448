package diagnose

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// FixSuspended says how an object with spec.suspend comes to run. Kueue would undo an edit of that field.
func FixSuspended(object metav1.Object) string {
	if !rayspec.InKueue(object) {
		return "Set spec.suspend to false to resume it."
	}
	return fmt.Sprintf("It starts when Kueue admits it from the queue %q. For what it lacks, see: kubectl -n %s describe workloads",
		object.GetLabels()[rayspec.KueueQueueLabel], object.GetNamespace())
}

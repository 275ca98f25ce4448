package rayspec

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// KeepsHistory reports whether raykeeper-server, where it runs, is to archive a cluster or a job.
func KeepsHistory(object metav1.Object) bool {
	return object.GetAnnotations()[rayv1.AnnotationHistory] != "false"
}

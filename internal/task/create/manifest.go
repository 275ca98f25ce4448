package create

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Manifest returns a new cluster or job as one would write it: without the status and the empty parts that
// its Go type always has.
func Manifest(object runtime.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	delete(fields, "status")
	dropEmpty(fields)
	return &unstructured.Unstructured{Object: fields}, err
}

func dropEmpty(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropEmpty(item)
		}
	case map[string]any:
		for key, child := range value {
			dropEmpty(child)
			if entries, ok := child.(map[string]any); ok && len(entries) == 0 && key != "rayStartParams" {
				delete(value, key)
			}
		}
	}
}

// Package v1alpha1 holds the deprecated ray.io/v1alpha1 API, which old
// manifests and the autoscaler in old Ray images still use. Its kinds have
// v1's schema, so they need no conversion and a write through them drops nothing.
//
// +kubebuilder:object:generate=true
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "ray.io", Version: "v1alpha1"}

// AddToScheme registers this API's kinds with a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&RayCluster{}, &RayClusterList{},
		&RayJob{}, &RayJobList{},
		&RayService{}, &RayServiceList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

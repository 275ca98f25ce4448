package desired

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// UpgradeHash returns a digest of what a RayService cannot change without a new cluster. It leaves
// out what SpecHash does, what an autoscaler reads as it runs, and what has no effect.
func UpgradeHash(spec *rayv1.RayClusterSpec) string { return SpecHash(effective(spec)) }

// UnplacedHash is UpgradeHash without the labels, annotations and node selectors of the Pod
// templates, which a queue sets anew each time that it admits a service.
func UnplacedHash(spec *rayv1.RayClusterSpec) string {
	spec = effective(spec)
	unplace := func(template *corev1.PodTemplateSpec) {
		template.Labels, template.Annotations, template.Spec.NodeSelector = nil, nil, nil
	}
	unplace(&spec.HeadGroupSpec.Template)
	for i := range spec.WorkerGroupSpecs {
		unplace(&spec.WorkerGroupSpecs[i].Template)
	}
	return SpecHash(spec)
}

// UpgradeFields returns the sorted paths of the fields that give two specs different UpgradeHashes.
func UpgradeFields(old, updated *rayv1.RayClusterSpec) []string {
	paths := differences(canonicalSpec(effective(old)), canonicalSpec(effective(updated)), "")
	slices.Sort(paths)
	return paths
}

// effective returns a copy of spec without what UpgradeHash leaves out beyond SpecHash. A change
// to its results needs a new HashVersion.
func effective(spec *rayv1.RayClusterSpec) *rayv1.RayClusterSpec {
	spec = spec.DeepCopy()
	if !rayspec.Autoscaled(spec) {
		spec.AutoscalerOptions = nil
	}
	restartPolicy := corev1.RestartPolicyAlways
	if options := spec.AutoscalerOptions; options != nil {
		options.IdleTimeoutSeconds, options.UpscalingMode = nil, ""
		if options.Version == rayv1.AutoscalerV2 {
			restartPolicy = corev1.RestartPolicyNever
		}
	}
	if auth := spec.AuthOptions; auth != nil && auth.Mode == rayv1.AuthDisabled && !ptr.Deref(auth.EnableK8sTokenAuth, false) {
		spec.AuthOptions = nil
	}
	head := &spec.HeadGroupSpec
	trimHeadService(head)
	trimIngress(head)
	trimGroup(&head.Template, head.RayStartParams, restartPolicy)
	for i := range spec.WorkerGroupSpecs {
		g := &spec.WorkerGroupSpecs[i]
		g.IdleTimeoutSeconds, g.Priority = nil, nil
		trimGroup(&g.Template, g.RayStartParams, restartPolicy)
	}
	return spec
}

func trimHeadService(head *rayv1.HeadGroupSpec) {
	if custom := head.HeadService; custom != nil {
		head.HeadService = &corev1.Service{ObjectMeta: copiedMeta(&custom.ObjectMeta), Spec: custom.Spec}
		head.HeadService.Name = custom.Name
		spec := &head.HeadService.Spec
		// The type keeps an empty headService in the hash: it makes the Service not headless.
		spec.Type = serviceType(custom, head)
		spec.Selector, spec.Ports = nil, CustomPorts(custom)
	}
	dropDefault(&head.ServiceType, corev1.ServiceTypeClusterIP)
}

func trimIngress(head *rayv1.HeadGroupSpec) {
	if !ptr.Deref(head.EnableIngress, false) {
		head.IngressOptions = nil
	}
	if options := head.IngressOptions; options != nil {
		dropDefault(&options.Path, "/")
		dropDefault(&options.PathType, networkingv1.PathTypePrefix)
	}
}

// trimGroup is given the restartPolicy that a Pod gets when its template has none.
func trimGroup(template *corev1.PodTemplateSpec, params map[string]string, restartPolicy corev1.RestartPolicy) {
	delete(params, "block")
	template.ObjectMeta = copiedMeta(&template.ObjectMeta)
	for _, forced := range []string{rayv1.LabelCluster, rayv1.LabelNodeType, rayv1.LabelGroup, rayv1.LabelServe} {
		delete(template.Labels, forced)
	}
	dropDefault(&template.Spec.RestartPolicy, restartPolicy)
}

// copiedMeta returns the part of a template's metadata that reaches the object made from it.
func copiedMeta(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Labels: meta.Labels, Annotations: meta.Annotations, Finalizers: meta.Finalizers}
}

func dropDefault[T ~string](field *T, standard T) {
	if *field == standard {
		*field = ""
	}
}

// differences compares two results of canonical. An item that only one list has is named as a whole.
func differences(a, b any, path string) (paths []string) {
	leftMap, _ := a.(map[string]any)
	rightMap, _ := b.(map[string]any)
	left, _ := a.([]any)
	right, _ := b.([]any)
	switch {
	case leftMap != nil || rightMap != nil:
		for key := range sets.KeySet(leftMap).Union(sets.KeySet(rightMap)) {
			paths = append(paths, differences(leftMap[key], rightMap[key], childPath(path, key))...)
		}
	case left != nil || right != nil:
		for i := range max(len(left), len(right)) {
			if item := fmt.Sprintf("%s[%d]", path, i); i < min(len(left), len(right)) {
				paths = append(paths, differences(left[i], right[i], item)...)
			} else {
				paths = append(paths, item)
			}
		}
	case a != b:
		paths = []string{path}
	}
	return paths
}

func childPath(path, key string) string {
	if strings.ContainsAny(key, "./") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

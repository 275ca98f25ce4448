package podenv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Field returns the value of a downward API field.
func (s Source) Field(path string) (string, error) {
	pod := s.Pod
	for prefix, values := range map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations} {
		if path == prefix {
			return formatMap(values), nil
		}
		if key, ok := strings.CutPrefix(path, prefix+"['"); ok {
			return values[strings.TrimSuffix(key, "']")], nil
		}
	}
	value, ok := map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.podIP": s.PodIP, "status.podIPs": s.PodIP, "status.hostIP": s.HostIP, "status.hostIPs": s.HostIP,
	}[path]
	if !ok {
		return "", fmt.Errorf("unsupported fieldPath: %s", path)
	}
	return value, nil
}

func formatMap(values map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(lines, "\n")
}

// Resource returns a request or limit, rounded up to the divisor. A missing limit is all that the node has.
// The reference is to the named container, unless it names one itself.
func (s Source) Resource(ref *corev1.ResourceFieldSelector, container string) (string, error) {
	container = cmp.Or(ref.ContainerName, container)
	all := slices.Concat(s.Pod.Spec.InitContainers, s.Pod.Spec.Containers)
	i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == container })
	if i < 0 {
		return "", fmt.Errorf("container %s not found", container)
	}
	kind, rest, _ := strings.Cut(ref.Resource, ".")
	name := corev1.ResourceName(rest)
	amount := all[i].Resources.Requests[name]
	if kind == "limits" {
		amount = all[i].Resources.Limits[name]
		if amount.IsZero() {
			amount = s.Allocatable[name]
		}
	}
	value, divisor := amount.Value(), max(ref.Divisor.Value(), 1)
	if name == corev1.ResourceCPU && !ref.Divisor.IsZero() {
		value, divisor = amount.MilliValue(), ref.Divisor.MilliValue()
	}
	return strconv.FormatInt((value+divisor-1)/divisor, 10), nil
}

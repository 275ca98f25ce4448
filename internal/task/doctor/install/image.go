package install

import corev1 "k8s.io/api/core/v1"

// OperatorImage says which operator a Pod runs, and from which image. Both are empty if it runs none.
func OperatorImage(pod *corev1.PodSpec) (product, image string) {
	if product, container := recognize(pod); container != nil {
		return product, container.Image
	}
	return "", ""
}

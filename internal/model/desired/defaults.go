package desired

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// PodDefaults is what the operator's config file adds to every Ray Pod. A manifest's own values win.
// It is no part of the spec's hash, so a change reaches only the Pods that are made after it.
type PodDefaults struct {
	HeadSidecars   []corev1.Container `json:"headSidecarContainers"`
	WorkerSidecars []corev1.Container `json:"workerSidecarContainers"`
	// Env is for the Ray container.
	Env         []corev1.EnvVar   `json:"defaultContainerEnvs"`
	Labels      map[string]string `json:"defaultPodLabels"`
	Annotations map[string]string `json:"defaultPodAnnotations"`
}

func (b *podBuilder) addDefaults() {
	defaults, ray := b.options.Defaults, b.ray()
	b.pod.Labels = merged(defaults.Labels, b.pod.Labels)
	b.pod.Annotations = merged(defaults.Annotations, b.pod.Annotations)
	for _, variable := range defaults.Env {
		if !hasEnv(ray, variable.Name) {
			setEnv(ray, *variable.DeepCopy())
		}
	}
}

func (b *podBuilder) addDefaultSidecars() {
	sidecars, spec := b.options.Defaults.WorkerSidecars, &b.pod.Spec
	if b.group.Head {
		sidecars = b.options.Defaults.HeadSidecars
	}
	for _, sidecar := range sidecars {
		sameName := containerNamed(sidecar.Name)
		if !slices.ContainsFunc(spec.Containers, sameName) && !slices.ContainsFunc(spec.InitContainers, sameName) {
			spec.Containers = append(spec.Containers, *sidecar.DeepCopy())
		}
	}
}

package validate

import (
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func (j jobCheck) checkSubmitterJob() {
	if config := j.SubmitterConfig; config != nil {
		checkAtLeast(j.field("submitterConfig", "backoffLimit"), config.BackoffLimit, 0)
	}
	template, path := j.SubmitterPodTemplate, j.field("submitterPodTemplate")
	if template == nil {
		return
	}
	checkMetadata(&template.ObjectMeta, path)
	if policy := template.Spec.RestartPolicy; policy != "" {
		checkChoice(path.field("spec", "restartPolicy"), policy, corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure)
	}
	for i := range template.Spec.Containers {
		container, at := &template.Spec.Containers[i], path.field("spec", "containers").index(i)
		checkRequirements(&container.Resources, at)
		if i == 0 && len(container.Args) > 0 && len(container.Command) == 0 {
			at.field("args").forbid(
				"without a command, the operator's submitter runs, and it takes no arguments; add a command, or remove args")
		}
		if i > 0 && container.Image == "" {
			at.field("image").require("only the first container gets the head's image; name one")
		}
	}
}

func (j jobCheck) checkSubmitterSidecar() {
	for _, at := range j.submitterSettings() {
		at.forbid("SidecarMode has no submitter Pod; remove it, or use K8sJobMode")
	}
	if j.RayClusterSpec == nil {
		return
	}
	head := j.cluster().head
	pod, path := &head.Template.Spec, head.pod()
	if head.restarts() {
		path.field("restartPolicy").invalid(string(pod.RestartPolicy),
			"would restart the submitter in SidecarMode; set it to Never")
	}
	const taken = "is the name that SidecarMode gives its own; choose another"
	forbidContainer(pod.Containers, rayv1.SubmitterContainer, path.field("containers"), taken)
	head.forbidVolume(desired.SubmitterVolume, taken)
}

// submitterSettings returns the fields that are set, of those that describe a submitter Pod.
func (j jobCheck) submitterSettings() (set []place) {
	if j.SubmitterPodTemplate != nil {
		set = append(set, j.field("submitterPodTemplate"))
	}
	if j.SubmitterConfig != nil {
		set = append(set, j.field("submitterConfig"))
	}
	return set
}

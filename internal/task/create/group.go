package create

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// GroupFor returns the first group, made to join a cluster. A worker joins only a head of the same
// Ray and Python, so it runs the head's image unless another was chosen. Call it once Spec has passed.
func (c *Cluster) GroupFor(cluster *rayv1.RayCluster) (group rayv1.WorkerGroupSpec, warnings []string, err error) {
	group = c.group(&c.Groups[0])
	sameName := func(g rayv1.WorkerGroupSpec) bool { return g.GroupName == group.GroupName }
	if slices.ContainsFunc(cluster.Spec.WorkerGroupSpecs, sameName) {
		return group, nil, fmt.Errorf("raycluster/%s already has a worker group %q: choose another name, or resize it with `scale cluster`",
			cluster.Name, group.GroupName)
	}
	headPod, pod := &cluster.Spec.HeadGroupSpec.Template.Spec, &group.Template.Spec
	var headImage string
	if len(headPod.Containers) > 0 {
		headImage = headPod.Containers[0].Image
	}
	if c.Image == "" && c.RayVersion == "" {
		if headImage == "" {
			return group, nil, errors.New("the head has no image to copy: pass --image")
		}
		pod.Containers[0].Image, pod.ImagePullSecrets = headImage, headPod.ImagePullSecrets
	}
	ours, theirs := cmp.Or(versionOf(c.Image), c.RayVersion), cmp.Or(versionOf(headImage), cluster.Spec.RayVersion)
	if ours != "" && theirs != "" && ours != theirs && pod.Containers[0].Image != headImage {
		warnings = append(warnings, fmt.Sprintf(
			"the group runs Ray %s and the head %s, and Ray admits only workers of the head's version; "+
				"without --ray-version and --image it runs the head's image", ours, theirs))
	}

	// The group is validated as the only one, because messages map index 0 back to the flags.
	alone := cluster.DeepCopy()
	alone.Spec.WorkerGroupSpecs = nil
	known := validate.Warnings(alone)
	alone.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{group}
	errs := validate.Cluster(alone).Filter(func(err error) bool {
		invalid, _ := errors.AsType[*field.Error](err)
		match := groupField.FindStringSubmatch(invalid.Field)
		return match == nil || match[1] == ""
	})
	added := slices.DeleteFunc(validate.Warnings(alone), func(n validate.Note) bool { return slices.Contains(known, n) })
	return group, append(warnings, c.notes(added)...), c.refusal(errs)
}

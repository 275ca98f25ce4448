package doctor

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// image returns the Ray image that a group runs, or would run.
func (g group) image() string {
	if pods := g.live(); len(pods) > 0 {
		return desired.RayContainer(pods[0]).Image
	}
	return g.nextImage()
}

// nextImage returns the Ray image of the group's next Pod.
func (g group) nextImage() string {
	if len(g.template.Containers) == 0 {
		return ""
	}
	return g.template.Containers[0].Image
}

// versions compares the tags of a group's images with the head's. A worker that is ready has joined,
// whatever its tag says.
func (e *exam) versions(c *rayv1.RayCluster, head, g group) {
	want := validate.ImageVersion(head.image())
	differs := func(image string) bool {
		version := validate.ImageVersion(image)
		return want != "" && version != "" && version != want
	}
	failing := slices.IndexFunc(g.pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && !diagnose.PodReady(pod) && differs(desired.RayContainer(pod).Image)
	})
	image := g.nextImage()
	if failing >= 0 {
		image = desired.RayContainer(g.pods[failing]).Image
	}
	f := fault(refTo(kindCluster, c), rayv1.ReasonVersionMismatch,
		fmt.Sprintf("%s has Ray %s, so it cannot join a head that has %s", diagnose.Subject(g.name), validate.ImageVersion(image), want),
		diagnose.FixVersions, "the head's image is "+head.image(), "the group's image is "+image)
	if failing >= 0 {
		e.find(f, rayv1.ReasonCrashLoop)
	} else if differs(image) && g.ready() == 0 {
		f.Severity = Warning
		e.find(f)
	}
}

// mismatched reports whether versions has found the fault in this group.
func (e *exam) mismatched(owner Ref, group string) bool {
	return slices.ContainsFunc(e.findings, func(f Finding) bool {
		mismatch := f.Reason == rayv1.ReasonVersionMismatch && f.Severity == Fault
		return mismatch && f.Object == owner && strings.HasPrefix(f.Message, diagnose.Subject(group))
	})
}

// statedVersion compares spec.rayVersion with the head's image, unless the operator has warned of it.
func (e *exam) statedVersion(c *rayv1.RayCluster, head group) {
	warned := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionSpecWarning)
	if warned != nil && strings.Contains(warned.Message, "rayVersion") {
		return
	}
	stated, version := c.Spec.RayVersion, validate.ImageVersion(head.image())
	if stated != "" && version != "" && !strings.HasPrefix(version+".", stated+".") {
		e.find(warning(refTo(kindCluster, c), rayv1.ReasonVersionMismatch,
			fmt.Sprintf("spec.rayVersion is %s, but the head has Ray %s", stated, version),
			"Make them equal: the operator chooses probes and options by rayVersion.",
			"the head's image is "+head.image()))
	}
}

package diagnose

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// FixVersions is the fix for workers whose Ray is not their head's.
const FixVersions = "Give the head and every worker group the same versions of Ray and Python. " +
	"A Pod keeps its image: delete it after the edit."

// VersionMismatch explains a worker whose image names another Ray than the head's, or returns nil.
func VersionMismatch(worker, head *corev1.Pod) *Finding {
	has, needs := RayVersion(worker), RayVersion(head)
	if has == "" || needs == "" || has == needs {
		return nil
	}
	message := fmt.Sprintf("Pod %s has Ray %s, so it cannot join head Pod %s, which has %s", worker.Name, has, head.Name, needs)
	return &Finding{rayv1.ReasonVersionMismatch, message, FixVersions}
}

// RayVersion returns the version of Ray that the name of a Pod's image gives away, or "".
func RayVersion(pod *corev1.Pod) string {
	return validate.ImageVersion(desired.RayContainer(pod).Image)
}

// The errors of `ray start`, and of `ray health-check` in earlier and in later versions of Ray.
var (
	startMismatch = regexp.MustCompile(`Version mismatch: The cluster was started with:\s+Ray: (\S+)\s+Python: (\S+)` +
		`\s+.*\s+Ray: (\S+)\s+Python: (\S+)`)
	checkMismatch = regexp.MustCompile(`has (?:Ray )?version (\S+?),? but ` +
		`(?:this process\s*is running Ray version|local Ray version is) (\S+?)\.?(?:\s|$)`)
)

// LoggedMismatch returns what a log says of differing versions, or "".
func LoggedMismatch(log string) string {
	if m := startMismatch.FindStringSubmatch(log); m != nil {
		const format = "it has Ray %s on Python %s, so it cannot join a head that has Ray %s on Python %s"
		return Gist(fmt.Sprintf(format, m[3], m[4], m[1], m[2]))
	}
	if m := checkMismatch.FindStringSubmatch(log); m != nil {
		return Gist(fmt.Sprintf("it has Ray %s, so it cannot join a head that has %s", m[2], m[1]))
	}
	return ""
}

// FixOutdated is the fix for Pods that an edit has not reached.
const FixOutdated = "To have them replaced without ending their work, set the annotation " + rayv1.AnnotationUpdate + " to rolling."

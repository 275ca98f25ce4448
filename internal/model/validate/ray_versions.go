package validate

import (
	"regexp"

	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// ReadsTokenOnce reports whether the sidecar of this Ray is known never to read a rotated token.
func ReadsTokenOnce(rayVersion string) bool { return startcmd.Before(rayVersion, tokenRereadSince) }

// rayImage matches Ray's own images, wherever they are mirrored. The tag of any other image may be
// the version of the user's program.
var rayImage = regexp.MustCompile(`(?:^|/)ray(?:-ml|-llm)?:([12]\.\d+\.\d+)`)

// ImageVersion returns the version of Ray that an image's name gives away, or "".
func ImageVersion(image string) string {
	if match := rayImage.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}

// rayVersion returns the version of Ray as far as the spec tells, and the field that tells it.
func (c clusterCheck) rayVersion() (string, place) {
	stated := startcmd.AtLeast(c.Spec.RayVersion, 0) || startcmd.Before(c.Spec.RayVersion, 0)
	if version := ImageVersion(c.head.Container.Image); !stated && version != "" {
		return version, c.head.container().field("image")
	}
	return c.Spec.RayVersion, c.field("rayVersion")
}

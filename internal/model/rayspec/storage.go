package rayspec

import (
	"strconv"
	"strings"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// FaultTolerant reports whether a cluster with these annotations keeps the GCS's state outside the head.
func FaultTolerant(spec *rayv1.RayClusterSpec, annotations map[string]string) bool {
	return spec.GCSFaultToleranceOptions != nil || strings.EqualFold(annotations[rayv1.AnnotationFaultTolerance], "true")
}

// Embedded reports whether the GCS keeps its state on a volume.
func Embedded(spec *rayv1.RayClusterSpec) bool {
	return spec.GCSFaultToleranceOptions != nil && spec.GCSFaultToleranceOptions.Backend == rayv1.GCSBackendRocksDB
}

// UsesRedis reports whether the GCS keeps its state in Redis.
func UsesRedis(c *rayv1.RayCluster) bool {
	return FaultTolerant(&c.Spec, c.Annotations) && !Embedded(&c.Spec)
}

const defaultDeletionTimeout = 5 * time.Minute

// DeletionTimeout returns how long the deletion of a cluster with these annotations may wait for
// Redis. An annotation that is not valid gives the default.
func DeletionTimeout(annotations map[string]string) (timeout time.Duration, valid bool) {
	text, set := annotations[rayv1.AnnotationDeletionTimeout]
	if seconds, err := strconv.ParseInt(text, 10, 32); err == nil && seconds > 0 {
		return time.Duration(seconds) * time.Second, true
	}
	return defaultDeletionTimeout, !set
}

package validate

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Note is a remark on a field of a valid manifest.
type Note struct {
	Field, Message string
	// Blocks says that the cluster must get no Pods: they would lack a protection that it asks for.
	Blocks bool
}

const (
	noFaultTolerance = "GCS fault tolerance is not supported yet, so the cluster's state is lost with its head"
	noPods           = " is not supported yet, so the cluster gets no Pods; remove the field to run without it"
)

// unsupported lists the fields that have no behaviour yet, those that block first.
var unsupported = []struct {
	Note
	cluster func(*rayv1.RayCluster) bool
}{
	{Note: Note{"spec.authOptions", "token authentication" + noPods, true}, cluster: func(c *rayv1.RayCluster) bool {
		auth := c.Spec.AuthOptions
		// A Secret with no mode is more likely a forgotten mode than a wish for an open cluster.
		return auth != nil && (auth.Mode == rayv1.AuthToken || ptr.Deref(auth.EnableK8sTokenAuth, false) ||
			auth.Mode == "" && auth.SecretName != "")
	}},
	{Note: Note{"spec.tlsOptions", "TLS" + noPods, true}, cluster: func(c *rayv1.RayCluster) bool {
		return c.Spec.TLSOptions != nil && ptr.Deref(c.Spec.TLSOptions.Enabled, false)
	}},
	{Note: Note{"spec.networkPolicy", "a network policy" + noPods, true}, cluster: func(c *rayv1.RayCluster) bool {
		return c.Spec.NetworkPolicy != nil
	}},
	{Note: Note{"spec.gcsFaultToleranceOptions", noFaultTolerance, false}, cluster: func(c *rayv1.RayCluster) bool {
		return c.Spec.GCSFaultToleranceOptions != nil
	}},
	{Note: Note{annotationField(rayv1.AnnotationFaultTolerance), noFaultTolerance, false}, cluster: func(c *rayv1.RayCluster) bool {
		return strings.EqualFold(c.Annotations[rayv1.AnnotationFaultTolerance], "true")
	}},
	{Note: Note{annotationField(rayv1.AnnotationStorageNamespace), noFaultTolerance, false}, cluster: func(c *rayv1.RayCluster) bool {
		return c.Annotations[rayv1.AnnotationStorageNamespace] != ""
	}},
	{Note: Note{annotationField("ray.io/gcs-ft-deletion-timeout"), noFaultTolerance, false}, cluster: func(c *rayv1.RayCluster) bool {
		return c.Annotations["ray.io/gcs-ft-deletion-timeout"] != ""
	}},
	{Note: Note{"spec.historyServerOptions", "the history collector is not supported yet, so no events or logs are exported", false}, cluster: func(c *rayv1.RayCluster) bool {
		return c.Spec.HistoryServerOptions != nil
	}},
}

// Unsupported returns a note for each field that is set but has no behaviour yet, or none under the
// cluster's autoscaler.
func Unsupported(c *rayv1.RayCluster) []Note {
	var found notes
	for _, row := range unsupported {
		if row.cluster(c) {
			found = append(found, row.Note)
		}
	}
	found.onSidecarOptions(c)
	return found
}

func annotationField(key string) string { return annotationPath(key).String() }

func annotationPath(key string) *field.Path { return field.NewPath("metadata", "annotations").Key(key) }

// notes is a list that stops growing at MaxNotes.
type notes []Note

func (n *notes) add(path *field.Path, message string) {
	if len(*n) < MaxNotes {
		*n = append(*n, Note{Field: shortened(path.String()), Message: message})
	}
}

package validate

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/desired"
)

// Note is a remark on a field of a valid manifest.
type Note struct {
	Field, Message string
	// Blocks says that the cluster must get no Pods: they would lack a protection that it asks for.
	Blocks bool
}

const (
	noAutoscaler     = "autoscaling is not supported yet, so groups keep the size that replicas gives them"
	noFaultTolerance = "GCS fault tolerance is not supported yet, so the cluster's state is lost with its head"
	noPods           = " is not supported yet, so the cluster gets no Pods; remove the field to run without it"
)

// unsupported lists the fields that have no behaviour yet, those that block first. A row has either
// a test of the cluster, or a test of each worker group and a field within it.
var unsupported = []struct {
	Note
	cluster func(*rayv1.RayCluster) bool
	group   func(*rayv1.WorkerGroupSpec) bool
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
	{Note: Note{"spec.enableInTreeAutoscaling", noAutoscaler, false}, cluster: func(c *rayv1.RayCluster) bool {
		return desired.Autoscaled(&c.Spec)
	}},
	{Note: Note{"spec.autoscalerOptions", noAutoscaler, false}, cluster: func(c *rayv1.RayCluster) bool {
		return c.Spec.AutoscalerOptions != nil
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
	{Note: Note{"idleTimeoutSeconds", noAutoscaler, false}, group: func(g *rayv1.WorkerGroupSpec) bool {
		return g.IdleTimeoutSeconds != nil
	}},
	{Note: Note{"priority", noAutoscaler, false}, group: func(g *rayv1.WorkerGroupSpec) bool {
		return ptr.Deref(g.Priority, 0) != 0
	}},
}

// Unsupported returns a note for each field that is set but has no behaviour yet.
func Unsupported(c *rayv1.RayCluster) []Note {
	var found notes
	for _, row := range unsupported {
		if row.cluster != nil {
			if row.cluster(c) {
				found = append(found, row.Note)
			}
			continue
		}
		for i := range c.Spec.WorkerGroupSpecs {
			if row.group(&c.Spec.WorkerGroupSpecs[i]) {
				found.add(field.NewPath("spec", "workerGroupSpecs").Index(i).Child(row.Field), row.Message)
			}
		}
	}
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

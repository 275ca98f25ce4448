package desired

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// Group is what the head group and a worker group have in common. It points into the spec.
type Group struct {
	Name     string
	Template *corev1.PodTemplateSpec
	startcmd.Node
	// exposed means that the head's Service or an Ingress leads to it from outside the Kubernetes cluster.
	exposed bool
}

// HeadGroup returns the head's group, given the annotations of its cluster.
func HeadGroup(spec *rayv1.RayClusterSpec, annotations map[string]string) Group {
	h := &spec.HeadGroupSpec
	node := startcmd.Node{Head: true, Params: h.RayStartParams, Resources: h.Resources, Labels: h.Labels}
	head := newGroup(rayv1.HeadGroupName, &h.Template, node, annotations)
	head.exposed = serviceType(h.HeadService, h) != corev1.ServiceTypeClusterIP || ptr.Deref(h.EnableIngress, false)
	return head
}

func headOf(c *rayv1.RayCluster) Group { return HeadGroup(&c.Spec, c.Annotations) }

// WorkerGroup returns a worker group, given the annotations of its cluster.
func WorkerGroup(g *rayv1.WorkerGroupSpec, annotations map[string]string) Group {
	node := startcmd.Node{Params: g.RayStartParams, Resources: g.Resources, Labels: g.Labels}
	return newGroup(g.GroupName, &g.Template, node, annotations)
}

func newGroup(name string, template *corev1.PodTemplateSpec, node startcmd.Node, annotations map[string]string) Group {
	node.Container = firstContainer(&template.Spec)
	node.Overwrite = isTrue(annotations[rayv1.AnnotationOverwriteCommand]) ||
		isTrue(template.Annotations[rayv1.AnnotationOverwriteCommand])
	return Group{Name: name, Template: template, Node: node}
}

func (g Group) nodeType() string {
	if g.Head {
		return rayv1.NodeTypeHead
	}
	return rayv1.NodeTypeWorker
}

// podLabels lets the user override all but the labels that say where a Pod belongs.
func (g Group) podLabels(c *rayv1.RayCluster) map[string]string {
	labels := merged(appName, createdByUs, map[string]string{
		rayv1.LabelIsRayNode:  "yes",
		rayv1.LabelIdentifier: identifier(c, g.nodeType()),
	}, g.Template.Labels, g.Labels, map[string]string{
		rayv1.LabelCluster:  c.Name,
		rayv1.LabelNodeType: g.nodeType(),
		rayv1.LabelGroup:    g.Name,
	})
	if ofRayService(c) {
		labels[rayv1.LabelServe] = strconv.FormatBool(!g.Head && proxiesOnWorkers(c))
	}
	return labels
}

// gcsAddress returns host with the port of the cluster's GCS.
func gcsAddress(c *rayv1.RayCluster, host string) shellword.Word {
	port := gcsPort(c)
	port.Text = host + ":" + port.Text
	return port
}

func gcsPort(c *rayv1.RayCluster) shellword.Word {
	if word := shellword.Parse(c.Spec.HeadGroupSpec.RayStartParams["port"]); word.Expands {
		return word
	}
	return shellword.Literal(strconv.Itoa(int(GCSPort(c))))
}

func isTrue(text string) bool { return strings.EqualFold(text, "true") }

// GCSPort returns the port of the cluster's GCS, or Ray's default if only the container knows it.
func GCSPort(c *rayv1.RayCluster) int32 {
	port, _ := headOf(c).Port("port", startcmd.GCSPort)
	return port
}

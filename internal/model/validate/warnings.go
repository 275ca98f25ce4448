package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// minObjectStore is Ray's OBJECT_STORE_MINIMUM_MEMORY_BYTES.
const minObjectStore = 75 << 20

// Warnings returns what is accepted, but surely not what the user meant.
func Warnings(c *rayv1.RayCluster) []Note {
	n := notes(clusterSpecWarnings(c))
	// An owner hands down all its annotations, and is itself warned of those that have no effect.
	if !hasOwner(c) {
		n.onAnnotations(annotation.RayCluster, c.Annotations, field.NewPath("metadata"))
	}
	return n
}

// clusterSpecWarnings returns the warnings that hold for a cluster's spec in a manifest of any kind.
func clusterSpecWarnings(c *rayv1.RayCluster) []Note {
	var n notes
	spec := field.NewPath("spec")
	n.onHeadService(c, spec.Child("headGroupSpec"))
	n.onIngress(c, spec.Child("headGroupSpec"))
	groups := groupsOf(&c.Spec, c.Annotations, spec)
	n.onAutoscaler(c, groups, spec)
	n.onNetworkPolicy(c, spec)
	n.onAuth(&c.Spec, groups, spec)
	n.onFaultTolerance(c, groups[0], spec)
	for _, g := range groups {
		if len(n) >= MaxNotes || g.tooManyParams() {
			break
		}
		n.onReplicas(c, g)
		n.onMetadata(c, g)
		n.onParams(g)
		n.onResources(g)
		n.onCommand(g)
	}
	return n
}

func (n *notes) onReplicas(c *rayv1.RayCluster, g group) {
	options := c.Spec.AutoscalerOptions
	v1 := options != nil && options.Version == rayv1.AutoscalerV1
	if v1 && rayspec.AutoscalerMode(c) == rayv1.AutoscalerSidecar && g.restarts() {
		n.add(g.podPath().Child("restartPolicy"), "the autoscaler cannot follow a restarted node; set it to Never")
	}
	if g.worker == nil {
		return
	}
	// Below minReplicas is no mistake: the CRD fills in 0 when replicas is absent.
	switch replicas, high := ptr.Deref(g.worker.Replicas, 0), rayspec.MaxReplicas(g.worker); {
	case replicas > high:
		n.addf(g.path.Child("replicas"),
			"%d is above maxReplicas, so the group has %d; raise maxReplicas or lower replicas", replicas, high)
	case replicas < 0:
		n.add(g.path.Child("replicas"), "is negative, so the group has minReplicas; set it to 0 or more")
	}
}

func (n *notes) onMetadata(c *rayv1.RayCluster, g group) {
	meta := g.path.Child("template", "metadata")
	ours := map[string]string{rayv1.LabelCluster: c.Name, rayv1.LabelGroup: g.Name, rayv1.LabelNodeType: rayv1.NodeTypeHead}
	if !g.Head {
		ours[rayv1.LabelNodeType] = rayv1.NodeTypeWorker
		ours[rayv1.LabelReplicaIndex], ours[rayv1.LabelReplicaName], ours[rayv1.LabelHostIndex] = "", "", ""
	}
	for _, key := range keys(ours) {
		const message = "the operator sets this label, and it cannot be overridden; remove it"
		if value, set := g.Template.Labels[key]; set && value != ours[key] {
			n.add(meta.Child("labels").Key(key), message)
		}
		if value, set := g.Labels[key]; set && value != ours[key] {
			n.add(g.path.Child("labels").Key(key), message)
		}
	}
	if g.Template.Name != "" {
		n.add(meta.Child("name"), "the operator names Pods itself; remove it")
	}
	n.onNamespace(c, g.Template.Namespace, meta)
	n.onAnnotations(annotation.PodTemplate, g.Template.Annotations, meta)
	if len(g.Labels) > 0 && startcmd.Before(c.Spec.RayVersion, 40) {
		n.add(g.path.Child("labels"),
			"Ray 2.39 and older do not start with these labels; upgrade Ray, or move them to template.metadata.labels")
	}
}

func (n *notes) onNamespace(c *rayv1.RayCluster, namespace string, meta *field.Path) {
	if namespace != "" && namespace != c.Namespace {
		n.add(meta.Child("namespace"), "everything is created in the cluster's own namespace; remove it")
	}
}

func (n *notes) onParams(g group) {
	path := g.path.Child("rayStartParams")
	for _, name := range keys(g.Params) {
		word := shellword.Parse(g.Params[name])
		size, isInt := startcmd.ParseInt(word.Text)
		switch at := path.Child(name); {
		case startcmd.KindOf(name) == startcmd.Unknown:
			n.add(at, unknownOption(name))
		case name == "block" && !strings.EqualFold(word.Text, "true"):
			n.add(at, "Ray always starts with --block, or its container would exit; remove it")
		case name == "head" && g.Head && startcmd.Omitted(name, word):
			n.add(at, "the head always starts with --head; remove it")
		case name == "object-store-memory" && isInt && size > 0 && size < minObjectStore:
			n.addf(at, "is in bytes, and Ray does not start with fewer than %d; raise it", minObjectStore)
		case name == "port" && word.Expands:
			n.add(at, "workers expand it too, in their own containers, to find the head; write a number")
		}
	}
	if _, known := g.Port("dashboard-agent-listen-port", startcmd.AgentPort); !known {
		n.add(path.Child("dashboard-agent-listen-port"),
			"the raylet's health cannot be probed on a port chosen in the container; write a fixed number, or add probes")
	}
}

func unknownOption(name string) string {
	if near := strings.ToLower(strings.ReplaceAll(name, "_", "-")); startcmd.KindOf(near) != startcmd.Unknown {
		return "is not an option of `ray start`; write " + near
	}
	return "is not an option of `ray start` in Ray 2.39 or 2.54, and Ray exits on one that it does not know; check the spelling"
}

func (n *notes) onResources(g group) {
	given := map[string]string{}
	for _, name := range keys(g.Resources) {
		option := startcmd.OptionFor(name)
		if q, err := startcmd.ParseQuantity(g.Resources[name]); option == "" || err != nil || q.IsZero() {
			continue
		}
		if first, taken := given[option]; taken {
			n.addf(g.path.Child("resources", name),
				"has no effect, since %q already sets %s; keep one of them", shortened(first), option)
		} else {
			given[option] = name
		}
	}
	if name, count := startcmd.Accelerator(g.Container.Resources.Limits); count > 0 {
		if word := shellword.Parse(g.Params["resources"]); word.Expands && !strings.Contains(word.Text, name) {
			n.add(g.path.Child("rayStartParams", "resources"),
				"is expanded in the container, so the operator cannot add "+name+" to it; include that yourself")
		}
	}
}

func (n *notes) onCommand(g group) {
	if g.Overwrite && len(g.Container.Command)+len(g.Container.Args) == 0 {
		n.add(g.containerPath().Child("command"),
			"with "+rayv1.AnnotationOverwriteCommand+", Ray starts only if the image's entrypoint starts it; "+
				"add a command, or remove the annotation")
	}
	const fix = `; run eval "$` + startcmd.EnvCommand + `"`
	variable := g.Variable(g.Flags())
	for _, name := range variable.Broken {
		n.add(g.path.Child("rayStartParams", name),
			"does not reach Ray intact, since the command runs $"+startcmd.EnvCommand+" without eval"+fix)
	}
	for _, name := range variable.EvalOnly {
		n.add(g.path.Child("rayStartParams", name),
			"reaches Ray intact through $"+startcmd.EnvCommand+" only under eval"+fix)
	}
}

func (n *notes) onHeadService(c *rayv1.RayCluster, path *field.Path) {
	if value, set := c.Annotations[rayv1.AnnotationServeService]; set && value != "true" && !strings.EqualFold(value, "false") {
		n.add(annotation.Path(rayv1.AnnotationServeService), `has no effect unless it is exactly "true"`)
	}
	head := &c.Spec.HeadGroupSpec
	service := desired.HeadService(c, desired.Options{})
	if custom := head.HeadService; custom != nil {
		n.onNamespace(c, custom.Namespace, path.Child("headService", "metadata"))
		for key, value := range custom.Spec.Selector {
			if service.Spec.Selector[key] != value {
				n.add(path.Child("headService", "spec", "selector"), "the operator selects the head Pod itself; remove it")
				break
			}
		}
		for _, key := range keys(custom.Labels) {
			if service.Labels[key] != custom.Labels[key] {
				n.add(path.Child("headService", "metadata", "labels").Key(key), "the operator sets this label; remove it")
			}
		}
	}
	// Through a headless Service, workers reach any port of the head.
	port, known := desired.HeadGroup(&c.Spec, c.Annotations).Port("port", startcmd.GCSPort)
	listed := slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
	if known && !listed && service.Spec.ClusterIP != corev1.ClusterIPNone {
		n.addf(headPortsPath(path),
			"the head Service lacks the GCS port, so workers cannot join; add {name: gcs-server, containerPort: %d}", port)
	}
}

func (n *notes) onIngress(c *rayv1.RayCluster, path *field.Path) {
	head := &c.Spec.HeadGroupSpec
	if !ptr.Deref(head.EnableIngress, false) {
		if head.IngressOptions != nil {
			n.add(path.Child("ingressOptions"), "has no effect without enableIngress: true")
		}
	} else if port, exposed := desired.DashboardPort(c); !exposed {
		n.addf(headPortsPath(path),
			"the head Service has no dashboard port for the Ingress; add {name: dashboard, containerPort: %d}", port)
	}
}

func headPortsPath(head *field.Path) *field.Path {
	return head.Child("template", "spec", "containers").Index(0).Child("ports")
}

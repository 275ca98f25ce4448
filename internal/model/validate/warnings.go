package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
	spec := newSpec()
	spec.notes = clusterSpecWarnings(c)
	// An owner hands down all its annotations, and is itself warned of those that have no effect.
	if !hasOwner(c) {
		warnAnnotations(annotation.RayCluster, c.Annotations, spec.top("metadata"))
	}
	return spec.notes
}

// clusterSpecWarnings returns the warnings that hold for a cluster's spec in a manifest of any kind.
func clusterSpecWarnings(cluster *rayv1.RayCluster) []Note {
	c := newClusterCheck(cluster, newSpec())
	c.warnHeadService()
	c.warnIngress()
	c.warnAutoscaler()
	c.warnNetworkPolicy()
	c.warnAuth()
	c.warnFaultTolerance()
	c.warnChanges()
	for _, g := range c.groups {
		if len(c.notes) >= MaxNotes || g.tooManyParams() {
			break
		}
		c.warnReplicas(g)
		c.warnMetadata(g)
		g.warnParams()
		g.warnResources()
		g.warnCommand()
	}
	return c.notes
}

func (c clusterCheck) warnReplicas(g group) {
	if c.scaling.Version == rayv1.AutoscalerV1 && c.autoscaler == rayv1.AutoscalerSidecar && g.restarts() {
		g.pod().field("restartPolicy").warn("the autoscaler cannot follow a restarted node; set it to Never")
	}
	if g.worker == nil {
		return
	}
	// Below minReplicas is no mistake: the CRD fills in 0 when replicas is absent.
	switch replicas, high := ptr.Deref(g.worker.Replicas, 0), rayspec.MaxReplicas(g.worker); {
	case replicas > high:
		g.field("replicas").warnf(
			"%d is above maxReplicas, so the group has %d; raise maxReplicas or lower replicas", replicas, high)
	case replicas < 0:
		g.field("replicas").warn("is negative, so the group has minReplicas; set it to 0 or more")
	}
}

func (c clusterCheck) warnMetadata(g group) {
	meta := g.field("template", "metadata")
	ours := map[string]string{rayv1.LabelCluster: c.Name, rayv1.LabelGroup: g.Name, rayv1.LabelNodeType: rayv1.NodeTypeHead}
	if !g.Head {
		ours[rayv1.LabelNodeType] = rayv1.NodeTypeWorker
		ours[rayv1.LabelReplicaIndex], ours[rayv1.LabelReplicaName], ours[rayv1.LabelHostIndex] = "", "", ""
	}
	for _, key := range keys(ours) {
		const message = "the operator sets this label, and it cannot be overridden; remove it"
		if value, set := g.Template.Labels[key]; set && value != ours[key] {
			meta.field("labels").key(key).warn(message)
		}
		if value, set := g.Labels[key]; set && value != ours[key] {
			g.field("labels").key(key).warn(message)
		}
	}
	if g.Template.Name != "" {
		meta.field("name").warn("the operator names Pods itself; remove it")
	}
	warnNamespace(c.Namespace, g.Template.Namespace, meta)
	warnAnnotations(annotation.PodTemplate, g.Template.Annotations, meta)
	if len(g.Labels) > 0 && startcmd.Before(c.Spec.RayVersion, 40) {
		g.field("labels").warn(
			"Ray 2.39 and older do not start with these labels; upgrade Ray, or move them to template.metadata.labels")
	}
}

func warnNamespace(own, namespace string, meta place) {
	if namespace != "" && namespace != own {
		meta.field("namespace").warn("everything is created in the cluster's own namespace; remove it")
	}
}

func (g group) warnParams() {
	for _, name := range keys(g.Params) {
		word := shellword.Parse(g.Params[name])
		size, isInt := startcmd.ParseInt(word.Text)
		switch at := g.param(name); {
		case startcmd.KindOf(name) == startcmd.Unknown:
			at.warn(unknownOption(name))
		case name == "block" && !strings.EqualFold(word.Text, "true"):
			at.warn("Ray always starts with --block, or its container would exit; remove it")
		case name == "head" && g.Head && startcmd.Omitted(name, word):
			at.warn("the head always starts with --head; remove it")
		case name == "object-store-memory" && isInt && size > 0 && size < minObjectStore:
			at.warnf("is in bytes, and Ray does not start with fewer than %d; raise it", minObjectStore)
		case name == "port" && word.Expands:
			at.warn("workers expand it too, in their own containers, to find the head; write a number")
		}
	}
	if _, known := g.Port("dashboard-agent-listen-port", startcmd.AgentPort); !known {
		g.param("dashboard-agent-listen-port").warn(
			"the raylet's health cannot be probed on a port chosen in the container; write a fixed number, or add probes")
	}
}

func unknownOption(name string) string {
	if near := strings.ToLower(strings.ReplaceAll(name, "_", "-")); startcmd.KindOf(near) != startcmd.Unknown {
		return "is not an option of `ray start`; write " + near
	}
	return "is not an option of `ray start` in Ray 2.39 or 2.54, and Ray exits on one that it does not know; check the spelling"
}

func (g group) warnResources() {
	given := map[string]string{}
	for _, name := range keys(g.Resources) {
		option := startcmd.OptionFor(name)
		if q, err := startcmd.ParseQuantity(g.Resources[name]); option == "" || err != nil || q.IsZero() {
			continue
		}
		if first, taken := given[option]; taken {
			g.field("resources", name).warnf(
				"has no effect, since %q already sets %s; keep one of them", shortened(first), option)
		} else {
			given[option] = name
		}
	}
	if name, count := startcmd.Accelerator(g.Container.Resources.Limits); count > 0 {
		if word := shellword.Parse(g.Params["resources"]); word.Expands && !strings.Contains(word.Text, name) {
			g.param("resources").warn(
				"is expanded in the container, so the operator cannot add " + name + " to it; include that yourself")
		}
	}
}

func (g group) warnCommand() {
	if g.Overwrite && len(g.Container.Command)+len(g.Container.Args) == 0 {
		g.container().field("command").warn(
			"with " + rayv1.AnnotationOverwriteCommand + ", Ray starts only if the image's entrypoint starts it; " +
				"add a command, or remove the annotation")
	}
	const fix = `; run eval "$` + startcmd.EnvCommand + `"`
	variable := g.Variable(g.Flags())
	for _, name := range variable.Broken {
		g.param(name).warn(
			"does not reach Ray intact, since the command runs $" + startcmd.EnvCommand + " without eval" + fix)
	}
	for _, name := range variable.EvalOnly {
		g.param(name).warn("reaches Ray intact through $" + startcmd.EnvCommand + " only under eval" + fix)
	}
}

func (c clusterCheck) warnHeadService() {
	if value, set := c.Annotations[rayv1.AnnotationServeService]; set && value != "true" && !strings.EqualFold(value, "false") {
		c.annotation(rayv1.AnnotationServeService).warn(`has no effect unless it is exactly "true"`)
	}
	service := desired.HeadService(c.RayCluster, desired.Options{})
	if custom := c.Spec.HeadGroupSpec.HeadService; custom != nil {
		at := c.head.field("headService")
		warnNamespace(c.Namespace, custom.Namespace, at.field("metadata"))
		for key, value := range custom.Spec.Selector {
			if service.Spec.Selector[key] != value {
				at.field("spec", "selector").warn("the operator selects the head Pod itself; remove it")
				break
			}
		}
		for _, key := range keys(custom.Labels) {
			if service.Labels[key] != custom.Labels[key] {
				at.field("metadata", "labels").key(key).warn("the operator sets this label; remove it")
			}
		}
	}
	// Through a headless Service, workers reach any port of the head.
	port, known := c.head.Port("port", startcmd.GCSPort)
	listed := slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
	if known && !listed && service.Spec.ClusterIP != corev1.ClusterIPNone {
		c.head.ports().warnf(
			"the head Service lacks the GCS port, so workers cannot join; add {name: gcs-server, containerPort: %d}", port)
	}
}

func (c clusterCheck) warnIngress() {
	head := &c.Spec.HeadGroupSpec
	if !ptr.Deref(head.EnableIngress, false) {
		if head.IngressOptions != nil {
			c.head.field("ingressOptions").warn("has no effect without enableIngress: true")
		}
	} else if port, exposed := desired.DashboardPort(c.RayCluster); !exposed {
		c.head.ports().warnf(
			"the head Service has no dashboard port for the Ingress; add {name: dashboard, containerPort: %d}", port)
	}
}

// warnAnnotations notes each raykeeper.io/ key that is unknown, or that has no effect on this kind.
func warnAnnotations(kind annotation.Kind, annotations map[string]string, metadata place) {
	for _, key := range keys(annotations) {
		if warning := annotation.Warning(kind, key); warning != "" {
			metadata.field("annotations").key(key).warn(warning)
		}
	}
}

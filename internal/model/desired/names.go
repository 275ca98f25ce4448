package desired

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// SuffixLength is the number of random characters that end a generated name, as in Kubernetes.
const SuffixLength = 5

// maxStem leaves room, in a host name's 63 characters, for "-worker-" and five random ones.
const maxStem = 50

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

// HeadServiceName returns the name of the cluster's head Service.
func HeadServiceName(c *rayv1.RayCluster) string {
	return cmp.Or(orEmpty(c.Spec.HeadGroupSpec.HeadService).Name, c.Name+"-head-svc")
}

// ServeServiceName returns the name that the cluster's serve Service has, if it has one.
func ServeServiceName(c *rayv1.RayCluster) string { return c.Name + "-serve-svc" }

// HeadlessServiceName returns the name that the workers' headless Service has, if they have one.
func HeadlessServiceName(c *rayv1.RayCluster) string { return c.Name + "-headless" }

// FixedHeadName returns the name of the head Pod under Options.FixedHeadName.
func FixedHeadName(c *rayv1.RayCluster) string { return c.Name + "-head" }

// NamedAsOurs reports whether a Pod has a name that the operator, or KubeRay, would give it in this
// cluster and in the group of its labels.
func NamedAsOurs(c *rayv1.RayCluster, pod *corev1.Pod) bool {
	if pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead {
		return pod.Name == FixedHeadName(c) || HasSuffixAfter(pod.Name, podPrefix(c.Name, rayv1.NodeTypeHead))
	}
	return HasSuffixAfter(pod.Name, podPrefix(c.Name+"-"+pod.Labels[rayv1.LabelGroup], rayv1.NodeTypeWorker))
}

// HasSuffixAfter reports whether name could have been generated from the prefix.
func HasSuffixAfter(name, prefix string) bool {
	return strings.HasPrefix(name, prefix) && len(name) == len(prefix)+SuffixLength
}

func headHost(c *rayv1.RayCluster, o Options) string {
	return HeadServiceName(c) + "." + c.Namespace + ".svc." + cmp.Or(o.ClusterDomain, "cluster.local")
}

// podPrefix returns the start of a Pod's name. Cutting it is safe, since a random suffix follows.
func podPrefix(stem, nodeType string) string {
	suffix := "-" + nodeType
	name := strings.ToLower(stem[:min(len(stem), maxStem)])
	if len(validation.IsDNS1123Subdomain(name+suffix)) > 0 {
		mark := "-" + digest(stem, 4)
		name = notAlphanumeric.ReplaceAllString(name, "-")
		name = name[:min(len(name), maxStem-len(mark))] + mark
	}
	return name + suffix + "-"
}

func identifier(c *rayv1.RayCluster, nodeType string) string { return c.Name + "-" + nodeType }

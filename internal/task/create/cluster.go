// Package create builds a RayCluster, or one worker group, from the few choices that the command
// line offers. Its errors name the flag, or the key of the file, that holds the bad value.
package create

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// The defaults are those of KubeRay's plugin.
const (
	DefaultRayVersion = "2.52.0"
	DefaultGroup      = "default-group"

	defaultCPU    = "2"
	defaultMemory = "4Gi"
	repository    = "rayproject/ray"
	resourceGPU   = "nvidia.com/gpu"
)

// Node is the shape of the head, or of each worker in a group. An empty amount is not asked for.
type Node struct {
	CPU, Memory, GPU, TPU, EphemeralStorage string
	Params, NodeSelectors                   map[string]string
}

// Group is a worker group. A nil bound is left to the API server.
type Group struct {
	Node
	Name            string
	Replicas, Hosts int32
	Min, Max        *int32
}

// Cluster holds the choices for a cluster. Start from New or Read.
type Cluster struct {
	Name, Namespace     string
	Labels, Annotations map[string]string
	// Where one of RayVersion and Image is empty, it follows from the other.
	RayVersion, Image string
	ServiceAccount    string
	// Autoscaler is the version of Ray's autoscaler, native for the operator's, or empty for none.
	Autoscaler string
	Head       Node
	Groups     []Group

	// settings holds annotations by their key, each from a flag or a key of its own.
	settings map[string]string
	// file is where the choices were read, if not from flags.
	file string
}

// New returns the default cluster: a head, and one group of one worker.
func New() *Cluster {
	return &Cluster{Head: defaultNode(), Groups: []Group{defaultGroup()}, settings: map[string]string{}}
}

func defaultNode() Node { return Node{CPU: defaultCPU, Memory: defaultMemory, GPU: "0", TPU: "0"} }

func defaultGroup() Group {
	return Group{Node: defaultNode(), Name: DefaultGroup, Replicas: 1, Hosts: 1}
}

// Spec returns a spec that the operator accepts.
func (c *Cluster) Spec() (*rayv1.RayClusterSpec, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	spec := c.spec()
	return spec, c.refusal(validate.ClusterSpec(spec, c.annotations(), field.NewPath("spec")))
}

// RayCluster returns an object that the operator accepts, and the known traps in it.
func (c *Cluster) RayCluster() (cluster *rayv1.RayCluster, warnings []string, err error) {
	if err := c.check(); err != nil {
		return nil, nil, err
	}
	cluster = &rayv1.RayCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: rayv1.GroupVersion.String(), Kind: "RayCluster"},
		ObjectMeta: metav1.ObjectMeta{Name: c.Name, Namespace: c.Namespace, Labels: c.Labels, Annotations: c.annotations()},
		Spec:       *c.spec(),
	}
	if err := c.refusal(validate.Cluster(cluster)); err != nil {
		return nil, nil, err
	}
	if c.Autoscaler == rayv1.AutoscalerNative {
		if obstacle := validate.NativeObstacle(cluster); obstacle != nil {
			return nil, nil, fmt.Errorf("%s: %s", c.source(obstacle.Field), obstacle.Message)
		}
	}
	return cluster, c.notes(slices.Concat(validate.Unsupported(cluster), validate.Warnings(cluster))), nil
}

// officialTag finds Ray's version in the name of one of Ray's own images. Other tags may count anything.
var officialTag = regexp.MustCompile(`(?:^|/)(?:rayproject|anyscale)/ray[a-z-]*:(\d+\.\d+\.\d+)`)

func versionOf(image string) string {
	if match := officialTag.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}

func (c *Cluster) version() string {
	return cmp.Or(c.RayVersion, versionOf(c.Image), DefaultRayVersion)
}

func (c *Cluster) image() string { return cmp.Or(c.Image, repository+":"+c.version()) }

func (c *Cluster) spec() *rayv1.RayClusterSpec {
	spec := &rayv1.RayClusterSpec{
		RayVersion:    c.version(),
		HeadGroupSpec: rayv1.HeadGroupSpec{Template: c.template(&c.Head, "ray-head"), RayStartParams: c.Head.params()},
	}
	if c.Autoscaler != "" {
		spec.EnableInTreeAutoscaling = new(true)
	}
	if c.Autoscaler != "" && c.Autoscaler != rayv1.AutoscalerNative {
		spec.AutoscalerOptions = &rayv1.AutoscalerOptions{Version: rayv1.AutoscalerVersion(c.Autoscaler)}
	}
	for _, g := range c.Groups {
		spec.WorkerGroupSpecs = append(spec.WorkerGroupSpecs, c.group(&g))
	}
	return spec
}

func (c *Cluster) group(g *Group) rayv1.WorkerGroupSpec {
	return rayv1.WorkerGroupSpec{
		GroupName: g.Name, Replicas: new(g.Replicas), MinReplicas: g.Min, MaxReplicas: g.Max, NumOfHosts: g.Hosts,
		Template: c.template(&g.Node, "ray-worker"), RayStartParams: g.params(),
	}
}

// params is never nil, because the CRDs of KubeRay before 1.4 require the field.
func (n *Node) params() map[string]string {
	params := map[string]string{}
	maps.Copy(params, n.Params)
	return params
}

func (c *Cluster) template(n *Node, container string) corev1.PodTemplateSpec {
	amounts := corev1.ResourceList{}
	for _, a := range n.amounts() {
		if q, err := startcmd.ParseQuantity(a.text); err == nil && !q.IsZero() {
			amounts[a.resource] = q
		}
	}
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		ServiceAccountName: c.ServiceAccount,
		NodeSelector:       n.NodeSelectors,
		Containers: []corev1.Container{{
			Name: container, Image: c.image(),
			Resources: corev1.ResourceRequirements{Requests: amounts, Limits: amounts.DeepCopy()},
		}},
	}}
}

type amount struct {
	key      string
	resource corev1.ResourceName
	text     string
	example  string
}

func (n *Node) amounts() []amount {
	return []amount{
		{"cpu", corev1.ResourceCPU, n.CPU, "2 or 500m"},
		{"memory", corev1.ResourceMemory, n.Memory, "4Gi or 512Mi"},
		{"gpu", resourceGPU, n.GPU, "0 or 1"},
		{"tpu", startcmd.ResourceTPU, n.TPU, "0 or 4"},
		{"ephemeral-storage", corev1.ResourceEphemeralStorage, n.EphemeralStorage, "10Gi"},
	}
}

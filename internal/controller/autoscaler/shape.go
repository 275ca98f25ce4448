package autoscaler

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// guessed stands in for what a template leaves to the node, until a worker has joined. The CPU count
// errs low and the memory high, so that the first worker is tried.
var guessed = ray.Resources{"CPU": 1, "memory": 1 << 40}

// shape is what a new node of a group will offer.
type shape struct {
	resources, firstHost ray.Resources
	labels               map[string]string
	// slice means that the hosts of a replica are one TPU slice, and each has its index in a label.
	slice   bool
	learned bool
}

func declaredShape(spec *rayv1.WorkerGroupSpec) shape {
	declared := desired.Shape(spec)
	resources := maps.Clone(guessed)
	// The declared shape leaves out a count of zero, but such a count is stated and must not be guessed.
	flags := desired.WorkerGroup(spec, nil).Flags()
	maps.DeleteFunc(resources, func(name string, _ float64) bool {
		_, given := startcmd.ParseInt(flags[startcmd.BuiltIn[name]].Text)
		return given
	})
	maps.Copy(resources, declared.Resources)
	return shape{resources: resources, firstHost: declared.FirstHost, labels: declared.Labels, slice: declared.Slice}
}

// learn takes the shape from the nodes of a replica that was made from the present template. Only they show
// what Ray detected, and what the user's own command did.
func (s *shape) learn(nodes []ray.Node) {
	if s.learned {
		return
	}
	declared := s.resources
	s.learned, s.resources, s.firstHost = true, ray.Resources{}, ray.Resources{}
	s.slice = s.slice || nodes[0].Labels[ray.LabelTPUWorker] != ""
	for _, node := range nodes {
		for name, amount := range node.Total {
			if strings.HasPrefix(name, "node:") || ofPlacementGroup(name) || isSliceName(node, name, declared) {
				continue
			}
			if slices.ContainsFunc(nodes, func(other ray.Node) bool { return other.Total[name] == 0 }) {
				s.firstHost[name] = amount
			} else {
				s.resources[name] = amount
			}
		}
	}
	s.labels = labels.Merge(s.labels, nodes[0].Labels) // Ray 2.39 does not list a node's labels.
	maps.DeleteFunc(s.labels, func(key, _ string) bool { return strings.HasPrefix(key, "_PG_") || perNodeLabels[key] })
}

// perNodeLabels differ from node to node, so they say nothing about a new one.
var perNodeLabels = map[string]bool{
	"ray.io/node-id": true, "ray.io/node_id": true, ray.LabelTPUSlice: true, ray.LabelTPUWorker: true,
}

// isSliceName recognises the resource that Ray names after a node's TPU slice, which no new slice
// will have. Ray 2.39 lists no labels, so there it is any one that neither the group nor Ray defines.
func isSliceName(node ray.Node, resource string, declared ray.Resources) bool {
	if name := node.Labels[ray.LabelTPUSlice]; name != "" {
		return resource == name
	}
	_, builtIn := startcmd.BuiltIn[resource]
	ofRay := builtIn || strings.HasPrefix(resource, "TPU") || strings.HasPrefix(resource, "accelerator_type:")
	return node.Total["TPU"] > 0 && node.Total[resource] == 1 && !ofRay && declared[resource] == 0
}

// ofPlacementGroup recognises names such as CPU_group_0_<id>, whose id has 36 hexadecimal digits.
func ofPlacementGroup(name string) bool {
	const idLength = 36
	id := name[strings.LastIndexByte(name, '_')+1:]
	return strings.Contains(name, "_group_") && len(id) == idLength
}

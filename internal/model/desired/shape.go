package desired

import (
	"encoding/json"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// NodeShape is what a node will advertise to Ray. It leaves out amounts of zero, and whatever Ray or
// the shell works out in the container.
type NodeShape struct {
	// Resources are those of every host of a replica. Only its first host has FirstHost as well.
	Resources, FirstHost map[string]float64
	Labels               map[string]string
	// Slice means that the hosts of a replica are one TPU slice, which numbers them in a label.
	Slice bool
}

const labelNodeGroup = "ray.io/node-group"

// Shape returns what a node of the group will advertise.
func Shape(g *rayv1.WorkerGroupSpec) NodeShape { return WorkerGroup(g, nil).Shape() }

// Shape returns what a node of the group will advertise.
func (g Group) Shape() NodeShape {
	shape := NodeShape{Resources: map[string]float64{}, Labels: merged(map[string]string{labelNodeGroup: g.Name}, g.Labels)}
	flags := g.Flags()
	for name, option := range startcmd.BuiltIn {
		if n, ok := startcmd.ParseInt(flags[option].Text); ok {
			shape.set(name, float64(n))
		}
	}
	if custom := flags["resources"]; !custom.Expands {
		shape.setAll(custom.Text)
	}
	for _, variable := range g.Container.Env {
		if variable.Name == startcmd.EnvResources {
			shape.setAll(variable.Value)
		}
	}
	if shape.Resources["TPU"] > 0 {
		shape.addSlice(g.Template.Spec.NodeSelector)
	}
	return shape
}

func (s NodeShape) set(name string, amount float64) {
	delete(s.Resources, name)
	if amount > 0 {
		s.Resources[name] = amount
	}
}

func (s NodeShape) setAll(object string) {
	var amounts map[string]float64
	if json.Unmarshal([]byte(object), &amounts) != nil {
		return
	}
	for name, amount := range amounts {
		s.set(name, amount)
	}
}

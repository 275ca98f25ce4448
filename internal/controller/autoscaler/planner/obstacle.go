package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// ObstacleKind is why work can never fit.
type ObstacleKind int

const (
	// TooMany means that each request fits a node, but not all of them fit the largest cluster.
	TooMany ObstacleKind = iota
	// GroupClosed means that only a closed group, one whose Max is 0, would fit.
	GroupClosed
	// NodeGone means that the request names a node that is not live.
	NodeGone
	// LacksLabels means that the nodes with enough resources fail the request's selectors.
	LacksLabels
	// LacksResource means that no node has any of a resource.
	LacksResource
	// TooLarge means that no node has enough of a resource.
	TooLarge
	// LacksCombination means that each resource is to be had, but not all on one node.
	LacksCombination
)

// Obstacle is why a Wait has the cause NeverFits.
type Obstacle struct {
	Kind ObstacleKind
	// Subject is the group of GroupClosed, the resource of LacksResource, or the largest amount of
	// TooLarge, as in "2 GPUs".
	Subject string
}

// FindObstacle returns why work never fits, given the Hardest request of its Wait.
func FindObstacle(in Input, request ray.Request) Obstacle {
	c := newCatalog(in)
	asked, unlabelled := c.shape(request), c.shape(ray.Request{Resources: request.Resources})
	hosts := c.liveHosts(in.Fixed, nil)
	closed := ""
	var ofClosed []*host
	for i, spec := range in.Groups {
		g := c.group(i, spec)
		if g.Max > 0 {
			hosts = append(hosts, g.template.hosts[:g.distinctHosts]...)
		} else {
			ofClosed = append(ofClosed, g.template.hosts[0])
			if closed == "" && g.couldHold(asked) {
				closed = g.Name
			}
		}
		for _, r := range slices.Concat(g.busy, g.spare) {
			hosts = append(hosts, r.hosts[:min(len(r.hosts), max(len(r.Nodes), 1))]...)
		}
	}
	switch {
	case anyHolds(hosts, asked):
		return Obstacle{Kind: TooMany}
	case closed != "":
		return Obstacle{GroupClosed, closed}
	}
	// The remaining obstacles hold even if every group could grow, so closed groups count too.
	hosts = append(hosts, ofClosed...)
	if anyHolds(hosts, unlabelled) {
		return Obstacle{Kind: LacksLabels}
	}
	return scarceResource(hosts, request.Resources)
}

func scarceResource(hosts []*host, needs ray.Resources) Obstacle {
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		var most float64
		for _, h := range hosts {
			most = max(most, h.Total[name])
		}
		switch {
		case toFixed(most) >= toFixed(needs[name]) || strings.HasPrefix(name, implicitPrefix):
		case most == 0 && strings.HasPrefix(name, "node:"):
			return Obstacle{Kind: NodeGone}
		case most == 0:
			return Obstacle{LacksResource, clip(name)}
		default:
			return Obstacle{TooLarge, clip(joinWithAnd(describeResources(ray.Resources{name: most})))}
		}
	}
	return Obstacle{Kind: LacksCombination}
}

package ray

import (
	"maps"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

// Any program in a cluster chooses the numbers that its GCS sends. These bounds are far above real
// ones, and keep sums and products of them finite.
const (
	maxAmount = 1e18
	maxCount  = 1_000_000_000
	maxIdle   = 10 * 365 * 24 * time.Hour
)

func decodeState(in *gcspb.State) *State {
	state := &State{Session: in.GetSession(), Version: in.GetVersion(), Demands: decodeDemands(in.GetDemands())}
	state.Nodes = slices.Grow(state.Nodes, len(in.GetNodes()))
	for _, node := range in.GetNodes() {
		if len(node.GetId()) == len(NodeID{}) {
			state.Nodes = append(state.Nodes, decodeNode(node))
		}
	}
	for _, gang := range in.GetGangs() {
		if gang := DecodeGang(gang); len(gang.Bundles) > 0 {
			state.Gangs = append(state.Gangs, gang)
		}
	}
	state.Floor = DecodeFloors(in.GetFloors())
	return state
}

// DecodeFloors reads floors from the wire, as one list. It is exported for package raytest.
func DecodeFloors(in []*gcspb.Floor) (demands []Demand) {
	for _, floor := range in {
		demands = append(demands, decodeDemands(floor.GetDemands())...)
	}
	return demands
}

func decodeNode(in *gcspb.Node) Node {
	node := Node{
		ID:        NodeID(in.GetId()),
		Pod:       in.GetInstance(),
		Group:     in.GetGroup(),
		Status:    NodeStatus(in.GetStatus()),
		IdleFor:   time.Duration(min(max(in.GetIdleMs(), 0), maxIdle.Milliseconds())) * time.Millisecond,
		Total:     bounded(in.GetTotal()),
		Available: bounded(in.GetAvailable()),
		Labels:    in.GetLabels(),
	}
	// An unknown status counts as running, so that it does not get the node removed.
	if node.Status < NodeRunning || node.Status > NodeDraining {
		node.Status = NodeRunning
	}
	if node.Labels == nil {
		node.Labels = in.GetDynamicLabels()
	} else {
		maps.Copy(node.Labels, in.GetDynamicLabels())
	}
	return node
}

// bounded caps the amounts in place, and removes those that are not above zero, NaN included.
func bounded(resources map[string]float64) Resources {
	for name, amount := range resources {
		if amount > 0 {
			resources[name] = min(amount, maxAmount)
		} else {
			delete(resources, name)
		}
	}
	return resources
}

func decodeDemands(in []*gcspb.Demand) []Demand {
	var demands []Demand
	for _, demand := range in {
		if demand.GetCount() > 0 {
			demands = append(demands, Demand{Request: DecodeRequest(demand.GetRequest()), Count: min(demand.GetCount(), maxCount)})
		}
	}
	return demands
}

// DecodeGang reads a gang from the wire. It is exported for package raytest.
func DecodeGang(in *gcspb.Gang) Gang {
	bundles := in.GetBundles()
	if alternatives := in.GetAlternatives(); len(alternatives) > 0 && len(alternatives[0].GetBundles()) > 0 {
		bundles = alternatives[0].GetBundles()
	}
	return Gang{Details: in.GetDetails(), Bundles: gcspb.Each(bundles, DecodeRequest)}
}

// DecodeRequest reads a request from the wire. It is exported for package raytest.
func DecodeRequest(in *gcspb.Request) Request {
	request := Request{Resources: bounded(in.GetResources()), Selectors: decodeSelectors(in.GetSelectors())}
	for _, placement := range in.GetPlacements() {
		if name := placement.GetApart().GetName(); name != "" {
			request.Apart = name
		}
		if name := placement.GetTogether().GetName(); name != "" {
			request.Together = name
		}
	}
	return request
}

func decodeSelectors(in []*gcspb.Selector) [][]LabelRule {
	var selectors [][]LabelRule
	for _, selector := range in {
		// An alternative without rules admits any node, so the request has no selector in effect.
		if len(selector.GetRules()) == 0 {
			return nil
		}
		var rules []LabelRule
		for _, rule := range selector.GetRules() {
			// Ray keeps values in a set, so their order changes from one answer to the next.
			slices.Sort(rule.GetValues())
			rules = append(rules, LabelRule{Key: rule.GetKey(), Values: rule.GetValues(), Not: rule.GetOperator() == gcspb.Rule_NOT_IN})
		}
		selectors = append(selectors, rules)
	}
	return selectors
}

// DecodeFailure reads a failed launch from the wire. It is exported for package raytest.
func DecodeFailure(in *gcspb.Failure) GroupFailure {
	return GroupFailure{Group: in.GetGroup(), Reason: in.GetReason(), Count: in.GetCount(), Since: time.Unix(in.GetStartedUnix(), 0)}
}

package raytest

import (
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

// each converts a list. An empty one gives nil.
func each[From, To any](list []From, convert func(From) To) []To {
	var converted []To
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

func wireState(state ray.State, version int64) *gcspb.State {
	return &gcspb.State{
		Version: version,
		Session: state.Session,
		Nodes: each(state.Nodes, func(n ray.Node) *gcspb.Node {
			return &gcspb.Node{
				Id: n.ID[:], Instance: n.Pod, Group: n.Group, Status: int32(n.Status), IdleMs: n.IdleFor.Milliseconds(),
				Total: n.Total, Available: n.Available, Labels: n.Labels,
			}
		}),
		Demands: each(state.Demands, wireDemand),
		Gangs: each(state.Gangs, func(g ray.Gang) *gcspb.Gang {
			return &gcspb.Gang{Details: g.Details, Bundles: each(g.Bundles, wireRequest)}
		}),
		Floors: []*gcspb.Floor{{Demands: each(state.Floor, wireDemand)}},
	}
}

func wireDemand(d ray.Demand) *gcspb.Demand {
	return &gcspb.Demand{Request: wireRequest(d.Request), Count: d.Count}
}

func wireRequest(r ray.Request) *gcspb.Request {
	request := &gcspb.Request{
		Resources: r.Resources,
		Selectors: each(r.Selectors, func(rules []ray.LabelRule) *gcspb.Selector {
			return &gcspb.Selector{Rules: each(rules, wireRule)}
		}),
	}
	if r.Apart != "" || r.Together != "" {
		request.Placements = []*gcspb.Placement{{Apart: &gcspb.Label{Name: r.Apart}, Together: &gcspb.Label{Name: r.Together}}}
	}
	return request
}

func wireRule(r ray.LabelRule) *gcspb.Rule {
	rule := &gcspb.Rule{Key: r.Key, Operator: gcspb.Rule_IN, Values: r.Values}
	if r.Not {
		rule.Operator = gcspb.Rule_NOT_IN
	}
	return rule
}

func readReport(r *gcspb.Report) ray.Report {
	report := ray.Report{
		Seen: r.GetSeen(),
		Starting: each(r.GetStarting(), func(s *gcspb.Starting) ray.StartingNode {
			return ray.StartingNode{Group: s.GetGroup(), Pod: s.GetInstance(), IP: s.GetIp(), Details: s.GetDetails()}
		}),
		Failures: each(r.GetFailures(), func(f *gcspb.Failure) ray.GroupFailure {
			since := time.Unix(f.GetStartedUnix(), 0)
			return ray.GroupFailure{Group: f.GetGroup(), Reason: f.GetReason(), Count: f.GetCount(), Since: since}
		}),
	}
	report.Infeasible.Demands = each(r.GetInfeasibleRequests(), func(r *gcspb.Request) ray.Demand {
		return ray.Demand{Request: readRequest(r), Count: 1}
	})
	report.Infeasible.Gangs = each(r.GetInfeasibleGangs(), func(g *gcspb.Gang) ray.Gang {
		return ray.Gang{Details: g.GetDetails(), Bundles: each(g.GetBundles(), readRequest)}
	})
	for _, floor := range r.GetInfeasibleFloors() {
		for _, d := range floor.GetDemands() {
			report.Infeasible.Floor = append(report.Infeasible.Floor, ray.Demand{Request: readRequest(d.GetRequest()), Count: d.GetCount()})
		}
	}
	return report
}

func readRequest(r *gcspb.Request) ray.Request {
	request := ray.Request{Resources: r.GetResources()}
	for _, placement := range r.GetPlacements() {
		request.Apart += placement.GetApart().GetName()
		request.Together += placement.GetTogether().GetName()
	}
	request.Selectors = each(r.GetSelectors(), func(s *gcspb.Selector) []ray.LabelRule {
		return each(s.GetRules(), func(r *gcspb.Rule) ray.LabelRule {
			return ray.LabelRule{Key: r.GetKey(), Values: r.GetValues(), Not: r.GetOperator() == gcspb.Rule_NOT_IN}
		})
	})
	return request
}

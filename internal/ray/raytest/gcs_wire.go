package raytest

import (
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

func wireState(state ray.State, version int64) *gcspb.State {
	return &gcspb.State{
		Version: version,
		Session: state.Session,
		Nodes: gcspb.Each(state.Nodes, func(n ray.Node) *gcspb.Node {
			return &gcspb.Node{
				Id: n.ID[:], Instance: n.Pod, Group: n.Group, Status: int32(n.Status), IdleMs: n.IdleFor.Milliseconds(),
				Total: n.Total, Available: n.Available, Labels: n.Labels,
			}
		}),
		Demands: gcspb.Each(state.Demands, ray.EncodeDemand),
		Gangs:   gcspb.Each(state.Gangs, ray.EncodeGang),
		Floors:  []*gcspb.Floor{{Demands: gcspb.Each(state.Floor, ray.EncodeDemand)}},
	}
}

func readReport(r *gcspb.Report) ray.Report {
	report := ray.Report{
		Seen: r.GetSeen(),
		Starting: gcspb.Each(r.GetStarting(), func(s *gcspb.Starting) ray.StartingNode {
			return ray.StartingNode{Group: s.GetGroup(), Pod: s.GetInstance(), IP: s.GetIp(), Details: s.GetDetails()}
		}),
		Failures: gcspb.Each(r.GetFailures(), ray.DecodeFailure),
	}
	report.Infeasible.Demands = gcspb.Each(r.GetInfeasibleRequests(), func(r *gcspb.Request) ray.Demand {
		return ray.Demand{Request: ray.DecodeRequest(r), Count: 1}
	})
	report.Infeasible.Gangs = gcspb.Each(r.GetInfeasibleGangs(), ray.DecodeGang)
	report.Infeasible.Floor = ray.DecodeFloors(r.GetInfeasibleFloors())
	return report
}

package raytest

import (
	"bytes"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

func (g *GCS) serve(_ any, stream grpc.ServerStream) error {
	name, _ := grpc.MethodFromServerStream(stream)
	method := Method(name)
	g.mu.Lock()
	g.calls[method]++
	fault := g.faults[method]
	g.mu.Unlock()
	if fault != nil {
		if err := fault(stream.Context()); err != nil {
			return err
		}
	}
	switch method {
	case GetState:
		return answer(g, stream, g.getState)
	case GetStatus:
		return answer(g, stream, func(*gcspb.Empty) proto.Message { return &gcspb.Status{Report: g.stored} })
	case GetKey:
		return answer(g, stream, g.getKey)
	case DrainNode:
		return answer(g, stream, g.drain)
	case ReportState:
		return answer(g, stream, g.report)
	case ReportConfig:
		return answer(g, stream, g.reportConfig)
	}
	return status.Error(codes.Unimplemented, name)
}

func answer[Request any](g *GCS, stream grpc.ServerStream, handle func(*Request) proto.Message) error {
	request := new(Request)
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	// The copy shares no map with a state that Update may change while the reply is sent.
	return stream.SendMsg(locked(g, func() proto.Message { return proto.Clone(handle(request)) }))
}

func (g *GCS) getState(*gcspb.Empty) proto.Message {
	g.answers++
	return &gcspb.StateReply{State: wireState(g.state, g.answers)}
}

func (g *GCS) getKey(request *gcspb.KeyRequest) proto.Message {
	if string(request.GetKey()) != gcspb.StatusKey {
		return &gcspb.KeyReply{}
	}
	return &gcspb.KeyReply{Value: g.statusV1}
}

func (g *GCS) drain(request *gcspb.DrainRequest) proto.Message {
	drain := Drain{Preempt: request.GetReason() == gcspb.DrainRequest_PREEMPTION, Why: request.GetWhy()}
	copy(drain.Node[:], request.GetNode())
	var refusal string
	if i := slices.IndexFunc(g.state.Nodes, func(node ray.Node) bool { return bytes.Equal(node.ID[:], request.GetNode()) }); i >= 0 {
		drain.Pod = g.state.Nodes[i].Pod
		refusal = g.drainNode(&g.state.Nodes[i], drain)
	}
	drain.Accepted = refusal == ""
	g.drains = append(g.drains, drain)
	return &gcspb.DrainReply{Accepted: drain.Accepted, Refusal: refusal}
}

func (g *GCS) drainNode(node *ray.Node, drain Drain) (refusal string) {
	busy := node.Status == ray.NodeRunning || node.Status == ray.NodeDraining
	switch {
	case node.Status == ray.NodeDead:
	case g.refuse != nil:
		refusal = g.refuse(drain)
	case busy && !drain.Preempt:
		refusal = "the node is busy"
	}
	switch {
	case refusal != "":
	case busy && drain.Preempt:
		node.Status = ray.NodeDraining
	default:
		node.Status = ray.NodeDead
	}
	return refusal
}

func (g *GCS) report(request *gcspb.Status) proto.Message {
	if report := request.GetReport(); report.GetVersion() >= g.stored.GetVersion() {
		g.stored = report
		g.reports = append(g.reports, readReport(report))
	}
	return &gcspb.Empty{}
}

func (g *GCS) reportConfig(request *gcspb.ConfigRequest) proto.Message {
	g.config = nil
	for _, group := range request.GetConfig().GetGroups() {
		resources := ray.Resources{}
		for name, amount := range group.GetResources() {
			resources[name] = float64(amount)
		}
		g.config = append(g.config, ray.GroupConfig{
			Name: group.GetName(), Resources: resources, Min: int32(group.GetMin()), Max: group.GetMax(),
		})
	}
	return &gcspb.Empty{}
}

package ray

import (
	"bytes"
	"math"
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

// tap returns a client whose server gives every call this reply, and hands over each request's bytes.
func tap(t *testing.T, reply proto.Message) (*GCS, <-chan []byte) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	requests := make(chan []byte, 16)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var request gcspb.Empty
		if err := stream.RecvMsg(&request); err != nil {
			return err
		}
		requests <- request.ProtoReflect().GetUnknown()
		return stream.SendMsg(reply)
	}))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	gcs, err := DialGCS(listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gcs.Close)
	return gcs, requests
}

func TestStateNeverSendsAVersion(t *testing.T) {
	gcs, requests := tap(t, &gcspb.StateReply{State: &gcspb.State{Version: 99}})
	for range 2 {
		if _, err := gcs.State(t.Context()); err != nil {
			t.Fatal(err)
		}
		if sent := <-requests; len(sent) != 0 {
			t.Errorf("sent %x, want nothing", sent)
		}
	}
	if n := new(gcspb.Empty).ProtoReflect().Descriptor().Fields().Len(); n != 0 {
		t.Errorf("the request has %d fields, want none", n)
	}
}

func TestDrainAlwaysSendsAWholeIDAndAReason(t *testing.T) {
	gcs, requests := tap(t, &gcspb.DrainReply{})
	for _, id := range []NodeID{{}, {1, 2, 3}} {
		for preempt, reason := range map[bool]uint64{false: 1, true: 2} {
			if _, _, err := gcs.Drain(t.Context(), id, preempt, ""); err != nil {
				t.Fatal(err)
			}
			want := protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), append(id[:3:3], make([]byte, 25)...))
			want = protowire.AppendVarint(protowire.AppendTag(want, 2, protowire.VarintType), reason)
			if sent := <-requests; !bytes.Equal(sent, want) {
				t.Errorf("preempt %t: sent %x, want %x", preempt, sent, want)
			}
		}
	}
}

func TestStateMakesRepliesHarmless(t *testing.T) {
	id := NodeID{1}
	cpu := func(n float64) *gcspb.Request { return &gcspb.Request{Resources: map[string]float64{"CPU": n}} }
	zone := &gcspb.Selector{Rules: []*gcspb.Rule{{Key: "zone", Operator: gcspb.Rule_NOT_IN, Values: []string{"b", "a"}}}}
	tests := map[string]struct {
		in   *gcspb.State
		want State
	}{
		"no state":      {},
		"malformed ids": {in: &gcspb.State{Nodes: []*gcspb.Node{{}, {Id: id[:3]}, {Id: make([]byte, 29)}}}},
		"amounts": {
			&gcspb.State{Nodes: []*gcspb.Node{{
				Id: id[:], Status: 3, IdleMs: -1, Total: map[string]float64{"a": math.NaN(), "b": -1, "c": math.Inf(1), "d": 0.5},
			}}},
			State{Nodes: []Node{{ID: id, Status: NodeIdle, Total: Resources{"c": maxAmount, "d": 0.5}}}},
		},
		"unknown status, endless idling": {
			&gcspb.State{Nodes: []*gcspb.Node{{Id: id[:], Status: 9, IdleMs: math.MaxInt64}}},
			State{Nodes: []Node{{ID: id, Status: NodeRunning, IdleFor: maxIdle}}},
		},
		"both kinds of label": {
			&gcspb.State{Nodes: []*gcspb.Node{{
				Id: id[:], Status: 1, IdleMs: 1500, Labels: map[string]string{"a": "b"}, DynamicLabels: map[string]string{"_PG_1": ""},
			}}},
			State{Nodes: []Node{{
				ID: id, Status: NodeRunning, IdleFor: 1500 * time.Millisecond, Labels: map[string]string{"a": "b", "_PG_1": ""},
			}}},
		},
		"counts": {
			&gcspb.State{Demands: []*gcspb.Demand{{Request: cpu(1)}, {Request: cpu(1), Count: -1}, {Count: math.MaxInt64}}},
			State{Demands: []Demand{{Count: maxCount}}},
		},
		"selectors": {
			&gcspb.State{Demands: []*gcspb.Demand{
				{Count: 1, Request: &gcspb.Request{Selectors: []*gcspb.Selector{zone}}},
				{Count: 2, Request: &gcspb.Request{Selectors: []*gcspb.Selector{zone, {}}}},
			}},
			State{Demands: []Demand{
				{Request{Selectors: [][]LabelRule{{{Key: "zone", Values: []string{"a", "b"}, Not: true}}}}, 1},
				{Count: 2},
			}},
		},
		"placements": {
			&gcspb.State{Demands: []*gcspb.Demand{{Count: 1, Request: &gcspb.Request{Placements: []*gcspb.Placement{
				{Apart: &gcspb.Label{Name: "a"}}, {Together: &gcspb.Label{Name: "t"}},
			}}}}},
			State{Demands: []Demand{{Request{Apart: "a", Together: "t"}, 1}}},
		},
		"gangs": {
			&gcspb.State{Gangs: []*gcspb.Gang{
				{Details: "placed", Alternatives: []*gcspb.Bundles{{}}},
				{Details: "old", Bundles: []*gcspb.Request{cpu(1)}},
				{Details: "new", Bundles: []*gcspb.Request{cpu(1)}, Alternatives: []*gcspb.Bundles{
					{Bundles: []*gcspb.Request{cpu(2)}}, {Bundles: []*gcspb.Request{cpu(3)}},
				}},
			}},
			State{Gangs: []Gang{
				{"old", []Request{{Resources: Resources{"CPU": 1}}}},
				{"new", []Request{{Resources: Resources{"CPU": 2}}}},
			}},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			gcs, _ := tap(t, &gcspb.StateReply{State: test.in})
			got, err := gcs.State(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(&test.want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRepliesAreBounded(t *testing.T) {
	for size, fits := range map[int]bool{8 << 20: true, maxReply + 1: false} {
		gcs, _ := tap(t, &gcspb.StateReply{State: &gcspb.State{Nodes: []*gcspb.Node{{Id: make([]byte, size)}}}})
		if _, err := gcs.State(t.Context()); (err == nil) != fits {
			t.Errorf("a reply of %d bytes: error %v", size, err)
		}
	}
}

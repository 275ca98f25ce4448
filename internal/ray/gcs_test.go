package ray_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func start(t *testing.T) (*raytest.GCS, *ray.GCS) {
	t.Helper()
	server := must(raytest.Listen("127.0.0.1:0"))
	t.Cleanup(server.Close)
	gcs := must(ray.DialGCS(server.Address()))
	t.Cleanup(gcs.Close)
	return server, gcs
}

var work = ray.Unmet{
	Demands: []ray.Demand{{Count: 1, Request: ray.Request{
		Resources: ray.Resources{"GPU": 0.5},
		Selectors: [][]ray.LabelRule{{{Key: "a", Values: []string{"b"}}}, {{Key: "c", Values: []string{"d"}, Not: true}}},
	}}},
	Gangs: []ray.Gang{{Details: "1:STRICT_SPREAD|PENDING", Bundles: []ray.Request{{Apart: "_PG_1"}, {Together: "_PG_2"}}}},
	Floor: []ray.Demand{{Count: 7, Request: ray.Request{Resources: ray.Resources{"CPU": 1}}}},
}

func TestState(t *testing.T) {
	server, gcs := start(t)
	want := ray.State{Session: "s", Version: 1, Demands: work.Demands, Gangs: work.Gangs, Floor: work.Floor, Nodes: []ray.Node{{
		ID: raytest.ID("w"), Pod: "w", Group: "g", Status: ray.NodeIdle, IdleFor: time.Second,
		Total: ray.Resources{"CPU": 2}, Available: ray.Resources{"CPU": 1}, Labels: map[string]string{"a": "b"},
	}}}
	server.SetState(want)
	same(t, &want, must(gcs.State(t.Context())))
}

func TestDrain(t *testing.T) {
	tests := []struct {
		from    ray.NodeStatus
		preempt bool
		to      ray.NodeStatus
	}{{ray.NodeIdle, false, ray.NodeDead}, {ray.NodeRunning, false, ray.NodeRunning}, {ray.NodeRunning, true, ray.NodeDraining}}
	for _, test := range tests {
		server, gcs := start(t)
		id, want := raytest.ID("w"), test.from != test.to
		server.SetState(ray.State{Nodes: []ray.Node{{ID: id, Pod: "w", Status: test.from}}})
		accepted, refusal, err := gcs.Drain(t.Context(), id, test.preempt, "idle\xff")
		if err != nil || accepted != want || (refusal == "") != want || must(gcs.State(t.Context())).Nodes[0].Status != test.to {
			t.Errorf("%+v: got %t, %q, %v", test, accepted, refusal, err)
		}
		drains := []raytest.Drain{{Node: id, Pod: "w", Preempt: test.preempt, Why: "idle?", Accepted: want}}
		same(t, drains, server.Drains())
	}
}

func TestReportIsNeverDroppedAsOld(t *testing.T) {
	want := ray.Report{
		Seen: 3, Infeasible: work,
		Starting: []ray.StartingNode{{Group: "g", Pod: "p", IP: "10.0.0.1", Details: "starting"}},
		Failures: []ray.GroupFailure{{Group: "g", Reason: "quota", Count: 2, Since: time.Unix(1e9, 0)}},
	}
	for _, stored := range []int64{0, time.Now().Add(time.Hour).UnixMilli(), math.MaxInt64} {
		server, gcs := start(t)
		server.SetReport(stored, 1)
		for range 2 {
			if err := gcs.Report(t.Context(), want); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff([]ray.Report{want, want}, server.Reports()); diff != "" {
			t.Errorf("after version %d: %s", stored, diff)
		}
	}
}

func TestReportHoldsOnlyWhatRayStatusCanShow(t *testing.T) {
	server, gcs := start(t)
	unfit := ray.Report{Failures: []ray.GroupFailure{{Reason: "\xff"}, {Since: time.Unix(1<<60, 0)}}}
	if err := gcs.Report(t.Context(), unfit); err != nil {
		t.Fatal(err)
	}
	for _, failure := range server.Reports()[0].Failures {
		if failure.Since.Unix() < 0 || failure.Since.Year() > 9999 || failure.Count != 1 {
			t.Errorf("sent %+v", failure)
		}
	}
}

func TestReportConfig(t *testing.T) {
	server, gcs := start(t)
	groups := []ray.GroupConfig{
		{Name: "a", Resources: ray.Resources{"CPU": 0.5, "x": math.NaN()}, Min: 1, Max: math.MaxInt32},
		{Name: "b", Min: -1, Max: 3},
	}
	if err := gcs.ReportConfig(t.Context(), groups); err != nil {
		t.Fatal(err)
	}
	want := []ray.GroupConfig{
		{Name: "a", Resources: ray.Resources{"CPU": 1}, Min: 1, Max: -1},
		{Name: "b", Resources: ray.Resources{}, Max: 3},
	}
	same(t, want, server.Config())
	if len(groups[0].Resources) != 2 {
		t.Error("the caller's resources were changed")
	}
}

func TestErrors(t *testing.T) {
	server, gcs := start(t)
	for _, code := range []codes.Code{codes.Unimplemented, codes.Unauthenticated, codes.Internal} {
		server.Fail(code)
		_, err := gcs.State(t.Context())
		if err == nil || ray.Unsupported(err) != (code == codes.Unimplemented) || ray.Refused(err) != (code == codes.Unauthenticated) {
			t.Errorf("%s: State gives %v", code, err)
		}
		if err := gcs.ReportConfig(t.Context(), nil); (err == nil) != (code == codes.Unimplemented) {
			t.Errorf("%s: ReportConfig gives %v", code, err)
		}
	}
	server.Hang()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := gcs.State(ctx); status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("a hung GCS gives %v", err)
	}
	if _, err := ray.DialGCS("no-port"); err == nil {
		t.Error("an address without a port was accepted")
	}
}

func TestReconnects(t *testing.T) {
	server, gcs := start(t)
	must(gcs.State(t.Context()))
	server.Close()
	if _, err := gcs.State(t.Context()); err == nil {
		t.Fatal("a closed GCS answered")
	}
	defer must(raytest.Listen(server.Address())).Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := gcs.State(t.Context()); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestPulseOfVersion1(t *testing.T) {
	server, gcs := start(t)
	for report, want := range map[string]ray.Pulse{
		``:                              {},
		`not JSON`:                      {},
		`{"time": 1, "monitor_pid": 7}`: {Process: "7"},
		`{"time": 2, "monitor_pid": 7, "non_terminated_nodes_time": 0.25}`: {Round: "0.25", Process: "7"},
	} {
		server.SetReportV1(report)
		if diff := cmp.Diff(want, must(gcs.Pulse(t.Context()))); diff != "" {
			t.Errorf("%s: %s", report, diff)
		}
	}
}

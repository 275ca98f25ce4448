// Package raytest stands in for Ray's GCS and dashboard, to inject faults and to test at scale.
package raytest

import (
	"context"
	"crypto/sha256"
	"net"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

// Method names a call, for Fail, Hang and Calls.
type Method string

// The calls that a GCS serves.
const (
	GetState     Method = gcspb.GetState
	GetStatus    Method = gcspb.GetStatus
	GetKey       Method = gcspb.GetKey
	DrainNode    Method = gcspb.DrainNode
	ReportState  Method = gcspb.ReportState
	ReportConfig Method = gcspb.ReportConfig
)

var methods = []Method{GetState, GetStatus, GetKey, DrainNode, ReportState, ReportConfig}

// Drain is a request to drain a node, and its answer.
type Drain struct {
	Node ray.NodeID
	// Pod is empty if the node is unknown.
	Pod      string
	Preempt  bool
	Why      string
	Accepted bool
}

// GCS is a server. Its methods are safe for concurrent use.
type GCS struct {
	server  *grpc.Server
	address string

	mu       sync.Mutex
	state    ray.State
	answers  int64
	refuse   func(Drain) string
	faults   map[Method]func(context.Context) error
	healed   chan struct{}
	calls    map[Method]int
	stored   *gcspb.Report
	statusV1 []byte
	drains   []Drain
	reports  []ray.Report
	config   []ray.GroupConfig
}

// Listen serves an empty cluster at HOST:PORT. Port 0 picks a free one.
func Listen(address string) (*GCS, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	g := &GCS{
		address: listener.Addr().String(),
		faults:  map[Method]func(context.Context) error{}, healed: make(chan struct{}), calls: map[Method]int{},
	}
	g.server = grpc.NewServer(grpc.UnknownServiceHandler(g.serve))
	// Serve ends with Close.
	go func() { _ = g.server.Serve(listener) }()
	return g, nil
}

// Address is where the server listens.
func (g *GCS) Address() string { return g.address }

// Close drops all connections and frees the address.
func (g *GCS) Close() { g.server.Stop() }

// ID returns a node id that is the same for the same name.
func ID(name string) ray.NodeID { return sha256.Sum224([]byte(name)) }

// SetState replaces the cluster, the effects of drains included. The server numbers its answers
// itself. The state's maps and demands must not be changed afterwards.
func (g *GCS) SetState(state ray.State) {
	state.Nodes = slices.Clone(state.Nodes)
	g.Update(func(s *ray.State) { *s = state })
}

// Update changes the cluster in place. The function must not call the server.
func (g *GCS) Update(change func(*ray.State)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.state)
}

// RefuseDrains sets who answers drains of live nodes: with a refusal, or "" to accept. It must not
// call the server. With nil, as at first, only the drain of a running node without preemption is
// refused. An accepted node is dead at once, except that a preempted running one is draining.
func (g *GCS) RefuseDrains(refuse func(Drain) string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refuse = refuse
}

// Fail makes these methods, or all if none is given, answer with the code until Heal.
func (g *GCS) Fail(code codes.Code, only ...Method) {
	g.inject(only, func(context.Context) error { return status.Error(code, "injected fault") })
}

// Hang makes these methods, or all if none is given, wait until Heal or until the caller gives up.
func (g *GCS) Hang(only ...Method) {
	healed := locked(g, func() chan struct{} { return g.healed })
	g.inject(only, func(ctx context.Context) error {
		select {
		case <-healed:
			return nil
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
	})
}

func (g *GCS) inject(only []Method, fault func(context.Context) error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(only) == 0 {
		only = methods
	}
	for _, method := range only {
		g.faults[method] = fault
	}
}

// Heal undoes Fail and Hang.
func (g *GCS) Heal() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.faults)
	close(g.healed)
	g.healed = make(chan struct{})
}

// SetReport stores a report as version 2 of Ray's autoscaler would. A new Seen is a new round.
func (g *GCS) SetReport(version, seen int64, failures ...ray.GroupFailure) {
	report := &gcspb.Report{Version: version, Seen: seen}
	for _, f := range failures {
		failure := &gcspb.Failure{Group: f.Group, Count: f.Count, Reason: f.Reason, StartedUnix: f.Since.Unix()}
		report.Failures = append(report.Failures, failure)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stored = report
}

// SetReportV1 stores the JSON report of version 1 of Ray's autoscaler.
func (g *GCS) SetReportV1(json string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.statusV1 = []byte(json)
}

// Calls counts the calls of a method, failed ones included.
func (g *GCS) Calls(method Method) int { return locked(g, func() int { return g.calls[method] }) }

// Drains returns all drains so far.
func (g *GCS) Drains() []Drain { return locked(g, func() []Drain { return slices.Clone(g.drains) }) }

// Reports returns all reports so far, but those dropped for their version. An infeasible demand
// has Count 1, since the wire carries none.
func (g *GCS) Reports() []ray.Report {
	return locked(g, func() []ray.Report { return slices.Clone(g.reports) })
}

// Config returns the last reported groups, as on the wire: no limit is a Max of -1.
func (g *GCS) Config() []ray.GroupConfig {
	return locked(g, func() []ray.GroupConfig { return g.config })
}

func locked[T any](g *GCS, read func() T) T {
	g.mu.Lock()
	defer g.mu.Unlock()
	return read()
}

// RequireToken refuses calls without this token until Heal.
func (g *GCS) RequireToken(token string) {
	g.inject(nil, func(ctx context.Context) error {
		if slices.Contains(metadata.ValueFromIncomingContext(ctx, "authorization"), "Bearer "+token) {
			return nil
		}
		return status.Error(codes.Unauthenticated, "invalid authentication token")
	})
}

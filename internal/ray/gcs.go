package ray

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

const (
	maxReply = 64 << 20
	// bufferSize is small because the operator holds a connection for each autoscaled cluster.
	bufferSize = 4 << 10
)

// GCS is a client of one cluster's Global Control Service. It is safe for concurrent use. A call
// fails at once while there is no connection, and otherwise lasts as long as its context allows.
type GCS struct {
	conn *grpc.ClientConn
	// reported is the highest version of a report that the GCS is known to hold, or 0 before the first.
	reported atomic.Int64
}

// DialGCS returns a client for HOST:PORT. It connects on the first call, and again as needed.
func DialGCS(address string, options ...Option) (*GCS, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("the GCS address must be HOST:PORT: %w", err)
	}
	access := accessOf(options)
	// With a dialer of our own, gRPC neither interprets the address nor looks for a proxy.
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		if access.tls == nil {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
		// gRPC's own TLS would keep the first certificate for every later connection.
		config, err := access.tls.Get(ctx)
		if err != nil {
			return nil, err
		}
		return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	}
	conn, err := grpc.NewClient("passthrough:///gcs",
		grpc.WithContextDialer(dial),
		grpc.WithNoProxy(),
		grpc.WithUnaryInterceptor(access.intercept),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithReadBufferSize(bufferSize),
		grpc.WithWriteBufferSize(bufferSize),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
	)
	if err != nil {
		return nil, err
	}
	return &GCS{conn: conn}, nil
}

// Close ends the connection and any call in progress.
func (g *GCS) Close() {
	// The only error is that it was closed before.
	_ = g.conn.Close()
}

// State returns the cluster's nodes and the work that waits.
func (g *GCS) State(ctx context.Context) (*State, error) {
	var reply gcspb.StateReply
	if err := g.conn.Invoke(ctx, gcspb.GetState, &gcspb.Empty{}, &reply); err != nil {
		return nil, err
	}
	return decodeState(reply.GetState()), nil
}

// Drain asks Ray to give up a node. Without preempt, Ray refuses unless the node is idle, and an
// accepted node is dead at once. With it, the node takes no new work and dies when its work ends.
// A dead or unknown node is accepted.
func (g *GCS) Drain(ctx context.Context, node NodeID, preempt bool, why string) (accepted bool, refusal string, err error) {
	request := &gcspb.DrainRequest{Node: node[:], Reason: gcspb.DrainRequest_IDLE, Why: validUTF8(why)}
	if preempt {
		request.Reason = gcspb.DrainRequest_PREEMPTION
	}
	var reply gcspb.DrainReply
	if err := g.conn.Invoke(ctx, gcspb.DrainNode, request, &reply); err != nil {
		return false, "", err
	}
	return reply.GetAccepted(), reply.GetRefusal(), nil
}

// Report replaces the report that the GCS holds.
func (g *GCS) Report(ctx context.Context, report Report) error {
	version := g.reported.Load()
	if version == 0 {
		// The last report may come from an operator whose clock was ahead of ours.
		stored, err := g.storedReport(ctx)
		if err != nil {
			return err
		}
		version = stored.GetVersion()
	}
	version = max(version, time.Now().UnixMilli())
	g.reported.Store(version)
	return g.conn.Invoke(ctx, gcspb.ReportState, &gcspb.Status{Report: encodeReport(report, version)}, &gcspb.Empty{})
}

func (g *GCS) storedReport(ctx context.Context) (*gcspb.Report, error) {
	var reply gcspb.Status
	err := g.conn.Invoke(ctx, gcspb.GetStatus, &gcspb.Empty{}, &reply)
	return reply.GetReport(), err
}

// ReportConfig tells Ray Data and Ray Train how far the cluster can grow. The groups must be all
// of them, the head's included. A Max of math.MaxInt32 is no limit. A Ray that is too old to
// have this call is no error.
func (g *GCS) ReportConfig(ctx context.Context, groups []GroupConfig) error {
	err := g.conn.Invoke(ctx, gcspb.ReportConfig, &gcspb.ConfigRequest{Config: encodeConfig(groups)}, &gcspb.Empty{})
	if Unsupported(err) {
		return nil
	}
	return err
}

// Unsupported reports whether a call failed because the GCS lacks the service or the method.
func Unsupported(err error) bool { return status.Code(err) == codes.Unimplemented }

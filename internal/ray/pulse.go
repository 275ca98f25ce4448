package ray

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

// Pulse is the heartbeat of Ray's own autoscaler, read from its last report in the GCS. Round and Process are
// opaque: only a change in them means anything.
type Pulse struct {
	// Round changes with each round in which the autoscaler could read the cluster from
	// Kubernetes. It is empty before the first.
	//
	// Version 2 numbers its reports afresh when it restarts, and the GCS drops them until they
	// catch up. So Round may also stand still, for good, under an autoscaler that works.
	Round string
	// Process changes when version 1 restarts, as it does after a few failed writes.
	Process string
	// Failures are the launches that version 2 has given up on, however long ago.
	Failures []GroupFailure
}

// Pulse returns the heartbeat of Ray's own autoscaler, in either of its versions.
func (g *GCS) Pulse(ctx context.Context) (Pulse, error) {
	report, err := g.storedReport(ctx)
	if err != nil && !Unsupported(err) {
		return Pulse{}, err
	}
	if report == nil {
		return g.pulseV1(ctx)
	}
	return Pulse{
		Round:    fmt.Sprint(report.GetSeen(), "/", report.GetVersion()),
		Failures: gcspb.Each(report.GetFailures(), DecodeFailure),
	}, nil
}

func (g *GCS) pulseV1(ctx context.Context) (Pulse, error) {
	var reply gcspb.KeyReply
	if err := g.conn.Invoke(ctx, gcspb.GetKey, &gcspb.KeyRequest{Key: []byte(gcspb.StatusKey)}, &reply); err != nil {
		return Pulse{}, err
	}
	// Version 1 also reports after a round that failed, with a new time. What it keeps from the
	// last good round is how long it took to list the Pods.
	var report struct {
		Listing json.Number `json:"non_terminated_nodes_time"`
		PID     json.Number `json:"monitor_pid"`
	}
	if json.Unmarshal(reply.GetValue(), &report) == nil {
		return Pulse{Round: report.Listing.String(), Process: report.PID.String()}, nil
	}
	return Pulse{}, nil
}

package reconcile

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// lastCopyPoll is the pause between two passes that wait for a last copy. They make no request.
const lastCopyPoll = 100 * time.Millisecond

// Copied reports whether the history has its last copy of these Pods of a cluster, or with none of the whole
// cluster, or has had its time. Until then it asks for another pass.
func (p *Pass) Copied(ctx context.Context, cluster metav1.Object, pods ...string) bool {
	passed, missed := p.lastCopies.Pass(cluster, pods...)
	if !passed {
		p.WakeAt(p.Now.Add(lastCopyPoll))
	}
	if missed != nil {
		p.Warn(ctx, rayv1.ReasonLastCopyMissed, "the history of RayCluster %s may lack the end of its logs: %v. "+
			"Read the log of the Pod of raykeeper-server.", cluster.GetName(), missed)
	}
	return passed
}

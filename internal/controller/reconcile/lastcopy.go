package reconcile

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Copied reports whether the history has its last copy of these Pods of a cluster, or with none of the whole
// cluster, or has had its time. If not, another pass comes when the copy ends.
func (p *Pass) Copied(ctx context.Context, cluster metav1.Object, pods ...string) bool {
	pending, missed := p.lastCopies.Pass(cluster, pods...)
	if pending != nil {
		go func() {
			<-pending
			p.again()
		}()
	}
	if missed != nil {
		p.Warn(ctx, rayv1.ReasonLastCopyMissed, "the history of RayCluster %s may lack the end of its logs: %v. "+
			"Read the log of the Pod of raykeeper-server.", cluster.GetName(), missed)
	}
	return pending == nil
}

package rayservice

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// fits reports whether a cluster can follow the service without being replaced.
func (o *observation) fits(c *clusterState) bool {
	spec := c.source.knownGroups(&o.service.Spec.RayClusterConfig)
	if len(o.proxyChanges(c)) > 0 {
		return false
	}
	return desired.UpgradeHash(spec) == c.source.Hash || (o.replacesPods(c) && desired.UnplacedHash(spec) == c.source.Unplaced)
}

// proxyChanges names the edits of the Serve config that Ray does not apply while it runs.
func (o *observation) proxyChanges(c *clusterState) []string {
	if c.source.Proxy == nil {
		return nil
	}
	return c.source.Proxy.Differences(o.proxy)
}

// asksSuspension reports whether rayClusterConfig.suspend is set, which is how Kueue queues and preempts a service.
func (o *observation) asksSuspension() bool {
	return ptr.Deref(o.service.Spec.RayClusterConfig.Suspend, false)
}

// paused reports whether rayClusterConfig.suspend is in force. It is not once somebody else has resumed
// a cluster, as a queue does that admits RayClusters and knows nothing of their service.
func (o *observation) paused() bool {
	resumed := func(c *clusterState) bool { return c.cluster != nil && c.source.Suspend && !c.suspended() }
	return o.asksSuspension() && !resumed(&o.active) && !resumed(&o.pending)
}

// replacesPods reports whether the service suspends the cluster, or has done so. Its next Pods may
// then be placed anew: Kueue edits the templates in the patches that preempt and admit.
func (o *observation) replacesPods(c *clusterState) bool {
	return o.paused() || (c.source.Suspend && c.suspended())
}

// completeRecord makes a partial record exact, if the service has not been edited since it was made.
func (o *observation) completeRecord(c *clusterState) {
	if !c.source.partial {
		return
	}
	if _, record := o.wantedCluster(c, c.source.Floors); record.Synced == c.source.Synced {
		c.source.Suspend, c.source.Placements = record.Suspend, record.Placements
	}
}

// awaitsStop reports whether the cluster is to resume with another placement, and may still have
// Pods of the old one.
func (o *observation) awaitsStop(c *clusterState) bool {
	if o.asksSuspension() || !c.source.Suspend || !c.suspended() {
		return false
	}
	status := &c.cluster.Status
	stopped := status.ObservedGeneration == c.cluster.Generation && meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionSuspended)
	return !stopped && desired.UpgradeHash(c.source.knownGroups(&o.service.Spec.RayClusterConfig)) != c.source.Hash
}

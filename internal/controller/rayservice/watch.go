package rayservice

import (
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// watch says which head a watcher calls, and what it deploys there.
type watch struct {
	// id changes when the head needs a new watcher.
	id      string
	cluster *rayv1.RayCluster
	head    *corev1.Pod
	// dashboard and proxy are addresses. proxy is empty if Serve runs none.
	dashboard, proxy string
	input            watcherInput
}

// watchOf returns nil for a cluster whose head is not to be called.
func (o *observation) watchOf(c *clusterState) (*watch, error) {
	if !c.headReady() || o.currentPhase() != serving || o.withoutServe() {
		return nil, nil
	}
	address := func(port int32) string { return net.JoinHostPort(c.head.Status.PodIP, strconv.Itoa(int(port))) }
	w := &watch{cluster: c.asStarted(), head: c.head}
	w.dashboard = address(desired.DashboardListenPort(w.cluster))
	w.id = c.headProcess() + "/" + w.dashboard
	if !o.proxyless(c) {
		w.proxy = address(desired.ProxyPort(w.cluster))
	}

	recorded, _ := o.requestFor(c, c.serve.Config) // A damaged record is as good as none.
	w.input = watcherInput{wanted: recorded, fallback: recorded, record: c.serve}
	if !o.follows(c) {
		return w, nil
	}
	var err error
	w.input.wanted, err = o.requestFor(c, o.config)
	return w, err
}

// requestFor adds the cluster's proxy settings, floors and capacity to a config. It returns nil for an empty one.
func (o *observation) requestFor(c *clusterState, config string) (*deployRequest, error) {
	if config == "" {
		return nil, nil
	}
	var floors []serveconfig.Floor
	if config == c.serve.Config {
		floors = c.serve.Floors
	}
	body := []byte(config)
	if c.source.Proxy != nil {
		body = c.source.Proxy.Pin(body)
	}
	body, err := serveconfig.Compose(body, floors, o.matchesSize(c), o.capacity(c))
	if err != nil {
		return nil, err
	}
	return &deployRequest{config: config, body: body, digest: digest(body)}, nil
}

// capacity returns the target_capacity to send to a cluster, or nil for none. Even at 100, it makes
// Serve hold a deployment at its initial_replicas, which only suits a cluster that waits for traffic.
func (o *observation) capacity(c *clusterState) *int32 {
	status := &o.service.Status
	switch {
	case o.active.cluster == nil:
		return nil
	case c.role == rolePending:
		return status.PendingServiceStatus.TargetCapacity
	case ptr.Deref(status.ActiveServiceStatus.TargetCapacity, full) < full:
		return status.ActiveServiceStatus.TargetCapacity
	}
	return nil
}

// watchers runs a headWatcher for each role of each service, and a meter for each trial. No method waits for Ray.
type watchers struct {
	dialer *raywatch.Dialer
	pools  [roleCount]raywatch.Pool[watcherInput, reply]
	meters raywatch.Pool[meterInput, reading]
}

// update starts, stops or gives new input to each of the service's watchers.
func (w *watchers) update(key client.ObjectKey, watches [roleCount]*watch, t *trial) {
	w.updateMeter(key, t)
	for role, want := range watches {
		if want == nil {
			w.pools[role].Stop(key)
			continue
		}
		w.pools[role].Watch(key, want.id, want.input, func() raywatch.Task[watcherInput, reply] {
			head := w.dialer.Head(want.cluster, want.head)
			return newHeadWatcher(head, want.dashboard, want.proxy)
		})
	}
}

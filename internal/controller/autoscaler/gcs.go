package autoscaler

import (
	"context"
	"time"

	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// callTimeout bounds one call to the GCS or the API server.
const callTimeout = 10 * time.Second

// connection is a watcher's link to the GCS of its head. It is opened on first use.
type connection struct {
	dialer *raywatch.Dialer
	head   *raywatch.Head
	gcs    *ray.GCS
}

func (c *connection) connect(view View) (err error) {
	if c.gcs == nil {
		c.head = c.dialer.Head(&view.Cluster.RayCluster, view.Head)
		c.gcs, err = c.head.GCS(view.GCS)
	}
	return err
}

// Close implements raywatch.Task.
func (c *connection) Close() {
	if c.gcs != nil {
		c.gcs.Close()
	}
}

// readState refuses a state that is not that of the view's head.
func (c *connection) readState(ctx context.Context, view View) (*ray.State, error) {
	if err := c.connect(view); err != nil {
		return nil, err
	}
	state, err := c.gcs.State(ctx)
	if err != nil {
		return nil, err
	}
	return state, state.BelongsTo(view.Head.Name)
}

// proxyNote completes a fix that asks for a route to the GCS.
func (c *connection) proxyNote() string {
	if c.dialer.Proxy {
		return ", since --use-kubernetes-proxy cannot carry calls to a GCS"
	}
	return ""
}

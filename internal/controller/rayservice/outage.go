package rayservice

import (
	"fmt"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// outage returns the evidence that a cluster fails its requests, or nil if there is none. Traffic
// moves to a cluster that is healthy, and away from one that has an outage. Between the two, as
// while a cluster grows or Ray has yet to be asked, it stays where it is.
func (o *observation) outage(c *clusterState) *diagnose.Finding {
	switch {
	case c.down():
		return c.clusterWait()
	case c.dashboardDown():
		return c.dashboardCause()
	case c.serveStatus() != nil:
		if cause := appsOutage(c.serveStatus(), serveconfig.Apps([]byte(c.serve.Config))); cause != nil {
			return cause
		}
	}
	if !o.reachable(c) {
		return because(rayv1.ReasonProxiesStarting, "no Pod is a ready endpoint")
	}
	return nil
}

func appsOutage(status *ray.ServeStatus, deployed []string) *diagnose.Finding {
	for _, name := range deployed {
		app, listed := status.Apps[name]
		if !listed || hasFailed(app) {
			return appsCause(status, []string{name})
		}
		for _, d := range app.Deployments {
			// An application that wakes from zero replicas stays RUNNING.
			if app.Status != "RUNNING" && d.Target > 0 && d.Running == 0 {
				return deploying(fmt.Sprintf("application %q has a deployment with no running replica", name))
			}
		}
	}
	return nil
}

func hasFailed(app ray.ServeApp) bool {
	return app.Status == "DEPLOY_FAILED" || app.Status == "UNHEALTHY"
}

// reachable reports whether a request would find a Pod in the cluster. Without proxies, callers come through the head.
func (o *observation) reachable(c *clusterState) bool {
	if o.proxyless(c) {
		return c.headReady()
	}
	return c.count(isEndpoint) > 0
}

// proxyless reports whether a cluster runs no Serve proxy, and so has no endpoints.
func (o *observation) proxyless(c *clusterState) bool {
	return c.cluster != nil && (o.withoutServe() || desired.Proxyless(&c.cluster.RayCluster))
}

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
// moves to a cluster that has health, and away from one that has an outage. Between the two, as
// while a cluster grows or Ray has yet to be asked, it stays where it is.
func (f *facts) outage(s *side) *diagnose.Finding {
	switch {
	case s.down():
		return s.awaitCluster()
	case s.word != nil && s.word.silence != "":
		return s.dashboardCause()
	case s.word != nil && s.word.status != nil:
		if cause := appsOutage(s.word.status, serveconfig.Apps([]byte(s.serve.Config))); cause != nil {
			return cause
		}
	}
	if !f.reachable(s) {
		return &diagnose.Finding{Reason: rayv1.ReasonProxiesStarting, Message: "no Pod is a ready endpoint"}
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
func (f *facts) reachable(s *side) bool {
	if f.proxyless(s) {
		return s.headReady()
	}
	return s.count(isEndpoint) > 0
}

func (f *facts) proxyless(s *side) bool {
	return s.cluster != nil && (f.withoutServe() || desired.Proxyless(&s.cluster.RayCluster))
}

package rayservice

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// because returns a cause that has no fix.
func because(reason, message string) *diagnose.Finding {
	return &diagnose.Finding{Reason: reason, Message: message}
}

func deploying(message string) *diagnose.Finding { return because(rayv1.ReasonServeDeploying, message) }

// awaitingRay is the cause while Ray has yet to answer. It has no reason, and is never shown.
func awaitingRay() *diagnose.Finding { return &diagnose.Finding{} }

// isKnown reports whether there is a cause other than awaitingRay.
func isKnown(cause *diagnose.Finding) bool { return cause != nil && cause.Reason != "" }

// health returns why a cluster does not serve the spec, or nil if it does.
func (o *observation) health(c *clusterState) *diagnose.Finding {
	cause := o.firstObstacle(c)
	if !isKnown(cause) {
		return cause
	}
	return o.explain(c, cause)
}

// explain words a cause that was found on one cluster for the status of the service.
func (o *observation) explain(c *clusterState, cause *diagnose.Finding) *diagnose.Finding {
	// Serve can only say that it waits, so a fault that the cluster reports is the better cause.
	if own := c.clusterCause(); own != nil && own.Fault() && !cause.Fault() {
		cause = own
	}
	if o.matchesSize(c) && (cause.Reason == rayv1.ReasonQuotaExceeded || cause.Reason == rayv1.ReasonUnschedulable) {
		cause.Fix = fmt.Sprintf(`To move traffic to a cluster that is smaller than the old one, set the annotation %s to "false".`,
			rayv1.AnnotationMatchSize)
	}
	return new(cause.About("RayCluster " + c.name))
}

func (o *observation) firstObstacle(c *clusterState) *diagnose.Finding {
	wanted := c.wantedRequest()
	switch {
	case c.down():
		return c.clusterWait()
	case o.withoutServe():
		return c.unreadyCause()
	case c.dashboardDown():
		return c.dashboardCause()
	case c.serveStatus() == nil || c.reply.failing || wanted == nil:
		return awaitingRay()
	case c.reply.rejected == wanted.digest:
		return &diagnose.Finding{
			Reason: rayv1.ReasonServeRejected, Message: "Ray rejects serveConfigV2: " + diagnose.Quote(c.reply.rejection),
			Fix: "Correct it. What ran before still runs.",
		}
	case !c.configured():
		return deploying("sending the Serve config")
	}
	if cause := appsCause(c.reply.status, serveconfig.Apps([]byte(wanted.config))); cause != nil {
		return cause
	}
	if o.matchesSize(c) {
		if cause := o.sizeCause(); cause != nil {
			return cause
		}
	}
	return o.endpointsCause(c)
}

func (c *clusterState) dashboardCause() *diagnose.Finding {
	if c.reply.denial != nil {
		return new(*c.reply.denial)
	}
	return &diagnose.Finding{
		Reason: rayv1.ReasonDashboardUnreachable, Message: "its dashboard does not answer: " + diagnose.Quote(c.reply.lastError),
		Fix: "Check the head's log, that the image has ray[serve], and that the operator's Pod can reach that port.",
	}
}

// clusterWait says what a cluster that is not ready waits for.
func (c *clusterState) clusterWait() *diagnose.Finding {
	switch cause := c.clusterCause(); {
	case cause != nil:
		return cause
	case c.suspended():
		return because(rayv1.ReasonSuspending, "it is being suspended")
	case c.head != nil && !c.headReady():
		return new(diagnose.Pod(c.head)) // The cluster's status has yet to say so.
	}
	return because(rayv1.ReasonStarting, "it is starting")
}

// unreadyCause returns nil if every Pod that the cluster's present spec asks for is ready.
func (c *clusterState) unreadyCause() *diagnose.Finding {
	status := &c.cluster.Status
	if status.ObservedGeneration != c.cluster.Generation || !meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionReady) {
		return c.clusterWait()
	}
	return nil
}

// clusterCause is why the cluster is not ready, or else why its autoscaler does not work.
func (c *clusterState) clusterCause() *diagnose.Finding {
	if c.cluster == nil {
		return nil
	}
	for _, kind := range []string{rayv1.ConditionReady, rayv1.ConditionAutoscalerReady} {
		condition := meta.FindStatusCondition(c.cluster.Status.Conditions, kind)
		if condition == nil || condition.Status != metav1.ConditionFalse {
			continue
		}
		if condition.Reason != rayv1.ReasonAutoscalerStarting && condition.Reason != rayv1.ReasonAutoscalerPaused {
			return because(condition.Reason, diagnose.Quote(condition.Message))
		}
	}
	return nil
}

// appsCause gives Serve's own words for the first application that has failed, or else does not run.
func appsCause(status *ray.ServeStatus, wanted []string) *diagnose.Finding {
	var causes []diagnose.Finding
	for _, name := range wanted {
		app, listed := status.Apps[name]
		if app.Status == "RUNNING" {
			continue
		}
		cause := deploying(fmt.Sprintf("application %q is not listed yet", name))
		if listed {
			cause.Message = fmt.Sprintf("application %q is %s%s", name, app.Status, appDetail(app))
		}
		if hasFailed(app) {
			cause.Reason, cause.Fix = rayv1.ReasonServeFailed, "Correct the application, or revert the edit."
		}
		causes = append(causes, *cause)
	}
	return diagnose.First(causes)
}

func appDetail(app ray.ServeApp) string {
	for _, name := range slices.Sorted(maps.Keys(app.Deployments)) {
		if d := app.Deployments[name]; d.Status != "HEALTHY" && d.Message != "" {
			return fmt.Sprintf(": deployment %q is %s: %s", name, d.Status, diagnose.ServeCause(d.Message))
		}
	}
	if app.Message == "" {
		return ""
	}
	return ": " + diagnose.ServeCause(app.Message)
}

// endpointsCause holds traffic back until it has somewhere to go. The active cluster only needs one
// endpoint, since its proxies come and go as it scales.
func (o *observation) endpointsCause(c *clusterState) *diagnose.Finding {
	if o.proxyless(c) {
		return nil
	}
	excluded := o.service.Spec.ExcludeHeadPodFromServeSvc
	for i := range c.pods {
		pod := &c.pods[i]
		runsProxy := pod.DeletionTimestamp == nil && slices.Contains(c.serveStatus().Proxies, pod.Status.PodIP)
		isExcluded := excluded && pod.UID == c.head.UID
		if c.role == rolePending && runsProxy && !isExcluded && !isEndpoint(pod) {
			message := fmt.Sprintf("Pod %s runs a proxy, and is not a ready endpoint yet", pod.Name)
			return because(rayv1.ReasonProxiesStarting, message)
		}
	}
	if c.count(isEndpoint) > 0 {
		return nil
	}
	cause := &diagnose.Finding{
		Reason: rayv1.ReasonProxiesStarting, Message: "the applications run, but no Pod is a ready endpoint yet",
		Fix: "If that lasts, check that the container port named serve is the one that Serve listens on: 8000, or http_options.port.",
	}
	if excluded {
		cause.Fix = "With excludeHeadPodFromServeSvc, a replica has to run on a worker: give the head num-cpus: \"0\"."
	}
	return cause
}

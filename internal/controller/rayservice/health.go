package rayservice

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// health returns why a cluster does not serve the spec, or nil if it does. The finding has no reason
// while Ray has yet to be heard.
func (f *facts) health(s *side) *diagnose.Finding {
	cause := f.firstObstacle(s)
	if cause == nil || cause.Reason == "" {
		return cause
	}
	return f.explain(s, cause)
}

// explain makes a cause that was found on one cluster the service's.
func (f *facts) explain(s *side, cause *diagnose.Finding) *diagnose.Finding {
	// Serve only says that it waits. The cluster knows what for.
	if own := s.clusterCause(); own != nil && own.Fault() && !cause.Fault() {
		cause = own
	}
	if f.matchesSize(s) && (cause.Reason == rayv1.ReasonQuotaExceeded || cause.Reason == rayv1.ReasonUnschedulable) {
		cause.Fix = fmt.Sprintf("To move traffic to a cluster that is smaller than the old one, set the annotation %s to \"false\".", rayv1.AnnotationMatchSize)
	}
	cause.Message = fmt.Sprintf("RayCluster %s: %s", s.name, cause.Message)
	return cause
}

func (f *facts) firstObstacle(s *side) *diagnose.Finding {
	switch {
	case s.down():
		return s.awaitCluster()
	case f.withoutServe():
		return s.unreadyCause()
	case s.word != nil && s.word.silence != "":
		return s.dashboardCause()
	case s.word == nil || s.word.status == nil || s.word.failing || s.order == nil:
		return &diagnose.Finding{}
	case s.word.rejected == s.order.digest:
		return &diagnose.Finding{
			Reason: rayv1.ReasonServeRejected, Message: "Ray rejects serveConfigV2: " + diagnose.Quote(s.word.rejection),
			Fix: "Correct it. What ran before still runs.",
		}
	case !s.obeys():
		return deploying("sending the Serve config")
	}
	if cause := appsCause(s.word.status, serveconfig.Apps([]byte(s.order.config))); cause != nil {
		return cause
	}
	if f.matchesSize(s) {
		if cause := f.sizeCause(); cause != nil {
			return cause
		}
	}
	return f.endpointsCause(s)
}

func (s *side) dashboardCause() *diagnose.Finding {
	if s.word.denial != nil {
		return new(*s.word.denial)
	}
	return &diagnose.Finding{
		Reason: rayv1.ReasonDashboardUnreachable, Message: "its dashboard does not answer: " + diagnose.Quote(s.word.silence),
		Fix: "Check the head's log, that the image has ray[serve], and that the operator's Pod can reach that port.",
	}
}

func deploying(message string) *diagnose.Finding {
	return &diagnose.Finding{Reason: rayv1.ReasonServeDeploying, Message: message}
}

func (s *side) awaitCluster() *diagnose.Finding {
	if cause := s.clusterCause(); cause != nil {
		return cause
	}
	switch {
	case s.suspended():
		return &diagnose.Finding{Reason: rayv1.ReasonSuspending, Message: "it is being suspended"}
	case s.head != nil && !s.headReady():
		return new(diagnose.Pod(s.head)) // The cluster's status has yet to say so.
	}
	return &diagnose.Finding{Reason: rayv1.ReasonStarting, Message: "it is starting"}
}

// unreadyCause returns nil if every Pod that the cluster's present spec asks for is ready.
func (s *side) unreadyCause() *diagnose.Finding {
	status := &s.cluster.Status
	if status.ObservedGeneration != s.cluster.Generation || !meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionReady) {
		return s.awaitCluster()
	}
	return nil
}

// clusterCause is why the cluster is not ready, or else why its autoscaler does not work.
func (s *side) clusterCause() *diagnose.Finding {
	if s.cluster == nil {
		return nil
	}
	for _, kind := range []string{rayv1.ConditionReady, rayv1.ConditionAutoscalerReady} {
		if conditions := s.cluster.Status.Conditions; meta.IsStatusConditionFalse(conditions, kind) {
			if c := meta.FindStatusCondition(conditions, kind); c.Reason != rayv1.ReasonAutoscalerStarting && c.Reason != rayv1.ReasonAutoscalerPaused {
				return &diagnose.Finding{Reason: c.Reason, Message: diagnose.Quote(c.Message)}
			}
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
			cause.Message = fmt.Sprintf("application %q is %s%s", name, app.Status, detail(app))
		}
		if hasFailed(app) {
			cause.Reason, cause.Fix = rayv1.ReasonServeFailed, "Correct the application, or revert the edit."
		}
		causes = append(causes, *cause)
	}
	return diagnose.First(causes)
}

func detail(app ray.ServeApp) string {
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
func (f *facts) endpointsCause(s *side) *diagnose.Finding {
	if f.proxyless(s) {
		return nil
	}
	excluded := f.service.Spec.ExcludeHeadPodFromServeSvc
	for i := range s.pods {
		pod := &s.pods[i]
		if s == &f.pending && pod.DeletionTimestamp == nil && !isEndpoint(pod) && (!excluded || pod.UID != s.head.UID) &&
			slices.Contains(s.word.status.Proxies, pod.Status.PodIP) {
			return &diagnose.Finding{Reason: rayv1.ReasonProxiesStarting, Message: fmt.Sprintf("Pod %s runs a proxy, and is not a ready endpoint yet", pod.Name)}
		}
	}
	if s.count(isEndpoint) > 0 {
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

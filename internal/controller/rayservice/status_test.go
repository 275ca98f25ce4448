package rayservice

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func rejects(w *world) {
	c := w.old()
	c.busy = true
	c.reply.rejected, c.reply.rejection = w.observe().active.wantedRequest().digest, "route_prefix is taken"
}

func dashboardFails(c *fakeCluster) {
	c.reply.failing, c.reply.lastError = true, "the dashboard answered 503"
}

// The active cluster goes on serving through all of these, so Ready stays True and names the cause.
func TestCauseOfAServingService(t *testing.T) {
	thresholds := edit(func(spec *rayv1.RayServiceSpec) {
		spec.ServiceUnhealthySecondThreshold, spec.DeploymentUnhealthySecondThreshold = new(int32(1)), new(int32(1))
	})
	quota := diagnose.Finding{Reason: rayv1.ReasonQuotaExceeded, Message: "cannot keep Service a"}
	const busy, stalled = rayv1.ConditionReconciling, rayv1.ConditionStalled
	for name, tc := range map[string]struct {
		changes                   []change
		condition, reason, phrase string
	}{
		"a config on its way": {
			[]change{onOld(func(c *fakeCluster) { c.busy = true }), otherApp}, busy, rayv1.ReasonServeDeploying, "sending the Serve config",
		},
		"an application that deploys": {[]change{onOld(appIs("DEPLOYING", ""))}, busy, rayv1.ReasonServeDeploying, `"web" is DEPLOYING`},
		"one that is unhealthy beyond the old thresholds": {
			[]change{thresholds, onOld(appIs("UNHEALTHY", "the health check raised")), settled, after(time.Hour)},
			busy, rayv1.ReasonServeFailed, "the health check raised",
		},
		"a dashboard that fails": {[]change{onOld(dashboardFails)}, busy, rayv1.ReasonDashboardUnreachable, "answered 503"},
		"a malformed config":     {[]change{invalid}, stalled, rayv1.ReasonInvalidSpec, "spec.serveConfigV2"},
		"an emptied config":      {[]change{serveConfig("")}, stalled, rayv1.ReasonInvalidSpec, "which are left alone"},
		"a rejected config":      {[]change{otherApp, rejects}, stalled, rayv1.ReasonServeRejected, "route_prefix is taken"},
		"a refused write comes before progress": {
			[]change{onOld(appIs("DEPLOYING", "")), func(w *world) { w.applied.blocked = []diagnose.Finding{quota} }},
			busy, rayv1.ReasonQuotaExceeded, "cannot keep Service a",
		},
		"a gateway that is not ready":     {[]change{gatewayLags}, busy, rayv1.ReasonGatewayNotReady, "not yet"},
		"an edit before Ray has answered": {[]change{onOld(noReply), otherApp}, busy, rayv1.ReasonServeDeploying, "asking Ray"},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			spec := w.old().Spec.DeepCopy()
			w.change(tc.changes...).settle()
			w.wantCondition(tc.condition, "True "+tc.reason, tc.phrase)
			w.wantCondition(rayv1.ConditionReady, "True "+rayv1.ReasonServing, "serving on 2 endpoints", tc.phrase)

			w.applied, w.old().busy = outcome{}, false
			w.change(onOld((*fakeCluster).run), serveConfig(strings.Replace(webApp, "web:app", "fixed:app", 1)), settled)
			w.wantCondition(tc.condition, "")
			w.equal("the corrected config runs", strings.Contains(w.old().reply.accepted.config, "fixed:app"), true)
			w.equal("the cluster's spec", &w.old().Spec, spec)
			w.equal("clusters created", w.created, 1)
		})
	}
}

func TestCauseOfAnUpgrade(t *testing.T) {
	shortOfQuota := notReadyFor(rayv1.ReasonQuotaExceeded, "few-pods is full")
	proxyOnUnreadyPod := func(c *fakeCluster) {
		unready(c.worker())
		c.reply.status.Proxies = []string{c.worker().Status.PodIP}
	}
	for name, tc := range map[string]struct {
		do      func(*fakeCluster)
		reason  string
		phrases []string
	}{
		"no Pods":       {loseAllPods, rayv1.ReasonStarting, []string{"it is starting"}},
		"deploying":     {appIs("DEPLOYING", ""), rayv1.ReasonServeDeploying, []string{"web"}},
		"failed":        {appIs("DEPLOY_FAILED", "No module named v2"), rayv1.ReasonServeFailed, []string{"web", "No module named v2"}},
		"no endpoint":   {noEndpoints, rayv1.ReasonProxiesStarting, []string{"no Pod is a ready endpoint"}},
		"a proxy lags":  {proxyOnUnreadyPod, rayv1.ReasonProxiesStarting, []string{"Pod worker runs a proxy"}},
		"quota is full": {shortOfQuota, rayv1.ReasonQuotaExceeded, []string{"few-pods", rayv1.AnnotationMatchSize}},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t).change(onNew(tc.do), settled)
			w.wantCondition(rayv1.ConditionReconciling, "True "+tc.reason, append(tc.phrases, "RayCluster shop-new")...)
			w.wantCondition(rayv1.ConditionUpgradeInProgress, "True "+rayv1.ReasonBothClusters, tc.phrases...)
			w.wantCondition(rayv1.ConditionReady, "True "+rayv1.ReasonServing)
		})
	}
}

func TestReady(t *testing.T) {
	idleWorker := onOld(func(c *fakeCluster) {
		unready(c.worker())
		c.worker().Spec.Containers = []corev1.Container{{Name: "ray"}}
		c.worker().Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "ray", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}
	})
	unreadyWorker := onOld(func(c *fakeCluster) { unready(c.worker()) })
	for name, tc := range map[string]struct {
		from         func(*testing.T, ...change) *world
		changes      []change
		want, phrase string
	}{
		"initializing":               {starting, []change{onOld(appIs("DEPLOYING", ""))}, "False " + rayv1.ReasonInitializing, "web"},
		"invalid from the start":     {emptyWorld, []change{invalid}, "False " + rayv1.ReasonValidationFailed, "spec.serveConfigV2"},
		"without Serve":              {emptyWorld, []change{serveConfig("")}, "True " + rayv1.ReasonNoProxy, "no Serve proxy"},
		"a worker without a replica": {running, []change{idleWorker}, "True " + rayv1.ReasonServing, "1 endpoint. 1 worker Pod runs Ray"},
		"no endpoint but the head":   {running, []change{excludeHead, unreadyWorker}, "False " + rayv1.ReasonNoEndpoints, "excludeHeadPod"},
	} {
		t.Run(name, func(t *testing.T) {
			w := tc.from(t).change(tc.changes...).settle()
			w.wantCondition(rayv1.ConditionReady, tc.want, tc.phrase)
			w.equal("serviceStatus is Running", w.service.Status.ServiceStatus == rayv1.ServiceRunning, strings.HasPrefix(tc.want, "True"))
		})
	}
}

func TestReadyGivesTheExceptionWithoutItsTraceback(t *testing.T) {
	const traceback = "Deploying failed:\nTraceback (most recent call last):\n  File \"a.py\", line 1\n    import x\nImportError: no x"
	w := running(t).change(onOld(appIs("DEPLOY_FAILED", traceback)), settled)
	message := meta.FindStatusCondition(w.service.Status.Conditions, rayv1.ConditionReady).Message
	if !strings.Contains(message, "ImportError: no x") || strings.Contains(message, "a.py") {
		t.Errorf("Ready says %s", message)
	}
}

func TestStatusStaysUntilRayHasAnswered(t *testing.T) {
	w := running(t).change(onOld(appIs("UNHEALTHY", "")), settled, onOld(noReply))
	w.equal("a pass changes something", w.pass(), false)
}

func TestFaultIsAnnouncedOnce(t *testing.T) {
	w := running(t)
	w.events = nil
	w.change(invalid, settled, serveConfig("[["), settled)
	w.wantEvent("InvalidRayServiceSpec")
	w.equal("events", len(w.events), 1)
}

func TestEditThatNoneRulesOutIsAWarning(t *testing.T) {
	w := running(t, noUpgrades).change(image("second"), settled)
	w.wantCondition(rayv1.ConditionSpecWarning, "True "+rayv1.ConditionSpecWarning, "under None", "image")
}

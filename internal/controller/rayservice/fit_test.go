package rayservice

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// admit makes the edits of Kueue 0.17, which are the same on a service and on a cluster of its own.
func admit(spec *rayv1.RayClusterSpec, flavor string) {
	spec.Suspend = new(false)
	for _, template := range templatesOf(spec) {
		template.Labels = map[string]string{"kueue.x-k8s.io/podset": "any"}
		template.Annotations = map[string]string{"kueue.x-k8s.io/workload": "shop"}
		template.Spec.NodeSelector = map[string]string{flavor: "true"}
		template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{Key: flavor})
		template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "kueue.x-k8s.io/topology"}}
	}
}

func admitted(flavor string) change {
	return func(w *world) { admit(&w.service.Spec.RayClusterConfig, flavor) }
}

func preempted(w *world) {
	w.service.Spec.RayClusterConfig.Suspend = new(true)
	for _, template := range templatesOf(&w.service.Spec.RayClusterConfig) {
		template.ObjectMeta, template.Spec = metav1.ObjectMeta{}, corev1.PodSpec{Containers: template.Spec.Containers}
	}
}

// stop does the RayCluster controller's part of a suspension.
func stop(c *fakeCluster) {
	loseAllPods(c)
	c.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionSuspended, Status: metav1.ConditionTrue}}
}

// makePartial reduces a cluster's record to what version 0.1.0 wrote.
func makePartial(c *fakeCluster) {
	record := sourceOf(c.RayCluster)
	record.Unplaced, record.Proxy, record.Suspend, record.Placements = "", nil, false, nil
	c.Annotations[rayv1.AnnotationSource] = encode(record)
	delete(c.Annotations, rayv1.AnnotationServeProxy)
}

func (w *world) wantSpec(c *fakeCluster, want *rayv1.RayClusterSpec) {
	w.t.Helper()
	if diff := cmp.Diff(want, &c.Spec, cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("the spec of %s (-want +got):\n%s", c.Name, diff)
	}
}

func (w *world) wantSuspended(c *fakeCluster, want bool) {
	w.t.Helper()
	if ptr.Deref(c.Spec.Suspend, false) != want {
		w.t.Errorf("the suspension of %s is %t", c.Name, !want)
	}
}

func TestPreemptedServiceStopsAndResumesInPlace(t *testing.T) {
	for name, prepare := range map[string]change{
		"NewCluster": func(*world) {}, "None": noUpgrades, "partial record": func(w *world) { makePartial(w.old()) },
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, admitted("spot"))
			w.change(prepare, preempted)
			w.wantStep("old")
			w.apply(w.plan())
			w.wantSpec(w.old(), &w.service.Spec.RayClusterConfig)

			w.change(admitted("reserved"))
			w.wantStep("old")
			w.apply(w.plan())
			w.wantSuspended(w.old(), true) // Its Pods may still be on spot nodes.
			stop(w.old())
			w.apply(w.plan())
			w.wantSpec(w.old(), &w.service.Spec.RayClusterConfig)
			w.wantStep("old")

			w.change(admitted("another"))
			if w.observe().activeFits {
				t.Error("a running cluster takes another node selector in place")
			}
		})
	}
}

func TestPreemptionInAnUpgrade(t *testing.T) {
	for name, tc := range map[string]struct {
		image            string
		oldRuns, newRuns bool
		want             string
	}{
		"the upgrade goes on": {"second", false, true, "old, new"},
		"it is reverted":      {"first", true, false, "old"},
		"a third spec":        {"third", false, false, "old, third"},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t, admitted("spot"))
			w.change(preempted, image(tc.image))
			w.wantStep("old, new")
			w.apply(w.plan())
			for _, c := range w.clusters {
				w.wantSuspended(c, true)
				stop(c)
			}
			w.change(admitted("reserved"))
			w.apply(w.plan())
			w.wantSuspended(w.old(), !tc.oldRuns)
			w.wantSuspended(w.next(), !tc.newRuns)
			w.wantStep(tc.want)
		})
	}
}

func TestPreemptionStopsAnInvalidService(t *testing.T) {
	w := running(t, admitted("spot"))
	w.change(invalid, preempted)
	w.apply(w.plan())
	w.wantSuspended(w.old(), true)
	stop(w.old())
	w.change(serveConfig(webApp), admitted("reserved"))
	w.apply(w.plan())
	w.wantSpec(w.old(), &w.service.Spec.RayClusterConfig)
}

func TestEditsKeepWhatAQueueSetOnTheCluster(t *testing.T) {
	tolerate := func(key string) change {
		return func(w *world) {
			w.service.Spec.RayClusterConfig.HeadGroupSpec.Template.Spec.Tolerations = []corev1.Toleration{{Key: key}}
		}
	}
	for _, partial := range []bool{false, true} {
		for _, serviceSuspends := range []bool{false, true} {
			t.Run(fmt.Sprintf("partial record %t, suspend in the manifest %t", partial, serviceSuspends), func(t *testing.T) {
				w := starting(t, tolerate("first"), func(w *world) { w.service.Spec.RayClusterConfig.Suspend = &serviceSuspends })
				status := &w.service.Status
				status.ActiveServiceStatus, status.PendingServiceStatus = status.PendingServiceStatus, status.ActiveServiceStatus
				admit(&w.old().Spec, "spot")
				w.old().Spec.Suspend = new(!serviceSuspends)
				want := w.old().Spec.DeepCopy()
				if partial {
					makePartial(w.old())
				}
				w.apply(w.plan())
				w.wantSpec(w.old(), want)

				w.change(tolerate("second"), editPool(func(g *rayv1.WorkerGroupSpec) { g.MaxReplicas = new(int32(7)) }))
				want.WorkerGroupSpecs[0].MaxReplicas = new(int32(7))
				w.apply(w.plan())
				want.HeadGroupSpec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "spot"}, {Key: "second"}}
				w.wantSpec(w.old(), want)
				w.wantStep("old")
			})
		}
	}
}

func TestClusterThatAQueueSuspendsIsNotReplaced(t *testing.T) {
	w := running(t)
	w.old().Spec.Suspend = new(true)
	w.change(onOld(loseAllPods), onOld(notReadyFor(rayv1.ReasonSuspended, "it is suspended")), settled)
	w.wantCondition(rayv1.ConditionReconciling, "True "+rayv1.ReasonSuspended)
	w.wantCondition(rayv1.ConditionUpgradeInProgress, "False "+rayv1.ReasonNoPendingCluster)
}

func TestOnlyTheNewClusterResumesAndIsPromoted(t *testing.T) {
	w := upgrading(t, admitted("spot")).change(preempted, settled, onOld(stop), onNew(stop), settled)
	w.wantCondition(rayv1.ConditionReady, "False "+rayv1.ReasonNoEndpoints, "rayClusterConfig.suspend")
	w.change(admitted("reserved"), settled, onNew((*fakeCluster).run), settled)
	w.wantSpec(w.next(), &w.service.Spec.RayClusterConfig)
	w.wantSuspended(w.old(), true)
	w.change(after(time.Minute), settled).wantClusters("shop-new")
}

func TestTimeInAQueueIsNotInitializing(t *testing.T) {
	w := starting(t, preempted, annotate(rayv1.AnnotationInitializingTimeout, "1m")).change(onOld(stop))
	w.change(rested, settled, admitted("spot"), settled)
	w.wantCondition(rayv1.ConditionReady, "False "+rayv1.ReasonInitializing)
	w.equal("the deadline", w.plan().next.due, w.now.Add(time.Minute))
}

func TestEditsOfServesProxies(t *testing.T) {
	const grpc = "grpc_options: {grpc_servicer_functions: [a.b]}"
	for _, tc := range []struct{ from, to, changed string }{
		{"", "http_options: {port: 8000, request_timeout_s: 5}\nproxy_location: EveryNode\ngrpc_options: {port: 9001}", ""},
		{"", "http_options: {port: 9000}", "http_options.port"},
		{"proxy_location: HeadOnly", "", "proxy_location"},
		{"", grpc, "grpc_options"},
	} {
		w := running(t, serveConfig(webApp+tc.from))
		seen := w.change(serveConfig(webApp + tc.to)).observe()
		if got := seen.changedFields(); seen.activeFits != (tc.changed == "") || !strings.HasPrefix(got, tc.changed) {
			t.Errorf("%+v: the cluster fits: %t, and %q has changed", tc, seen.activeFits, got)
		}
	}

	t.Run("a partial record starts no upgrade", func(t *testing.T) {
		w := running(t, serveConfig(webApp+"http_options: {port: 9000}"))
		makePartial(w.old())
		w.apply(w.plan())
		w.wantStep("old")
		if proxy, set := w.old().Annotations[rayv1.AnnotationServeProxy]; set {
			t.Errorf("the cluster is given %s, which its Serve may never have had", proxy)
		}
	})
	t.Run("under None the port stays", func(t *testing.T) {
		w := running(t, noUpgrades, serveConfig(webApp+"http_options: {port: 9000}"))
		w.change(serveConfig(webApp + "http_options: {port: 9100}"))
		w.apply(w.plan())
		if body := w.observe().active.wantedRequest().body; serveconfig.ProxyOf(body).HTTPPort != 9000 {
			t.Errorf("got %s", body)
		}
	})
}

func TestServiceWithoutProxiesIsPromoted(t *testing.T) {
	for _, config := range []string{"", webApp + "proxy_location: Disabled"} {
		upgrading(t, serveConfig(config)).change(onNew(noEndpoints)).wantStep("new")
	}
}

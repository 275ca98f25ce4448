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
func stop(s *side) {
	loseAllPods(s)
	s.cluster.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionSuspended, Status: metav1.ConditionTrue}}
}

// shorten leaves of a cluster's record what version 0.1.0 wrote.
func shorten(s *side) {
	record := s.source
	record.Unplaced, record.Proxy, record.Suspend, record.Placements = "", nil, false, nil
	s.cluster.Annotations[rayv1.AnnotationSource] = encode(record)
	delete(s.cluster.Annotations, rayv1.AnnotationServeProxy)
	s.take(s.cluster)
}

func (w *world) wantSpec(s *side, want *rayv1.RayClusterSpec) {
	w.t.Helper()
	if diff := cmp.Diff(want, &s.cluster.Spec, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(rayv1.WorkerGroupSpec{}, "Replicas")); diff != "" {
		w.t.Errorf("the spec of %s (-want +got):\n%s", s.name, diff)
	}
}

func (w *world) wantSuspended(s *side, want bool) {
	w.t.Helper()
	if s.suspended() != want {
		w.t.Errorf("the suspension of %s is %t", s.name, !want)
	}
}

func TestPreemptedServiceStopsAndResumesInPlace(t *testing.T) {
	for name, prepare := range map[string]change{
		"NewCluster": func(*world) {}, "None": noUpgrades, "short record": func(w *world) { shorten(&w.active) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, admitted("spot"))
			w.change(prepare, preempted)
			w.wantStage("old")
			w.sync()
			w.wantSpec(&w.active, &w.service.Spec.RayClusterConfig)

			w.change(admitted("reserved"))
			w.wantStage("old")
			w.sync()
			w.wantSuspended(&w.active, true) // Its Pods may still be on spot nodes.
			stop(&w.active)
			w.sync()
			w.wantSpec(&w.active, &w.service.Spec.RayClusterConfig)
			w.wantStage("old")

			w.change(admitted("another"))
			if upgrades := !w.activeFits; !upgrades {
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
		"a third spec":        {"third", false, false, "old"},
	} {
		t.Run(name, func(t *testing.T) {
			w := upgrading(t, admitted("spot"))
			w.change(preempted, image(tc.image))
			w.wantStage("old, new")
			w.sync()
			for _, s := range []*side{&w.active, &w.pending} {
				w.wantSuspended(s, true)
				stop(s)
			}
			w.change(admitted("reserved"))
			w.sync()
			w.wantSuspended(&w.active, !tc.oldRuns)
			w.wantSuspended(&w.pending, !tc.newRuns)
			w.wantStage(tc.want)
		})
	}
}

func TestPreemptionStopsAnInvalidService(t *testing.T) {
	w := newWorld(t, admitted("spot"))
	w.change(serveConfig("["), preempted)
	w.sync()
	w.wantSuspended(&w.active, true)
	stop(&w.active)
	w.change(serveConfig(webApp), admitted("reserved"))
	w.sync()
	w.wantSpec(&w.active, &w.service.Spec.RayClusterConfig)
}

func TestEditsKeepWhatAQueueSetOnTheCluster(t *testing.T) {
	tolerate := func(key string) change {
		return func(w *world) {
			w.service.Spec.RayClusterConfig.HeadGroupSpec.Template.Spec.Tolerations = []corev1.Toleration{{Key: key}}
		}
	}
	for _, short := range []bool{false, true} {
		for _, serviceSuspends := range []bool{false, true} {
			t.Run(fmt.Sprintf("short record %t, suspend in the manifest %t", short, serviceSuspends), func(t *testing.T) {
				w := newWorld(t, tolerate("first"), func(w *world) { w.service.Spec.RayClusterConfig.Suspend = &serviceSuspends })
				admit(&w.active.cluster.Spec, "spot")
				w.active.cluster.Spec.Suspend = new(!serviceSuspends)
				want := w.active.cluster.Spec.DeepCopy()
				if short {
					shorten(&w.active)
				}
				w.change()
				w.sync()
				w.wantSpec(&w.active, want)

				w.change(tolerate("second"))
				w.sync()
				want.HeadGroupSpec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "spot"}, {Key: "second"}}
				w.wantSpec(&w.active, want)
				w.wantStage("old")
			})
		}
	}
}

func TestTimeInAQueueIsNotInitializing(t *testing.T) {
	w := newWorld(t, preempted)
	w.pending, w.active = w.active, side{}
	w.service.Annotations = map[string]string{rayv1.AnnotationInitializingTimeout: "1m"}
	w.service.Status.Conditions = []metav1.Condition{
		{Type: rayv1.ConditionReady, Reason: rayv1.ReasonInitializing, LastTransitionTime: metav1.NewTime(start)},
		{Type: rayv1.ConditionReconciling, Reason: rayv1.ReasonSuspended},
	}
	for _, next := range []change{after(time.Hour), admitted("spot")} {
		w.change(next)
		if w.currentPhase() != serving {
			t.Fatal("the service has timed out")
		}
	}
}

func TestEditsOfServesProxies(t *testing.T) {
	const grpc = "grpc_options: {grpc_servicer_functions: [a.b]}"
	for _, tc := range []struct{ from, to, changed string }{
		{"", "http_options: {port: 8000, request_timeout_s: 5}\nproxy_location: EveryNode\ngrpc_options: {port: 9001}", ""},
		{"", "http_options: {port: 9000}", "http_options.port"},
		{"proxy_location: HeadOnly", "", "proxy_location"},
		{"", grpc, "grpc_options"},
	} {
		w := newWorld(t, serveConfig(webApp+tc.from))
		w.change(serveConfig(webApp + tc.to))
		if got := w.changedFields(); w.activeFits != (tc.changed == "") || !strings.HasPrefix(got, tc.changed) {
			t.Errorf("%+v: the cluster fits: %t, and %q has changed", tc, w.activeFits, got)
		}
	}

	t.Run("a short record starts no upgrade", func(t *testing.T) {
		w := newWorld(t, serveConfig(webApp+"http_options: {port: 9000}"))
		shorten(&w.active)
		w.change()
		w.sync()
		w.wantStage("old")
		if proxy, set := w.active.cluster.Annotations[rayv1.AnnotationServeProxy]; set {
			t.Errorf("the cluster is given %s, which its Serve may never have had", proxy)
		}
	})
	t.Run("under None the port stays", func(t *testing.T) {
		w := newWorld(t, noUpgrades, serveConfig(webApp+"http_options: {port: 9000}"))
		w.change(serveConfig(webApp + "http_options: {port: 9100}"))
		w.sync()
		in, err := w.ordersFor(&w.active)
		if err != nil || serveconfig.ProxyOf(in.wanted.body).HTTPPort != 9000 {
			t.Errorf("got %s, %v", in.wanted.body, err)
		}
	})
}

func TestServiceWithoutProxiesIsPromoted(t *testing.T) {
	for _, config := range []string{"", webApp + "proxy_location: Disabled"} {
		w := upgrading(t, serveConfig(config))
		outages["no endpoint"](&w.pending)
		w.wantStage("new")
	}
}

func TestEmptiedConfigLeavesTheApplicationsAlone(t *testing.T) {
	w := newWorld(t)
	w.change(serveConfig(""))
	if plan := w.wantStage("old"); plan.cause == nil || plan.cause.Reason != rayv1.ReasonInvalidSpec {
		t.Errorf("the cause is %+v", plan.cause)
	}
}

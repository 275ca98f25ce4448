package autoscaler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// The GCS gathers demand once a second, so asking much more often gains little.
	nativeInterval = 400 * time.Millisecond
	// A round is followed by a pause of restFactor times its length, so that a large cluster costs
	// its GCS and the operator a bounded share of their time.
	restFactor      = 4
	longestInterval = 5 * time.Second
	// gcsPatience is how long a ready head's GCS may be silent before the condition says so.
	gcsPatience = 10 * time.Second
	// hugeShortfall is the number of missing replicas from which a plan takes a megabyte. They cost
	// a tenant nothing, so only one such plan is in memory at a time.
	hugeShortfall = 5000
)

// native is the loop of the native autoscaler, for one run of one head.
type native struct {
	client *apiclient.Client
	heads  *raywatch.Dialer
	events events.EventRecorder
	clock  clock.PassiveClock
	// hugePlan is shared by the loops of all clusters.
	hugePlan *sync.Mutex

	head   *raywatch.Head
	gcs    *ray.GCS
	supply supply
	waits  waitTracker
	told   told
	meter  Meter
	// generation is that of our last write. An older view would repeat the decision.
	generation  int64
	silentSince time.Time
	health      Health
}

func (a *Autoscalers) newNative() *native {
	return &native{client: a.Client, heads: a.Heads, events: a.Events, clock: a.Clock, hugePlan: &a.hugePlan}
}

func (n *native) Close() {
	n.meter.Close()
	if n.gcs != nil {
		n.gcs.Close()
	}
}

func (n *native) Step(ctx context.Context, view View) (Health, time.Duration) {
	if view.Cluster.Generation < n.generation {
		return n.health, nativeInterval / 4
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	start := n.clock.Now()
	state, err := n.state(ctx, view)
	if err != nil {
		n.meter.GCSFailed(view.Cluster.UID)
		n.noteSilence(view, err)
		return n.health, time.Second
	}
	n.silentSince = time.Time{}
	if view.shortfall() >= hugeShortfall {
		if !n.hugePlan.TryLock() {
			return n.health, nativeInterval / 4
		}
		defer n.hugePlan.Unlock()
	}
	in, troubles := n.supply.input(view, state, n.clock.Now())
	decision := planner.Plan(in)
	n.meter.Planned(view.Cluster.UID, in, decision, n.clock.Since(start))
	n.health = n.judge(round{rayv1.AutoscalerNative, view, state.Nodes, in, decision.Waits, troubles, n.clock.Now()})
	pause := min(max(nativeInterval, restFactor*n.clock.Since(start)), longestInterval)
	if f := n.apply(ctx, view, in, decision); f != nil {
		n.health, pause = failing(*f), longestInterval
	}
	n.announceBackOffs(ctx, view, troubles)
	n.told.tell(ctx, n.gcs, state, reportOf(in, decision, troubles), configOf(view, in), n.clock.Now())
	return n.health, pause
}

func (n *native) state(ctx context.Context, view View) (_ *ray.State, err error) {
	if n.gcs == nil {
		n.head = n.heads.Head(&view.Cluster.RayCluster, view.Head)
		n.gcs, err = n.head.GCS(view.GCS)
		if err != nil {
			return nil, err
		}
	}
	return stateOf(ctx, n.gcs, view)
}

// noteSilence changes nothing in the cluster: with no word from Ray, every worker may be busy.
func (n *native) noteSilence(view View, err error) {
	if n.silentSince.IsZero() || (n.health.Status == "" && !diagnose.PodReady(view.Head)) {
		n.silentSince = n.clock.Now()
	}
	wayBack := fmt.Sprintf("To use Ray's own autoscaler, set the annotation %s to sidecar and %s", rayv1.AnnotationAutoscaler, replaceHead(view.Head))
	switch denial := n.head.Explain(err); {
	case ray.Unsupported(err):
		n.health = failing(diagnose.Finding{Reason: rayv1.ReasonNativeUnsupported, Message: "this Ray is too old for the native autoscaler, which needs 2.39", Fix: wayBack})
	case denial != nil:
		denial.Message = "no worker is added or removed: " + denial.Message
		n.health = failing(*denial)
	case n.clock.Since(n.silentSince) >= gcsPatience && n.health.Reason != rayv1.ReasonGCSUnreachable:
		n.health = failing(diagnose.Finding{
			Reason:  rayv1.ReasonGCSUnreachable,
			Message: fmt.Sprintf("no usable answer from the GCS at %s, so no worker is added or removed: %s", view.GCS, diagnose.Quote(err.Error())),
			Fix:     "Let the operator's Pod reach that port" + proxyNote(n.heads) + ". " + wayBack,
		})
	}
}

func proxyNote(dialer *raywatch.Dialer) string {
	if dialer.Proxy {
		return ", since --use-kubernetes-proxy cannot carry calls to a GCS"
	}
	return ""
}

var nativeWorks = Health{metav1.ConditionTrue, diagnose.Finding{
	Reason: rayv1.ReasonAutoscaling, Message: "the native autoscaler follows demand",
}}

// judge names a group whose Pods do not start even if no work waits for it.
func (n *native) judge(r round) Health {
	demand := n.waits.judge(r)
	troubled := slices.IndexFunc(r.troubles, func(t trouble) bool { return t.present })
	switch {
	case demand.Status == metav1.ConditionFalse:
		return demand
	case n.waits.undecided(r.view, r.now):
		return Health{}
	case troubled >= 0:
		t := r.troubles[troubled]
		f := diagnose.Finding{Reason: rayv1.ReasonGroupBackedOff, Message: t.String(), Fix: t.cause.Fix}
		if demand.Status != "" {
			f.Message += "; and " + demand.Message
		}
		return failing(f)
	}
	return cmp.Or(demand, nativeWorks)
}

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
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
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
	// gcsSilenceLimit is how long a ready head's GCS may be silent before the condition says so.
	gcsSilenceLimit = 10 * time.Second
	// hugeShortfall is the number of missing replicas from which a plan takes a megabyte. Asking for them
	// costs a tenant nothing, so only one such plan is in memory at a time.
	hugeShortfall = 5000
)

// native is the loop of the native autoscaler, for one run of one head.
type native struct {
	connection
	client     *apiclient.Client
	lastCopies *lastcopy.Gate
	events     events.EventRecorder
	clock      clock.PassiveClock
	// hugePlan is held while planning for a hugeShortfall. The loops of all clusters share it.
	hugePlan *sync.Mutex

	input    inputBuilder
	waits    waitTracker
	reporter reporter
	meter    Meter
	// generation is the cluster's after our last write. Planning from an older view would repeat the decision.
	generation   int64
	failingSince time.Time
	health       Health
}

func (a *Autoscalers) newNative() *native {
	return &native{
		connection: connection{dialer: a.Heads},
		client:     a.Client, lastCopies: a.LastCopies, events: a.Events, clock: a.Clock, hugePlan: &a.hugePlan,
	}
}

func (n *native) Close() {
	n.meter.Close()
	n.connection.Close()
}

// Step runs one round of the autoscaler.
func (n *native) Step(ctx context.Context, view View) (Health, time.Duration) {
	if view.Cluster.Generation < n.generation {
		return n.health, nativeInterval / 4
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	start := n.clock.Now()
	state, err := n.readState(ctx, view)
	if err != nil {
		n.meter.GCSFailed(view.Cluster.UID)
		n.handleGCSError(view, err)
		return n.health, time.Second
	}
	n.failingSince = time.Time{}
	if view.shortfall() >= hugeShortfall {
		if !n.hugePlan.TryLock() {
			return n.health, nativeInterval / 4
		}
		defer n.hugePlan.Unlock()
	}
	in, backOffs := n.input.build(view, state, n.clock.Now())
	decision := planner.Plan(in)
	n.meter.Planned(view.Cluster.UID, in, decision, n.clock.Since(start))
	n.health = n.judge(round{
		mode: rayv1.AutoscalerNative, view: view, nodes: state.Nodes,
		in: in, waits: decision.Waits, backOffs: backOffs, now: n.clock.Now(),
	})
	pause := min(max(nativeInterval, restFactor*n.clock.Since(start)), longestInterval)
	if f := n.apply(ctx, view, in, decision); f != nil {
		n.health, pause = Failing(*f), longestInterval
	}
	n.announceBackOffs(ctx, view, backOffs)
	n.reporter.send(ctx, n.gcs, state, reportOf(in, decision, backOffs), configOf(view, in), n.clock.Now())
	return n.health, pause
}

// handleGCSError only updates the health. It changes nothing in the cluster, since without an answer
// from Ray every worker may be busy.
func (n *native) handleGCSError(view View, err error) {
	starting := n.health.Status == "" && !diagnose.PodReady(view.Head)
	if n.failingSince.IsZero() || starting {
		n.failingSince = n.clock.Now()
	}
	useSidecar := fmt.Sprintf("To use Ray's own autoscaler, set the annotation %s to sidecar and %s",
		rayv1.AnnotationAutoscaler, replaceHead(view.Head))
	switch denial := n.head.Explain(err); {
	case ray.Unsupported(err):
		n.health = Failing(because(rayv1.ReasonNativeUnsupported,
			"this Ray is too old for the native autoscaler, which needs 2.39", useSidecar))
	case denial != nil:
		n.health = Failing(denial.About("no worker is added or removed"))
	case n.clock.Since(n.failingSince) >= gcsSilenceLimit && n.health.Reason != rayv1.ReasonGCSUnreachable:
		cause := diagnose.Quote(err.Error())
		n.health = Failing(because(rayv1.ReasonGCSUnreachable,
			fmt.Sprintf("no usable answer from the GCS at %s, so no worker is added or removed: %s", view.GCS, cause),
			"Let the operator's Pod reach that port"+n.proxyNote()+". "+useSidecar))
	}
}

var nativeWorks = Health{metav1.ConditionTrue, diagnose.Finding{
	Reason: rayv1.ReasonAutoscaling, Message: "the native autoscaler follows demand",
}}

// judge returns the health after a round. It names a group whose Pods do not start even if no work waits for it.
func (n *native) judge(r round) Health {
	demand := n.waits.judge(r)
	faulty := slices.IndexFunc(r.backOffs, func(b backOffStatus) bool { return b.faultPresent })
	switch {
	case demand.Status == metav1.ConditionFalse:
		return demand
	case n.waits.keepsStoredCondition(r.view, r.now):
		return Health{}
	case faulty >= 0:
		f := r.backOffs[faulty].finding()
		if demand.Status != "" {
			f.Message += "; and " + demand.Message
		}
		return Failing(f)
	}
	return cmp.Or(demand, nativeWorks)
}

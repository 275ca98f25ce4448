package autoscaler

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	pulseEvery = 3 * time.Second
	// sidecarStartup is how long a sidecar that logs no failure may take to report. It may have an image to pull.
	sidecarStartup = 3 * time.Minute
	// defaultRound is the pause between the rounds of Ray's autoscaler, unless roundVariable sets another.
	defaultRound  = 5 * time.Second
	roundVariable = "AUTOSCALER_UPDATE_INTERVAL_S"
)

var sidecarWorks = Health{metav1.ConditionTrue, diagnose.Finding{Reason: rayv1.ReasonAutoscaling, Message: "Ray's autoscaler runs in the head Pod"}}

// sidecarWatch judges Ray's autoscaler by its reports to the GCS, and by its log when they leave a
// doubt. It looks only for change, so the head's clock does not matter.
type sidecarWatch struct {
	clock clock.PassiveClock
	log   sidecarLog
	heads *raywatch.Dialer
	head  *raywatch.Head
	gcs   *ray.GCS

	started time.Time
	// patience is how long a working autoscaler may show no sign of life.
	patience time.Duration
	pulse    ray.Pulse
	// answered is when the GCS last did, and advanced when the report last changed. Both start as zero.
	answered, advanced time.Time
	// doubted is set while reports come, but the autoscaler may be unable to act on them.
	doubted bool
	// troubled is when the report last showed a restart or a failed launch.
	troubled time.Time
	health   Health
	demand   demandObserver
}

func newSidecarWatch(c *apiclient.Client, dialer *raywatch.Dialer, logs corev1client.PodsGetter, clock clock.PassiveClock) raywatch.Task[View, Health] {
	return &sidecarWatch{
		clock: clock, heads: dialer, log: sidecarLog{client: c, pods: logs}, started: clock.Now(),
		demand: newDemandObserver(rayv1.AutoscalerSidecar),
	}
}

func (w *sidecarWatch) Close() {
	if w.gcs != nil {
		w.gcs.Close()
	}
}

func (w *sidecarWatch) Step(ctx context.Context, view View) (Health, time.Duration) {
	// A running head keeps the round that it was made with, whatever the manifest says later.
	w.patience = max(w.patience, 3*roundOf(view.Cluster)+5*time.Second)
	err := w.takePulse(ctx, view)
	switch now := w.clock.Now(); {
	case now.Sub(w.advanced) <= w.patience:
		w.judgeReporting(ctx, view, now)
	case now.Sub(w.started) <= w.patience:
		// It is too early to say.
	case now.Sub(w.answered) > w.patience:
		w.judgeUnreachable(ctx, view, now, err)
	default:
		w.judgeSilent(ctx, view, now)
	}
	if err == nil {
		// A Ray that does not list its demand by Pod has none to name.
		_ = w.demand.poll(ctx, w.gcs, view, w.clock.Now())
	}
	return w.withDemand(view), pulseEvery
}

// withDemand puts a fault of the sidecar first, since it is then the cause of any wait.
func (w *sidecarWatch) withDemand(view View) Health {
	waits, now := &w.demand.waits, w.clock.Now()
	switch {
	case w.health.Status == metav1.ConditionFalse || now.Sub(w.answered) > w.patience:
		return w.health
	case waits.verdict.Status == metav1.ConditionFalse:
		return waits.verdict
	case waits.undecided(view, now):
		return Health{}
	case w.health.Status == metav1.ConditionTrue:
		return cmp.Or(waits.verdict, w.health)
	}
	return w.health
}

func (w *sidecarWatch) takePulse(ctx context.Context, view View) (err error) {
	if w.gcs == nil {
		w.head = w.heads.Head(&view.Cluster.RayCluster, view.Head)
		w.gcs, err = w.head.GCS(view.GCS)
		if err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pulse, err := w.gcs.Pulse(ctx)
	if err != nil {
		return err
	}
	now := w.clock.Now()
	// The first report seen may be of any age.
	if !w.answered.IsZero() && pulse.Round != "" && pulse.Round != w.pulse.Round {
		if now.Sub(w.advanced) > w.patience {
			w.log.hurry()
		}
		w.advanced = now
	}
	// Old failures stay in the report, so only a new one counts.
	restarted := w.pulse.Process != "" && pulse.Process != w.pulse.Process
	if restarted || lastFailure(pulse).After(lastFailure(w.pulse)) {
		w.doubted, w.troubled = true, now
	}
	w.pulse, w.answered = pulse, now
	return nil
}

func lastFailure(pulse ray.Pulse) (last time.Time) {
	for _, failure := range pulse.Failures {
		if failure.Since.After(last) {
			last = failure.Since
		}
	}
	return last
}

// judgeReporting is for an autoscaler whose reports advance, and which therefore can read.
func (w *sidecarWatch) judgeReporting(ctx context.Context, view View, now time.Time) {
	if !w.doubted {
		w.health, w.log = sidecarWorks, sidecarLog{client: w.log.client, pods: w.log.pods}
		return
	}
	switch read, err := w.log.read(ctx, view.Head, now); {
	case !read:
	case err != nil:
		w.health = Health{metav1.ConditionUnknown, diagnose.SidecarLogUnread(view.Head, err)}
		// Without the log, a doubt ends when nothing has renewed it for a while.
		w.doubted = now.Sub(w.troubled) < lastLogPause
	case w.log.fault != nil && !w.log.cannotRead:
		w.health = failing(*w.log.fault)
	default:
		w.health, w.doubted = sidecarWorks, false
	}
}

// judgeSilent is for an autoscaler whose report stands still. It may work all the same: see ray.Pulse.
func (w *sidecarWatch) judgeSilent(ctx context.Context, view View, now time.Time) {
	starting := w.pulse.Round == "" && now.Sub(w.started) < sidecarStartup
	switch read, err := w.log.read(ctx, view.Head, now); {
	case !read:
	case err == nil && w.log.fault != nil:
		w.health, w.doubted = failing(*w.log.fault), !w.log.cannotRead
	case err == nil && w.log.advanced:
		w.health, w.doubted = sidecarWorks, false
	case starting:
	case err != nil:
		w.health = Health{metav1.ConditionUnknown, diagnose.SidecarLogUnread(view.Head, err)}
	case now.Sub(w.log.stillSince) > w.patience:
		w.health = failing(diagnose.SidecarSilent(view.Head))
	}
}

func (w *sidecarWatch) judgeUnreachable(ctx context.Context, view View, now time.Time, cause error) {
	// Without the log there is no fault to name, which the verdict below allows for.
	_, _ = w.log.read(ctx, view.Head, now)
	if w.log.fault != nil {
		w.health, w.doubted = failing(*w.log.fault), !w.log.cannotRead
		return
	}
	if container := diagnose.RayContainer(view.Head); w.answered.IsZero() && now.Sub(w.started) < sidecarStartup && container != nil && !container.Ready {
		return
	}
	f := diagnose.Finding{
		Reason:  rayv1.ReasonGCSUnreachable,
		Message: fmt.Sprintf("the operator gets no answer from the GCS at %s, so it cannot tell whether the autoscaler works", view.GCS),
		Fix:     "Scaling does not depend on this. Unless the Pod template sets up TLS by itself, let the operator reach that address" + proxyNote(w.heads) + ".",
	}
	if denial := w.head.Explain(cause); denial != nil {
		f.Reason, f.Message = denial.Reason, "the operator cannot tell whether the autoscaler works, though scaling does not depend on that: "+denial.Message
		f.Fix = denial.Fix
	}
	w.health = Health{metav1.ConditionUnknown, f}
}

// roundOf returns the pause between the autoscaler's rounds, but no less than the default: a round
// itself takes time.
func roundOf(cluster *apiclient.RayCluster) time.Duration {
	round := defaultRound
	if options := cluster.Spec.AutoscalerOptions; options != nil {
		for _, variable := range options.Env {
			if seconds, err := strconv.ParseFloat(strings.TrimSpace(variable.Value), 64); variable.Name == roundVariable && err == nil && seconds > 0 {
				round = max(defaultRound, time.Duration(min(seconds, 86400))*time.Second)
			}
		}
	}
	return round
}

package autoscaler

import (
	"cmp"
	"context"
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
	sidecarInterval = 3 * time.Second
	// sidecarStartup is how long a sidecar that logs no failure may take to report. It may have an image to pull.
	sidecarStartup = 3 * time.Minute
	// defaultRound is the pause between the rounds of Ray's autoscaler, unless roundVariable sets another.
	defaultRound  = 5 * time.Second
	roundVariable = "AUTOSCALER_UPDATE_INTERVAL_S"
)

var sidecarWorks = Health{metav1.ConditionTrue, diagnose.Finding{
	Reason: rayv1.ReasonAutoscaling, Message: "Ray's autoscaler runs in the head Pod",
}}

// sidecarWatch judges Ray's autoscaler by its reports to the GCS, and by its log when those are not
// conclusive. It looks only for changes in them, so the head's clock does not matter.
type sidecarWatch struct {
	connection
	clock clock.PassiveClock
	log   sidecarLog

	started time.Time
	// silenceLimit is how long a working autoscaler may show no sign of life.
	silenceLimit time.Duration
	pulse        ray.Pulse
	// lastReply is when the GCS last answered, and lastProgress when the report last changed. Both start as zero.
	lastReply, lastProgress time.Time
	// lastFailure is when the report last showed a restart or a failed launch.
	lastFailure time.Time
	// checkLog is set while reports come, but only the log can show whether the autoscaler is able to act.
	checkLog bool
	health   Health
	demand   demandObserver
}

func newSidecarWatch(c *apiclient.Client, dialer *raywatch.Dialer, logs corev1client.PodsGetter, clock clock.PassiveClock) *sidecarWatch {
	return &sidecarWatch{
		connection: connection{dialer: dialer},
		clock:      clock,
		log:        sidecarLog{client: c, pods: logs},
		started:    clock.Now(),
		demand:     newDemandObserver(rayv1.AutoscalerSidecar),
	}
}

func (w *sidecarWatch) Step(ctx context.Context, view View) (Health, time.Duration) {
	// The limit never shrinks, since a running head keeps its interval whatever the manifest says later.
	w.silenceLimit = max(w.silenceLimit, 3*sidecarRound(view.Cluster)+5*time.Second)
	err := w.readPulse(ctx, view)
	switch now := w.clock.Now(); {
	case now.Sub(w.lastProgress) <= w.silenceLimit:
		w.judgeReporting(ctx, view, now)
	case now.Sub(w.started) <= w.silenceLimit:
		// It is too early to say.
	case now.Sub(w.lastReply) > w.silenceLimit:
		w.judgeUnreachable(ctx, view, now, err)
	default:
		w.judgeSilent(ctx, view, now)
	}
	if err == nil {
		// An error is ignored, since a Ray that does not list its nodes by Pod still scales. Its waiting work
		// goes unnamed.
		_ = w.demand.poll(ctx, &w.connection, view, w.clock.Now())
	}
	return w.withDemand(view), sidecarInterval
}

// withDemand combines the sidecar's health with the verdict on waiting work. A fault of the sidecar comes
// first, since it is then the cause of any wait.
func (w *sidecarWatch) withDemand(view View) Health {
	waits, now := &w.demand.waits, w.clock.Now()
	switch {
	case w.health.Status == metav1.ConditionFalse || now.Sub(w.lastReply) > w.silenceLimit:
		return w.health
	case waits.verdict.Status == metav1.ConditionFalse:
		return waits.verdict
	case waits.keepsStoredCondition(view, now):
		return Health{}
	case w.health.Status == metav1.ConditionTrue:
		return cmp.Or(waits.verdict, w.health)
	}
	return w.health
}

func (w *sidecarWatch) readPulse(ctx context.Context, view View) error {
	if err := w.connect(view); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pulse, err := w.gcs.Pulse(ctx)
	if err != nil {
		return err
	}
	now := w.clock.Now()
	// The first report seen may be of any age, so it does not count as progress.
	if !w.lastReply.IsZero() && pulse.Round != "" && pulse.Round != w.pulse.Round {
		if now.Sub(w.lastProgress) > w.silenceLimit {
			w.log.resetBackOff()
		}
		w.lastProgress = now
	}
	// Old failures stay in the report, so only a new one counts.
	restarted := w.pulse.Process != "" && pulse.Process != w.pulse.Process
	if restarted || latestFailure(pulse).After(latestFailure(w.pulse)) {
		w.checkLog, w.lastFailure = true, now
	}
	w.pulse, w.lastReply = pulse, now
	return nil
}

func latestFailure(pulse ray.Pulse) (last time.Time) {
	for _, failure := range pulse.Failures {
		if failure.Since.After(last) {
			last = failure.Since
		}
	}
	return last
}

// judgeReporting judges an autoscaler whose reports advance. It can read the cluster, but may be unable to write.
func (w *sidecarWatch) judgeReporting(ctx context.Context, view View, now time.Time) {
	if !w.checkLog {
		w.health, w.log = sidecarWorks, sidecarLog{client: w.log.client, pods: w.log.pods}
		return
	}
	switch read, err := w.log.read(ctx, view.Head, now); {
	case !read:
	case err != nil:
		w.health = Health{metav1.ConditionUnknown, diagnose.SidecarLogUnread(view.Head, err)}
		// With no log to read, the check is dropped once the report has shown no new failure for a while.
		w.checkLog = now.Sub(w.lastFailure) < lastLogPause
	case w.log.fault != nil && !w.log.cannotRead:
		w.health = Failing(*w.log.fault)
	default:
		w.health, w.checkLog = sidecarWorks, false
	}
}

// judgeSilent judges an autoscaler whose report stands still. It may work all the same, as ray.Pulse explains.
func (w *sidecarWatch) judgeSilent(ctx context.Context, view View, now time.Time) {
	starting := w.pulse.Round == "" && now.Sub(w.started) < sidecarStartup
	switch read, err := w.log.read(ctx, view.Head, now); {
	case !read:
	case err == nil && w.log.fault != nil:
		w.health, w.checkLog = Failing(*w.log.fault), !w.log.cannotRead
	case err == nil && w.log.advanced:
		w.health, w.checkLog = sidecarWorks, false
	case starting:
	case err != nil:
		w.health = Health{metav1.ConditionUnknown, diagnose.SidecarLogUnread(view.Head, err)}
	case now.Sub(w.log.progressAt) > w.silenceLimit:
		w.health = Failing(diagnose.SidecarSilent(view.Head))
	}
}

// judgeUnreachable judges an autoscaler whose GCS does not answer. Only its log can show a fault.
func (w *sidecarWatch) judgeUnreachable(ctx context.Context, view View, now time.Time, cause error) {
	// If the log cannot be read it shows no fault, and the health becomes Unknown below.
	_, _ = w.log.read(ctx, view.Head, now)
	if w.log.fault != nil {
		w.health, w.checkLog = Failing(*w.log.fault), !w.log.cannotRead
		return
	}
	container := diagnose.RayContainer(view.Head)
	starting := w.lastReply.IsZero() && now.Sub(w.started) < sidecarStartup
	if starting && container != nil && !container.Ready {
		return
	}
	f := diagnose.Finding{
		Reason:  rayv1.ReasonGCSUnreachable,
		Message: "the operator gets no answer from the GCS at " + view.GCS + ", so it cannot tell whether the autoscaler works",
		Fix: "Scaling does not depend on this. Unless the Pod template sets up TLS by itself, " +
			"let the operator reach that address" + w.proxyNote() + ".",
	}
	if denial := w.head.Explain(cause); denial != nil {
		f = denial.About("the operator cannot tell whether the autoscaler works, though scaling does not depend on that")
	}
	w.health = Health{metav1.ConditionUnknown, f}
}

// sidecarRound returns the pause between the autoscaler's rounds, but no less than the default: a round
// itself takes time.
func sidecarRound(cluster *apiclient.RayCluster) time.Duration {
	round := defaultRound
	for _, variable := range cmp.Or(cluster.Spec.AutoscalerOptions, &rayv1.AutoscalerOptions{}).Env {
		seconds, err := strconv.ParseFloat(strings.TrimSpace(variable.Value), 64)
		if variable.Name == roundVariable && err == nil && seconds > 0 {
			round = max(defaultRound, time.Duration(min(seconds, 86400))*time.Second)
		}
	}
	return round
}

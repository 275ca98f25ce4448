package collect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// This file decides what a session's record says of how things ended. It is pure.

// maxLosses bounds the record of a Pod that runs out of memory again and again.
const maxLosses = 10

// noteFaults adds what one state of a Pod shows. A deletion hides the earlier fault, so that stays.
func noteFaults(into *record.Pod, pod *corev1.Pod, now time.Time, secrets *redact.Scrubber) {
	into.Node = pod.Spec.NodeName
	fault := func(f diagnose.Finding, at time.Time) record.Fault {
		return record.Fault{Time: at.UTC(), Reason: f.Reason, Message: secrets.Text(f.Message), Fix: f.Fix}
	}
	if loss := diagnose.LossOf(pod); loss != nil && len(into.Losses) < maxLosses {
		// The time of an eviction moves as the Pod's status is completed, while each kill has its own.
		same := func(f record.Fault) bool {
			return f.Reason == loss.Reason && (f.Reason != rayv1.ReasonOutOfMemory || f.Time.Equal(loss.At))
		}
		if !slices.ContainsFunc(into.Losses, same) {
			into.Losses = append(into.Losses, fault(loss.Finding, cmp.Or(loss.At, now)))
		}
	}
	// After its last copy a worker is drained, and Ray ends there on purpose.
	leaving := len(into.Runs) > 0 && into.Runs[len(into.Runs)-1].Whole
	switch cause := diagnose.Pod(pod); {
	case diagnose.PodReady(pod):
		into.Fault = nil
	case pod.DeletionTimestamp != nil, leaving, !cause.Fault(), diagnose.Succeeded(pod):
	case into.Fault != nil && into.Fault.Reason == cause.Reason:
		into.Fault = new(fault(cause, into.Fault.Time))
	default:
		into.Fault = new(fault(cause, now))
	}
}

// headOf returns the Pod and the run with which the session began, or nil if Ray was never ready.
func headOf(r *record.Record) (*record.Pod, *record.Run) {
	for _, pod := range r.Pods {
		for _, run := range pod.Runs {
			if run.Key == r.Head {
				return pod, run
			}
		}
	}
	return nil, nil
}

func headWasWhole(r *record.Record) bool {
	_, run := headOf(r)
	return run == nil || run.Whole
}

// noteHeadLoss is for a session whose head has stopped, or is stopping. It gives a reason if nobody meant that to happen.
// The reason stays although the cluster is deleted next, as a failed job's is.
func noteHeadLoss(r *record.Record, clusterEnds bool) {
	pod, run := headOf(r)
	if pod == nil {
		return
	}
	var loss *record.Fault
	if n := len(pod.Losses); n > 0 && !pod.Losses[n-1].Time.Before(run.Start) {
		loss = &pod.Losses[n-1]
	}
	switch {
	case loss != nil:
		r.Reason, r.Message = loss.Reason, loss.Message
	case r.Reason != "" || clusterEnds || run.Whole:
	case pod.Fault != nil:
		r.Reason, r.Message = rayv1.ReasonHeadLost, pod.Fault.Message
	default:
		r.Reason, r.Message = rayv1.ReasonHeadLost, fmt.Sprintf("Pod %s: the head was deleted or killed while the cluster ran", pod.Name)
	}
}

// conclude ends a session's record, for a reason that counts unless its head had been lost.
func conclude(r *record.Record, cluster *rayv1.RayCluster, why string, now time.Time) {
	r.End, r.Result = now, record.Failed
	// The next session's head is no part of this one.
	r.Pods = slices.DeleteFunc(r.Pods, func(pod *record.Pod) bool {
		return r.Head != "" && pod.Head && len(pod.Runs) == 0 && pod.Fault == nil
	})
	faulty := slices.IndexFunc(r.Pods, func(pod *record.Pod) bool { return pod.Head && pod.Fault != nil })
	ready := meta.FindStatusCondition(cluster.Status.Conditions, rayv1.ConditionReady)
	switch {
	case r.Reason != "":
	case r.Head != "" || why == rayv1.ReasonHistoryOff:
		r.Result, r.Reason = record.Ended, why
	case faulty >= 0:
		r.Reason, r.Message = rayv1.ReasonNeverReady, r.Pods[faulty].Fault.Message
	case ready != nil && ready.Status != "True" && (diagnose.Finding{Reason: ready.Reason}).Fault():
		r.Reason, r.Message = rayv1.ReasonNeverReady, redact.Of(cluster).Text(ready.Message)
	default:
		r.Result, r.Reason = record.Ended, rayv1.ReasonNeverReady
	}
}

// shortfalls says all that a session's record lacks.
func shortfalls(r *record.Record, folders []record.Logs) (all []string) {
	for _, subject := range slices.Sorted(maps.Keys(r.Lacking)) {
		all = append(all, r.Lacking[subject])
	}
	return slices.Concat(all, podShortfalls(r), logShortfalls(folders))
}

func podShortfalls(r *record.Record) (all []string) {
	var never, cut, failing []string
	var obstacle string
	for _, pod := range r.Pods {
		for i, run := range pod.Runs {
			switch over := !r.Open() || !pod.End.IsZero() || i < len(pod.Runs)-1; {
			case run.Whole:
			case over && !run.Copied.IsZero():
				cut = append(cut, fmt.Sprintf("%s (%s)", pod.Name, diagnose.Time(run.Copied)))
			case over:
				never, obstacle = append(never, pod.Name), cmp.Or(obstacle, run.Obstacle)
			case run.Obstacle != "":
				failing, obstacle = append(failing, pod.Name), cmp.Or(obstacle, run.Obstacle)
			}
		}
	}
	if len(cut) > 0 {
		all = append(all, "These Pods had no last copy, so their logs may lack what came after the time given: "+diagnose.Some(cut)+".")
	}
	if len(never) > 0 {
		all = append(all, "The logs of these Pods were never copied in full: "+diagnose.Some(never)+".")
	}
	if len(failing) > 0 {
		all = append(all, "The logs of these Pods cannot be copied at present: "+diagnose.Some(failing)+".")
	}
	if obstacle != "" {
		all[len(all)-1] += " The cause: " + strings.TrimSuffix(obstacle, ".") + "."
	}
	return all
}

func logShortfalls(folders []record.Logs) (all []string) {
	var cut, dropped, broken int
	var gaps, drops int64
	for _, logs := range folders {
		for _, l := range logs {
			cut, gaps = cut+int(min(l.Gap(), 1)), gaps+l.Gap()
			dropped, drops = dropped+int(min(l.Dropped, 1)), drops+l.Dropped
			broken += min(l.Breaks, 1)
		}
	}
	mebibytes := func(size int64) float64 { return float64(size) / (1 << 20) }
	if cut > 0 {
		all = append(all, fmt.Sprintf("To keep the session within its cap, %.1f MiB are left out of the middle of %s.",
			mebibytes(gaps), diagnose.Count(cut, "log")))
	}
	if dropped > 0 {
		all = append(all, fmt.Sprintf("%.1f MiB of %s that had long been quiet were dropped, for their age or for the session's cap.",
			mebibytes(drops), diagnose.Count(dropped, "log")))
	}
	if broken > 0 {
		all = append(all, fmt.Sprintf("Rotation or rewriting took a part of %s before it was copied.", diagnose.Count(broken, "log")))
	}
	return all
}

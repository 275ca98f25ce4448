// Package idle takes the Pods of a cluster that has had no work for its idle timeout, and wakes it for a RayJob.
//
// It never writes spec.suspend, which GitOps tools and Kueue own. The annotation rayv1.AnnotationSuspended has the same effect.
package idle

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const (
	// The warning comes a quarter of the timeout ahead, and at most longestNotice.
	longestNotice = 5 * time.Minute
	// Ray is asked ten times in a timeout, within these bounds. It keeps the end of each job, so none is missed.
	shortestInterval, longestInterval = time.Second, 15 * time.Second
)

// warning is the event that announced a suspension. Losing it only brings another, with a new notice.
type warning struct {
	// idleSince and timeout are what it was given for, and actAt is the time that it named.
	idleSince time.Time
	timeout   time.Duration
	actAt     time.Time
}

type observed struct {
	feature.Cluster
	activity.Seen
	warned warning
}

type plan struct {
	// condition is nil if the cluster is to have none.
	condition *metav1.Condition
	// warn is a warning to give now.
	warn *warning
	// act means that the idle action is taken now.
	act bool
	due time.Time
}

// question asks afresh once the time has come, so that the action never rests on an older answer.
func question(c feature.Cluster, warned warning) activity.Question {
	timeout := rayspec.IdleTimeout(c.RayCluster)
	if timeout == 0 {
		return activity.Question{}
	}
	q := activity.Question{AllWork: true, Interval: min(max(timeout/10, shortestInterval), longestInterval)}
	if !warned.actAt.IsZero() && !c.Now.Before(warned.actAt) {
		q.Round = warned.actAt.String()
	}
	return q
}

// makePlan is pure.
func makePlan(seen observed) (p plan) {
	timeout := rayspec.IdleTimeout(seen.RayCluster)
	if timeout == 0 {
		return p
	}
	p.condition = judge(seen)
	if p.condition.Status != metav1.ConditionTrue || seen.Suspends() || seen.Work == nil {
		return p
	}
	since := p.condition.LastTransitionTime.Time
	notice := min(timeout/4, longestNotice)
	switch warnAt := since.Add(timeout - notice); {
	case seen.Now.Before(warnAt):
		p.due = warnAt
	case !seen.warned.idleSince.Equal(since) || seen.warned.timeout != timeout:
		p.warn = &warning{idleSince: since, timeout: timeout, actAt: seen.Now.Add(notice)}
		p.due = p.warn.actAt
	case seen.Now.Before(seen.warned.actAt):
		p.due = seen.warned.actAt
	default:
		p.act = true
	}
	return p
}

// judge returns the condition Idle. While that is True its date is the last activity, which so outlives the operator.
func judge(seen observed) *metav1.Condition {
	stored := meta.FindStatusCondition(seen.Status.Conditions, rayv1.ConditionIdle)
	condition := func(status metav1.ConditionStatus, reason, message string) *metav1.Condition {
		c := &metav1.Condition{Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(seen.Now).Rfc3339Copy()}
		if stored != nil && stored.Status == status {
			c.LastTransitionTime = stored.LastTransitionTime
		}
		return c
	}
	switch head := activity.RunningHead(seen.Pods); {
	case seen.Suspends():
		return condition(metav1.ConditionTrue, rayv1.ReasonNoActivity, "the cluster is suspended")
	case len(seen.RayJobs) > 0 || (seen.Work != nil && len(seen.Work.Running) > 0):
		return condition(metav1.ConditionFalse, rayv1.ReasonActive, "the cluster has a job, a driver or a Ray client")
	case head == nil:
		return condition(metav1.ConditionUnknown, rayv1.ReasonActivityUnknown, "Ray does not run in the head")
	case seen.WorkFault != nil:
		fault := seen.WorkFault.About("the cluster does not count as idle")
		return condition(metav1.ConditionUnknown, fault.Reason, fault.String())
	case seen.Work == nil && stored != nil:
		return stored
	case seen.Work == nil:
		return condition(metav1.ConditionUnknown, rayv1.ReasonActivityUnknown, "asking Ray what runs")
	case seen.Work.Other != "":
		return condition(metav1.ConditionFalse, rayv1.ReasonActive, "the cluster has "+seen.Work.Other)
	default:
		idle := condition(metav1.ConditionTrue, rayv1.ReasonNoActivity, "")
		// A job may have come and gone between two looks, and the head may be newer than the stored date.
		for _, active := range []time.Time{seen.Work.LastEnd, diagnose.RayContainer(head).State.Running.StartedAt.Time} {
			if active.After(idle.LastTransitionTime.Time) {
				idle.LastTransitionTime = metav1.NewTime(active).Rfc3339Copy()
			}
		}
		deadline := idle.LastTransitionTime.Add(rayspec.IdleTimeout(seen.RayCluster))
		idle.Message = fmt.Sprintf("unless work comes, the cluster is %s at %s", fate(seen.RayCluster), diagnose.Time(deadline))
		return idle
	}
}

func deletes(c *rayv1.RayCluster) bool {
	return c.Annotations[rayv1.AnnotationIdleAction] == rayv1.IdleDelete
}

func fate(c *rayv1.RayCluster) string {
	if deletes(c) {
		return "deleted"
	}
	return "suspended"
}

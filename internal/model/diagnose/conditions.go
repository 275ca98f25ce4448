package diagnose

import (
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// MaxMessage keeps a status readable. The API's own limit is 32 KiB.
const MaxMessage = 4096

// Conditions edits the conditions of one object at one moment.
type Conditions struct {
	List       *[]metav1.Condition
	Generation int64
	Now        time.Time
}

// ConditionsOf returns an editor for a list of conditions that describe this generation of the object.
func ConditionsOf(object metav1.Object, list *[]metav1.Condition, now time.Time) Conditions {
	return Conditions{List: list, Generation: object.GetGeneration(), Now: now}
}

// Set writes a condition. Its transition time moves only when its status changes.
func (c Conditions) Set(kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	c.SetStatus(kind, status, reason, message)
}

// SetStatus is Set for a condition that can be Unknown.
func (c Conditions) SetStatus(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: Clip(message, MaxMessage),
		ObservedGeneration: c.Generation, LastTransitionTime: metav1.NewTime(c.Now).Rfc3339Copy(),
	})
}

// Show writes a condition that exists only while there is a finding.
func (c Conditions) Show(kind string, holds bool, f *Finding) {
	if f != nil {
		c.Set(kind, holds, f.Reason, f.String())
	} else if meta.FindStatusCondition(*c.List, kind) != nil { // Removing copies the list, even for nothing.
		meta.RemoveStatusCondition(c.List, kind)
	}
}

// IsTrue reports whether the condition is present and True.
func (c Conditions) IsTrue(kind string) bool { return meta.IsStatusConditionTrue(*c.List, kind) }

// Ready marks the object as ready.
func (c Conditions) Ready(reason, message string) {
	c.Set(rayv1.ConditionReady, true, reason, message)
	c.Show(rayv1.ConditionReconciling, true, nil)
	c.Show(rayv1.ConditionStalled, true, nil)
}

// NotReady gives the cause in Ready, and tells kstatus whether waiting can help.
func (c Conditions) NotReady(cause Finding) {
	var reconciling, stalled *Finding
	if cause.Final() {
		stalled = &cause
	} else if cause.Reason != rayv1.ReasonSuspended {
		reconciling = &cause
	}
	c.Show(rayv1.ConditionReady, false, &cause)
	c.Show(rayv1.ConditionReconciling, true, reconciling)
	c.Show(rayv1.ConditionStalled, true, stalled)
}

// FirstTrue returns the first of these conditions that is True, or nil.
func FirstTrue(conditions []metav1.Condition, kinds ...string) *metav1.Condition {
	for _, kind := range kinds {
		if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
			return c
		}
	}
	return nil
}

// ReadyReason returns the reason of the Ready condition, or "" if there is none.
func ReadyReason(conditions []metav1.Condition) string {
	if ready := meta.FindStatusCondition(conditions, rayv1.ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}

var reasonPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// ValidReason reports whether a word from elsewhere can serve as the reason of a condition.
func ValidReason(reason string) bool { return len(reason) <= 128 && reasonPattern.MatchString(reason) }

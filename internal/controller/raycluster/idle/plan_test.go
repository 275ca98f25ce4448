package idle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func TestPlan(t *testing.T) {
	// The head started an hour ago, and the warning comes five minutes ahead.
	const timeout = 30 * time.Minute
	ago := func(d time.Duration) time.Time { return clustertest.Now.Add(-d) }
	type edit = func(*observed)
	stored := func(status metav1.ConditionStatus, since time.Duration) edit {
		return func(seen *observed) {
			began := metav1.NewTime(ago(since))
			seen.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionIdle, Status: status, LastTransitionTime: began}}
		}
	}
	overdue := func(seen *observed) {
		stored(metav1.ConditionTrue, timeout)(seen)
		seen.warned = warning{idleSince: ago(timeout), timeout: timeout, actAt: clustertest.Now}
	}
	asleep := func(seen *observed) { seen.Annotations[rayv1.AnnotationSuspended] = rayv1.SuspendedIdle }
	rayJob := func(seen *observed) { seen.RayJobs = []activity.RayJob{{Name: "train"}} }
	unanswered := func(seen *observed) { seen.Work = nil }
	driver := func(seen *observed) { seen.Work.Running = []string{"driver 01"} }
	justEnded := func(seen *observed) { seen.Work.LastEnd = ago(time.Minute) }
	silent := func(seen *observed) { seen.WorkFault = &diagnose.Finding{} }
	serves := func(seen *observed) { seen.Labels = map[string]string{rayv1.LabelOriginKind: "RayService"} }
	for name, tc := range map[string]struct {
		edits []edit
		want  string
	}{
		"the time runs from the first look": {nil, "True since 0s, wait 25m0s"},
		"and from the end of the work":      {[]edit{stored(metav1.ConditionFalse, timeout)}, "True since 0s, wait 25m0s"},
		"and from the end of a silence":     {[]edit{stored(metav1.ConditionUnknown, timeout)}, "True since 0s, wait 25m0s"},
		"it outlives the operator":          {[]edit{stored(metav1.ConditionTrue, 10*time.Minute)}, "True since 10m0s, wait 15m0s"},
		"it is no older than the head":      {[]edit{stored(metav1.ConditionTrue, 9*time.Hour)}, "True since 1h0m0s, warn, wait 5m0s"},
		"the warning":                       {[]edit{stored(metav1.ConditionTrue, 25*time.Minute)}, "True since 25m0s, warn, wait 5m0s"},
		"a late warning still gives notice": {[]edit{stored(metav1.ConditionTrue, timeout)}, "True since 30m0s, warn, wait 5m0s"},
		"the time has come":                 {[]edit{overdue}, "True since 30m0s, act"},
		"Ray has yet to confirm":            {[]edit{overdue, unanswered}, "True since 30m0s"},
		"a RayJob":                          {[]edit{overdue, rayJob}, "False since 0s"},
		"a driver":                          {[]edit{overdue, driver}, "False since 0s"},
		"an actor":                          {[]edit{overdue, func(s *observed) { s.Work.Other = "an actor" }}, "False since 0s"},
		"a job between two looks":           {[]edit{overdue, justEnded}, "True since 1m0s, wait 24m0s"},
		"a silent head":                     {[]edit{overdue, unanswered, silent}, "Unknown since 0s"},
		"no head":                           {[]edit{overdue, func(s *observed) { s.Pods = nil }}, "Unknown since 0s"},
		"a service's cluster":               {[]edit{overdue, serves}, ""},
		"asleep":                            {[]edit{overdue, asleep}, "True since 30m0s"},
	} {
		overlay := clustertest.Annotation(rayv1.AnnotationIdleTimeout, timeout.String())
		seen := observed{Cluster: clustertest.Cluster(overlay, clustertest.Head(clustertest.RayRuns))}
		seen.Work = &activity.Work{}
		for _, edit := range tc.edits {
			edit(&seen)
		}
		if got := describe(makePlan(seen)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func describe(p plan) string {
	var steps []string
	if p.condition != nil {
		steps = append(steps, fmt.Sprint(p.condition.Status, " since ", clustertest.Now.Sub(p.condition.LastTransitionTime.Time)))
	}
	for step, planned := range map[string]bool{"warn": p.warn != nil, "act": p.act} {
		if planned {
			steps = append(steps, step)
		}
	}
	if !p.due.IsZero() {
		steps = append(steps, fmt.Sprint("wait ", p.due.Sub(clustertest.Now)))
	}
	return strings.Join(steps, ", ")
}

func TestActionRestsOnANewAnswer(t *testing.T) {
	c := clustertest.Cluster(clustertest.Annotation(rayv1.AnnotationIdleTimeout, "1h"))
	if question(c, warning{actAt: c.Now.Add(time.Second)}) == question(c, warning{actAt: c.Now}) {
		t.Error("the question stays the same when the time comes, and so would the answer")
	}
}

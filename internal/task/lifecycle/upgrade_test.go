package lifecycle

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
)

type change func(*rayv1.RayService)

// serviceWith is served by the cluster "old", after the changes.
func serviceWith(changes ...change) *rayv1.RayService {
	service := &rayv1.RayService{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
	service.Status.ActiveServiceStatus.RayClusterName = "old"
	for _, do := range append([]change{shows(rayv1.ConditionReady, metav1.ConditionTrue, rayv1.ReasonServing)}, changes...) {
		do(service)
	}
	return service
}

func shows(kind string, status metav1.ConditionStatus, reason string) change {
	return func(s *rayv1.RayService) {
		condition := metav1.Condition{Type: kind, Status: status, Reason: reason, Message: "about " + reason}
		s.Status.Conditions = append(s.Status.Conditions, condition)
	}
}

func pendingAt(share int32) change {
	return func(s *rayv1.RayService) {
		s.Status.PendingServiceStatus = rayv1.ServeClusterStatus{RayClusterName: "new", TrafficRoutedPercent: &share}
	}
}

func recorded(record canary.Record) change {
	return func(s *rayv1.RayService) { s.Annotations[rayv1.AnnotationRollout] = record.String() }
}

func switched(s *rayv1.RayService) { s.Status.ActiveServiceStatus.RayClusterName = "new" }
func holds(s *rayv1.RayService)    { s.Annotations[rayv1.AnnotationHoldAt] = "25" }

var (
	pausedRecord   = canary.Record{Cluster: "new", Paused: true}
	resumedRecord  = canary.Record{Cluster: "new"}
	promotedRecord = canary.Record{Cluster: "new", Promoted: true}
	abortedRecord  = canary.Record{Cluster: "new", Abort: &canary.Abort{}}
)

func TestSteering(t *testing.T) {
	unjudged := shows(rayv1.ConditionErrorRateAcceptable, metav1.ConditionUnknown, rayv1.ReasonTooFewRequests)
	waivedRecord := canary.Record{Cluster: "new", Promoted: true, Waived: true}
	for name, c := range map[string]struct {
		steer    Steer
		service  *rayv1.RayService
		previous string
		// want is the record or, if refusal is set, does not matter.
		want    canary.Record
		refusal string
	}{
		"pause":                      {Pause, serviceWith(pendingAt(10)), "", pausedRecord, ""},
		"pause nothing":              {Pause, serviceWith(), "", canary.Record{}, "hold-at"},
		"pause after the switch":     {Pause, serviceWith(switched), "old", canary.Record{}, "rollout abort"},
		"pause a revert":             {Pause, serviceWith(pendingAt(0)), "new", canary.Record{}, "going back"},
		"promote a hold":             {Promote, serviceWith(holds, pendingAt(25)), "", promotedRecord, ""},
		"promote a pause":            {Promote, serviceWith(pendingAt(10), recorded(pausedRecord)), "", promotedRecord, ""},
		"a pause before the hold":    {Promote, serviceWith(holds, pendingAt(10), recorded(pausedRecord)), "", resumedRecord, ""},
		"promote with no verdict":    {Promote, serviceWith(pendingAt(10), unjudged), "", waivedRecord, ""},
		"that after the switch":      {Promote, serviceWith(switched, unjudged), "old", waivedRecord, ""},
		"promote what waits no more": {Promote, serviceWith(switched), "old", canary.Record{}, ""},
		"promote an abort":           {Promote, serviceWith(recorded(abortedRecord)), "", canary.Record{}, "rollout retry"},
		"abort":                      {Abort, serviceWith(pendingAt(10), recorded(pausedRecord)), "", abortedRecord, ""},
		"abort after the switch":     {Abort, serviceWith(switched), "old", abortedRecord, ""},
		"abort again":                {Abort, serviceWith(recorded(abortedRecord)), "", abortedRecord, ""},
		"abort too late":             {Abort, serviceWith(switched), "", canary.Record{}, "revert the edit"},
		"retry":                      {Retry, serviceWith(recorded(abortedRecord)), "", canary.Record{}, ""},
		"retry a pause":              {Retry, serviceWith(pendingAt(10), recorded(pausedRecord)), "", canary.Record{}, "no upgrade"},
	} {
		got, _, err := c.steer(c.service, c.previous)
		if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got the error %v, want one with %q", name, err, c.refusal)
		}
		if c.refusal == "" && (err != nil || got.String() != c.want.String()) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestWhenAWaitForAnUpgradeEnds(t *testing.T) {
	busy := func(reason string) change { return shows(rayv1.ConditionReconciling, metav1.ConditionTrue, reason) }
	held, rolledBack := busy(rayv1.ReasonUpgradeHeld), shows(rayv1.ConditionStalled, metav1.ConditionTrue, rayv1.ReasonErrorRateExceeded)
	within := shows(rayv1.ConditionErrorRateAcceptable, metav1.ConditionTrue, rayv1.ReasonWithinLimit)
	for name, c := range map[string]struct {
		goal    Goal
		service *rayv1.RayService
		want    string
	}{
		"served":                 {Served, serviceWith(), "done: is up to date"},
		"an unseen edit":         {Served, serviceWith(func(s *rayv1.RayService) { s.Generation++ }), "waits: the operator has yet"},
		"under trial":            {Served, serviceWith(busy(rayv1.ReasonWatchingErrors), within), "about WithinLimit"},
		"held":                   {Served, serviceWith(held), "waits: UpgradeHeld"},
		"held, as asked":         {ServedOrHeld, serviceWith(held), "done: waits"},
		"an unseen promotion":    {ServedOrHeld, serviceWith(held, recorded(promotedRecord)), "waits: UpgradeHeld"},
		"rolled back":            {Served, serviceWith(rolledBack, recorded(abortedRecord)), "fails: about ErrorRateExceeded"},
		"an unseen retry":        {Served, serviceWith(rolledBack), "waits: the operator has yet"},
		"an unseen abort":        {Served, serviceWith(recorded(abortedRecord)), "waits: the operator has yet"},
		"rolled back, as asked":  {RolledBack, serviceWith(rolledBack, recorded(abortedRecord)), "done: has all its traffic back on old"},
		"an abort that was void": {RolledBack, serviceWith(), "fails: the abort no longer holds"},
	} {
		done, text, err := upgraded(c.service, c.goal)
		got := "waits: " + text
		if done {
			got = "done: " + text
		} else if err != nil {
			got = "fails: " + err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

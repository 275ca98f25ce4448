package wait

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestUntil(t *testing.T) {
	type answer struct {
		reason string
		err    error
	}
	for name, test := range map[string]struct {
		answers []answer // The last repeats, and an empty one is success.
		shown   []string
		err     string
	}{
		"each reason once": {[]answer{{"a", nil}, {"a", nil}, {"b", nil}, {}}, []string{"a", "b"}, ""},
		"an outage":        {[]answer{{"", errors.New("away")}, {}}, []string{"cannot read the state: away"}, ""},
		"a final error":    {[]answer{{"a", nil}, {"", Final(errors.New("refused"))}}, []string{"a"}, "refused"},
		"out of time":      {[]answer{{"a", nil}}, []string{"a"}, "timed out after 1m0s: a"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var shown []string
			left := test.answers
			show := func(reason string) { shown = append(shown, reason) }
			err := Until(t.Context(), time.Minute, show, func(context.Context) (bool, string, error) {
				next := left[0]
				left = left[min(1, len(left)-1):]
				return next == answer{}, next.reason, next.err
			})
			if !slices.Equal(shown, test.shown) || (err == nil) != (test.err == "") || err != nil && err.Error() != test.err {
				t.Errorf("%s: showed %q and returned %v", name, shown, err)
			}
		})
	}
}

func TestProvisioned(t *testing.T) {
	with := func(kind string, status metav1.ConditionStatus, generation int64) rayv1.RayClusterStatus {
		return rayv1.RayClusterStatus{DesiredWorkerReplicas: 2, Conditions: []metav1.Condition{
			{Type: kind, Status: status, Reason: "Why", Message: "words", ObservedGeneration: generation},
		}}
	}
	for _, test := range []struct {
		status rayv1.RayClusterStatus
		want   string
	}{
		{rayv1.RayClusterStatus{}, "no operator has reported"},
		{rayv1.RayClusterStatus{State: rayv1.ClusterReady}, "done"},
		{with(rayv1.ConditionProvisioned, "True", 2), "done"},
		{with(rayv1.ConditionReady, "False", 2), "0 of 2 workers ready; Why: words"},
		{with(rayv1.ConditionReplicaFailure, "True", 0), "0 of 2 workers ready; Why: words"},
		{with(rayv1.ConditionStalled, "True", 2), "failed: Why: words"},
		{with(rayv1.ConditionStalled, "True", 1), "the operator has yet"},
	} {
		done, got, err := Provisioned(&rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: test.status})
		if done {
			got = "done"
		} else if err != nil {
			got = "failed: " + err.Error()
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %q, want %q", test.status.Conditions, got, test.want)
		}
	}
}

package rediscleanup

import (
	"errors"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
)

const redis = `spec: {gcsFaultToleranceOptions: {redisAddress: "redis:6379"}}`

func TestWhenTheKeysAreLeft(t *testing.T) {
	for name, tc := range map[string]struct {
		overlay, sharer string
		turnedOff       bool
		foreignHead     *corev1.Pod
		want            string
	}{
		"nothing in the way": {overlay: redis},
		"a fault elsewhere": {
			overlay: `spec: {gcsFaultToleranceOptions: {redisAddress: "r:1"}, workerGroupSpecs: [{minReplicas: -1}]}`,
		},
		"turned off":            {overlay: redis, turnedOff: true, want: "ENABLE_GCS_FT_REDIS_CLEANUP"},
		"orphaning deletion":    {overlay: redis + "\nmetadata: {finalizers: [orphan]}", want: "Pods outlive it"},
		"an orphaned head runs": {overlay: redis, foreignHead: clustertest.Head(), want: "Pods outlive it"},
		"an orphaned head ends": {overlay: redis, foreignHead: clustertest.Head(clustertest.Terminating)},
		"an invalid address": {
			overlay: `spec: {gcsFaultToleranceOptions: {redisAddress: "redis://:pw@r:1"}}`, want: "the spec is invalid",
		},
		"Redis has been removed": {overlay: "", want: "no longer says how to reach Redis"},
		"shared keys":            {overlay: redis, sharer: "twin", want: "RayCluster twin uses the same"},
		"no container": {
			overlay: `spec: {gcsFaultToleranceOptions: {redisAddress: "r:1"}, headGroupSpec: {template: {spec: {containers: []}}}}`,
			want:    "the head has no container",
		},
	} {
		seen := pods.Observed{Cluster: clustertest.Cluster(tc.overlay), ForeignHead: tc.foreignHead}
		seen.Options.NoRedisCleanup = tc.turnedOff
		if got := reasonToLeaveKeys(seen, nil, tc.sharer); (got == "") != (tc.want == "") || !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestOutcomeOfTheJob(t *testing.T) {
	const failed = `status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded, message: late}]}`
	unschedulable := clustertest.Head(
		`status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: 0/3 nodes}]}`)
	endedBesideAProxy := func(code string) *corev1.Pod {
		return clustertest.Head(`{spec: {restartPolicy: Never}, status: {containerStatuses: [{name: ray, state: {terminated: {exitCode: ` +
			code + `}}}]}}`)
	}
	for name, tc := range map[string]struct {
		job      string
		pod      *corev1.Pod
		err      error
		end, why string
	}{
		"no Pod yet":             {why: "PodsTerminating: has no Pod"},
		"the Pod cannot be read": {err: errors.New("broken"), why: "APIError: cannot read the Pod"},
		"Redis does not answer":  {pod: clustertest.Head(), why: "PodsTerminating: Job clean is running"},
		"the Pod is starting":    {pod: clustertest.Head(clustertest.Unready), why: "PodsTerminating: Job clean: "},
		"no node has room":       {pod: unschedulable, why: "Unschedulable: 0/3 nodes"},
		"the Pod succeeded":      {pod: clustertest.Head(`status: {phase: Succeeded}`), end: keysRemoved, why: ": "},
		"success beside a proxy": {pod: endedBesideAProxy("0"), end: keysRemoved, why: ": "},
		"failure beside a proxy": {pod: endedBesideAProxy("1"), end: keysLeft, why: ": Job clean failed"},
		"failed, with its Pod":   {job: failed, pod: clustertest.Head(clustertest.Failed), end: keysLeft, why: ": failed: Pod head"},
		"failed, the Pod gone":   {job: failed, end: keysLeft, why: ": DeadlineExceeded: late"},
	} {
		got := judgeJob(clustertest.Decode[batchv1.Job]("metadata: {name: clean}", tc.job), tc.pod, tc.err)
		clustertest.Expect(t, name, &got.why, tc.why)
		if got.end != tc.end {
			t.Errorf("%s: ends as %q, want %q", name, got.end, tc.end)
		}
	}
}

func TestEveryWaitEndsAtTheDeadline(t *testing.T) {
	deadline := clustertest.Now
	for name, tc := range map[string]struct {
		state     progress
		now       time.Time
		end, text string
	}{
		"in time":         {await("busy"), deadline.Add(-time.Second), "", "waits until 2026-01-01T12:00:00Z at the latest"},
		"late":            {await("busy"), deadline, keysTimedOut, "gave up after 5m0s: busy"},
		"late, but ended": {progress{end: keysRemoved}, deadline, keysRemoved, ""},
	} {
		if got := tc.state.withDeadline(deadline, 5*time.Minute, tc.now); got.end != tc.end || !strings.Contains(got.why.Message, tc.text) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestKeysAreNamedWithoutThePassword(t *testing.T) {
	c := clustertest.Cluster(`spec: {gcsFaultToleranceOptions: {redisAddress: "redis://:pw@redis:6379", externalStorageNamespace: fixed}}`)
	if got, want := describeKeys(c.RayCluster), "the keys RAYfixed@* in Redis at redis:6379"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

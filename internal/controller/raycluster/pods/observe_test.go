package pods

import (
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestWhichTerminatingPodsAreAbandoned(t *testing.T) {
	const (
		overdue  = clustertest.Overdue
		redis    = `spec: {gcsFaultToleranceOptions: {redisAddress: redis}}`
		embedded = `spec: {gcsFaultToleranceOptions: {backend: rocksdb}}`
	)
	container := func(fields string) string {
		return "spec: {headGroupSpec: {template: {spec: {containers: [{" + fields + "}]}}}}"
	}
	defaults := desired.PodDefaults{Env: []corev1.EnvVar{{Name: desired.EnvRedisAddress}}}
	unshown := worker("w", 0)
	unshown.DeletionTimestamp = &metav1.Time{}
	for name, tc := range map[string]struct {
		spec    string
		options desired.Options
		pod     *corev1.Pod
		want    bool
	}{
		"a worker past its grace period":  {spec: redis, pod: worker("w", 0, overdue), want: true},
		"a worker within it":              {pod: worker("w", 0, leaving)},
		"a worker that is being killed":   {pod: worker("w", 0, `metadata: {deletionTimestamp: "2026-01-01T11:59:59Z"}`)},
		"a delete that has yet to show":   {pod: unshown},
		"a head that stores nothing":      {pod: head(overdue), want: true},
		"a head with Redis":               {spec: redis, pod: head(overdue)},
		"a head with a volume":            {spec: embedded, pod: head(overdue)},
		"a head with Redis that is dead":  {spec: redis, pod: head(overdue, failed), want: true},
		"a head with an address of Redis": {spec: container("env: [{name: RAY_REDIS_ADDRESS}]"), pod: head(overdue)},
		"one from the operator's config":  {options: desired.Options{Defaults: defaults}, pod: head(overdue)},
		"a head with unknown variables":   {spec: container("envFrom: [{}]"), pod: head(overdue)},
		"a head that had Redis":           {pod: head(overdue, clustertest.Annotation(rayv1.AnnotationFaultTolerance, "true"))},
		"a head whose name is needed": {
			options: desired.Options{FixedHeadName: true}, pod: head(overdue, failed, "metadata: {name: c-head}"),
		},
	} {
		c := clustertest.Cluster(tc.spec)
		c.Options = tc.options
		if got := abandons(c, tc.pod); got != tc.want {
			t.Errorf("%s: abandoned is %t", name, got)
		}
	}
}

func TestCrashesBackOffUntilAnEdit(t *testing.T) {
	var c crashes
	now := clustertest.Now
	c.expire("first", now)
	c.record(worker("old", 0, failed), now)
	if len(c.replaceAt()) > 0 {
		t.Error("the death of an old Pod counts as a crash")
	}
	for _, want := range []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second} {
		c.record(worker("a", 0, failed, young), now)
		c.record(worker("b", 1, failed, young), now) // Deaths within one pass are one round.
		if got := c.replaceAt()["g"].Sub(now); got != want {
			t.Errorf("the next replacement waits %v, want %v", got, want)
		}
		now = now.Add(want)
	}
	for name, later := range map[string]func(*crashes){
		"an edit":      func(c *crashes) { c.expire("second", now) },
		"a quiet time": func(c *crashes) { c.expire("first", now.Add(crashesForgotten)) },
	} {
		copied := crashes{c.specHash, maps.Clone(c.byGroup)}
		later(&copied)
		if len(copied.replaceAt()) > 0 {
			t.Errorf("the back-off outlasts %s", name)
		}
	}
}

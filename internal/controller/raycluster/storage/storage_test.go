package storage

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	redis    = `spec: {gcsFaultToleranceOptions: {redisAddress: redis}}`
	embedded = `spec: {gcsFaultToleranceOptions: {backend: rocksdb, storage: {size: 2Gi}}}`
	retained = `spec: {gcsFaultToleranceOptions: {backend: rocksdb, storage: {deletionPolicy: Retain}}}`
)

func TestWhenTheFinalizerIsAdded(t *testing.T) {
	for name, tc := range map[string]struct {
		overlay         string
		turnedOff, want bool
	}{
		"no storage":          {overlay: ""},
		"Redis":               {overlay: redis, want: true},
		"Redis by annotation": {overlay: clustertest.Annotation(rayv1.AnnotationFaultTolerance, "true"), want: true},
		"a volume":            {overlay: embedded},
		"clean-up is off":     {overlay: redis, turnedOff: true},
		"added already":       {overlay: redis + "\nmetadata: {finalizers: [" + rayv1.FinalizerRedisCleanup + "]}"},
	} {
		c := clustertest.Cluster(tc.overlay)
		c.Options.NoRedisCleanup = tc.turnedOff
		if got := needsFinalizer(c); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestPasswordIsCheckedAgainOnlyAfterAChange(t *testing.T) {
	const unconfigured = `
status: {conditions: [], containerStatuses: [{name: ray, state: {waiting: {reason: CreateContainerConfigError}}}]}`
	settled := planPasswordCheck(clustertest.Cluster(redis, clustertest.Head()), "first")
	for name, tc := range map[string]struct {
		head   *corev1.Pod
		secret string
		again  bool
	}{
		"the head is unready": {clustertest.Head(clustertest.Unready), "first", false},
		"another password":    {clustertest.Head(), "second", true},
		"another head":        {clustertest.Head("metadata: {uid: next}"), "first", true},
		"the head lacks it":   {clustertest.Head(unconfigured), "first", true},
	} {
		if again := planPasswordCheck(clustertest.Cluster(redis, tc.head), tc.secret) != settled; again != tc.again {
			t.Errorf("%s: checked again is %t", name, again)
		}
	}
}

func TestClaimsOwnerFollowsTheDeletionPolicy(t *testing.T) {
	const noOwner, noLabels = `metadata: {ownerReferences: []}`, `metadata: {ownerReferences: [], labels: null}`
	for name, tc := range map[string]struct{ spec, stored, want string }{
		"in order":                   {embedded, "", "unchanged"},
		"to be retained":             {retained, "", "0 owners"},
		"retained":                   {retained, noOwner, "unchanged"},
		"left by an earlier cluster": {embedded, noOwner, "1 owners"},
		"somebody else's":            {embedded, noLabels, "was not made for this object"},
		"another cluster's": {
			embedded, `metadata: {ownerReferences: [{kind: RayCluster, name: other, uid: x, controller: true}]}`, "other",
		},
		"being deleted": {embedded, clustertest.Terminating, "being deleted"},
	} {
		c := clustertest.Cluster(tc.spec)
		have := desired.StorageClaim(clustertest.Cluster(embedded).RayCluster)
		if err := yaml.Unmarshal([]byte(tc.stored), have); err != nil {
			t.Fatal(err)
		}
		got := "unchanged"
		if mended, err := planClaim(c, have, desired.StorageClaim(c.RayCluster)); err != nil {
			got = diagnose.Refusal("refused", err).String()
		} else if mended != nil {
			got = fmt.Sprint(len(mended.OwnerReferences), " owners")
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestWhatAStoredClaimCannotFollow(t *testing.T) {
	have := desired.StorageClaim(clustertest.Cluster(embedded).RayCluster)
	for storage, want := range map[string]string{
		`{size: 1Gi}`:                         "",
		`{size: 3Gi, storageClassName: fast}`: `size 3Gi, storageClassName "fast"`,
		`{accessModes: [ReadWriteMany]}`:      "accessModes [ReadWriteMany]",
	} {
		c := clustertest.Cluster(`spec: {gcsFaultToleranceOptions: {backend: rocksdb, storage: ` + storage + `}}`)
		if got := differences(have, desired.StorageClaim(c.RayCluster)); got != want {
			t.Errorf("%s: got %q, want %q", storage, got, want)
		}
	}
}

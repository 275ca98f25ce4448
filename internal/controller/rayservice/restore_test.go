package rayservice

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

func TestOrphans(t *testing.T) {
	for name, tc := range map[string]struct {
		active, cluster string
		age             time.Duration
		adopted, needed bool
	}{
		"a service without roles":   {"", "shop-aaaaa", time.Hour, true, true},
		"its active cluster":        {"shop-aaaaa", "shop-aaaaa", time.Hour, true, true},
		"one that is restored late": {"shop-bbbbb", "shop-aaaaa", time.Second, true, false},
		"one that was released":     {"shop-bbbbb", "shop-aaaaa", time.Hour, false, false},
		"a name that is not ours":   {"", "shop-by-hand", time.Second, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := emptyWorld(t)
			w.service.Status.ActiveServiceStatus.RayClusterName = tc.active
			cluster := FirstCluster(&w.service.RayService, "")
			cluster.Name, cluster.OwnerReferences, cluster.CreationTimestamp = tc.cluster, nil, metav1.NewTime(start.Add(-tc.age))
			seen := w.observe()
			seen.labelled = []apiclient.RayCluster{{RayCluster: *cluster}}
			orphans, needed := seen.orphans()
			w.equal("adopted and needed", []bool{len(orphans) == 1, needed}, []bool{tc.adopted, tc.needed})
		})
	}
}

func TestRestoredRoles(t *testing.T) {
	for name, tc := range map[string]struct {
		world *world
		want  string
	}{
		"at rest":             {running(t), "old"},
		"edited since":        {running(t).change(image("second")), "old"},
		"in an upgrade":       {upgrading(t), "old, new"},
		"an incremental one":  {upgrading(t, inSteps), "old, new 0/0"},
		"the old is retiring": {upgrading(t).settle(), "new"},
	} {
		w := tc.world
		w.equal(name+": a service that has a status is left alone", w.observe().restoredStatus() == nil, true)
		w.service.Status = rayv1.RayServiceStatus{}
		status := w.observe().restoredStatus()
		w.equal(name, roles(status.ActiveServiceStatus, status.PendingServiceStatus), tc.want)
	}
}

package rayjob

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

func TestClusterUsers(t *testing.T) {
	users, job := newClusterUsers(), client.ObjectKey{Namespace: "team", Name: "train"}
	users.set(client.ObjectKey{Namespace: "other", Name: "train"}, "a")
	cluster := &apiclient.RayCluster{}
	cluster.Namespace, cluster.Name = "team", "a"
	for _, name := range []string{"", "a", "a", "b", "a", ""} {
		users.set(job, name)
		woken := users.requests(t.Context(), cluster)
		if uses := name == "a"; uses != (len(woken) > 0) || len(woken) > 1 || (uses && woken[0].NamespacedName != job) {
			t.Errorf("with the job on the cluster %q, a change of cluster a wakes %v", name, woken)
		}
	}
}

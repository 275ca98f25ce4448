// Package lifecycle suspends, wakes and restarts a RayCluster, steers a RayService's upgrade, and follows either.
// Of those it writes only annotations, since the spec belongs to whoever applies the manifest. It also suspends a RayCronJob.
package lifecycle

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// annotate sets one annotation of this very cluster, or with nil removes it.
func annotate(ctx context.Context, c client.Client, cluster *rayv1.RayCluster, key string, value *string) error {
	metadata := map[string]any{"uid": cluster.UID, "annotations": map[string]*string{key: value}}
	patch, _ := json.Marshal(map[string]any{"metadata": metadata}) // Maps of strings always encode.
	return c.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, patch))
}

// servedBy returns the name of the RayService that the cluster belongs to, or "".
func servedBy(cluster *rayv1.RayCluster) string {
	if owner := metav1.GetControllerOf(cluster); owner != nil && owner.Kind == "RayService" {
		return owner.Name
	}
	return ""
}

package rayservice

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// size returns minReplicas, replicas and maxReplicas of the first group.
func (c *fakeCluster) size() [3]int32 {
	group := c.Spec.WorkerGroupSpecs[0]
	return [3]int32{*group.MinReplicas, *group.Replicas, *group.MaxReplicas}
}

func scaledTo(replicas int32) change {
	return onOld(func(c *fakeCluster) { c.Spec.WorkerGroupSpecs[0].Replicas = &replicas })
}

func TestEditsOfAGroupsSize(t *testing.T) {
	size := func(least, replicas, most int32) change {
		return editPool(func(g *rayv1.WorkerGroupSpec) { g.MinReplicas, g.Replicas, g.MaxReplicas = &least, &replicas, &most })
	}
	for name, tc := range map[string]struct {
		spec, changes []change
		want          [3]int32
	}{
		"the autoscaler keeps replicas":    {nil, []change{scaledTo(3), size(2, 2, 7)}, [3]int32{2, 3, 7}},
		"a fixed cluster gets an edit":     {[]change{fixedSize}, []change{size(1, 2, 10)}, [3]int32{1, 2, 10}},
		"and keeps what others set on it":  {[]change{fixedSize}, []change{scaledTo(3), size(1, 1, 8)}, [3]int32{1, 3, 8}},
		"until replicas is edited as well": {[]change{fixedSize}, []change{scaledTo(3), size(1, 2, 8)}, [3]int32{1, 2, 8}},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, tc.spec...).change(tc.changes...).settle()
			w.equal("min, replicas and max", w.old().size(), tc.want)
			w.wantEvent("UpdatedRayCluster")
			w.wantClusters("shop-old")
		})
	}
}

func TestLabelsTolerationsAndNewGroupsReachTheRunningCluster(t *testing.T) {
	w := running(t)
	w.service.Labels = map[string]string{"team": "web"}
	w.change(editPool(func(g *rayv1.WorkerGroupSpec) { g.Template.Spec.Tolerations = []corev1.Toleration{{Key: "spot"}} }))
	spec := &w.service.Spec.RayClusterConfig
	spec.WorkerGroupSpecs = append(spec.WorkerGroupSpecs, *spec.WorkerGroupSpecs[0].DeepCopy())
	spec.WorkerGroupSpecs[1].GroupName = "extra"
	w.settle().wantClusters("shop-old")
	w.equal("the spec", &w.old().Spec, spec)
	w.equal("the label", w.old().Labels["team"], "web")
}

// A change to one of these strings would make an upgrade of the operator send configs again, or replace clusters.
func TestRecordsKeepTheirFormat(t *testing.T) {
	w := running(t)
	w.equal("the source record", w.old().Annotations[rayv1.AnnotationSource],
		`{"hash":"v1:9e2b77d71760d7bf7975f992cd9cb176","unplaced":"v1:9e2b77d71760d7bf7975f992cd9cb176","groups":1,`+
			`"proxy":{},"synced":"5c88a10797ab9f1affefcd38","replicas":{"pool":1},`+
			`"labels":["app.kubernetes.io/created-by","ray.io/originated-from-cr-name","ray.io/originated-from-crd"],`+
			`"annotations":["ray.io/kuberay-version"]}`)
	w.equal("the Serve record", w.old().Annotations[rayv1.AnnotationServe],
		`{"config":"{\"applications\":[{\"import_path\":\"web:app\",\"name\":\"web\"}]}","digest":"d9782e85dae49e0cf6574f1e"}`)
}

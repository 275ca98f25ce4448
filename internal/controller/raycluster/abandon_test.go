package raycluster

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestWhichTerminatingPodsAreAbandoned(t *testing.T) {
	past := func(span time.Duration) podEdit {
		return func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(noon.Add(-span))) }
	}
	head := func(edits ...podEdit) *corev1.Pod {
		return testPod("c-head", rayv1.HeadGroupName, 0, append(edits, past(time.Minute))...)
	}
	var (
		plain    rayv1.RayClusterSpec
		redis    = rayv1.RayClusterSpec{GCSFaultToleranceOptions: &rayv1.GCSFaultToleranceOptions{RedisAddress: "redis"}}
		embedded = rayv1.RayClusterSpec{GCSFaultToleranceOptions: &rayv1.GCSFaultToleranceOptions{Backend: rayv1.GCSBackendRocksDB}}
		with     = func(ray corev1.Container) (spec rayv1.RayClusterSpec) {
			spec.HeadGroupSpec.Template.Spec.Containers = []corev1.Container{ray}
			return spec
		}
		address = []corev1.EnvVar{{Name: desired.EnvRedisAddress}}
	)
	for name, tc := range map[string]struct {
		spec    rayv1.RayClusterSpec
		options desired.Options
		pod     *corev1.Pod
		want    bool
	}{
		"a worker past its grace period":  {spec: redis, pod: testPod("w", "g", 0, past(time.Minute)), want: true},
		"a worker within it":              {spec: plain, pod: testPod("w", "g", 0, past(-time.Second))},
		"a worker that is being killed":   {spec: plain, pod: testPod("w", "g", 0, past(time.Second))},
		"a delete that has yet to show":   {spec: plain, pod: testPod("w", "g", 0, leaving)},
		"a head that stores nothing":      {spec: plain, pod: head(), want: true},
		"a head with Redis":               {spec: redis, pod: head()},
		"a head with a volume":            {spec: embedded, pod: head()},
		"a head with Redis that is dead":  {spec: redis, pod: head(failed), want: true},
		"a head with an address of Redis": {spec: with(corev1.Container{Env: address}), pod: head()},
		"one from the operator's config":  {options: desired.Options{Defaults: desired.PodDefaults{Env: address}}, pod: head()},
		"a head with unknown variables":   {spec: with(corev1.Container{EnvFrom: make([]corev1.EnvFromSource, 1)}), pod: head()},
		"a head that had Redis":           {spec: plain, pod: head(func(pod *corev1.Pod) { pod.Annotations[rayv1.AnnotationFaultTolerance] = "true" })},
		"a head whose name is needed":     {options: desired.Options{FixedHeadName: true}, pod: head(failed)},
	} {
		c := &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Name: "c"}, Spec: tc.spec}
		if got := abandons(c, tc.pod, tc.options, noon); got != tc.want {
			t.Errorf("%s: abandoned is %t", name, got)
		}
	}
}

func TestRefusedGroupNamesOnlyOneBatch(t *testing.T) {
	p := &pass{reconciler: &reconciler{census: &census{clusters: map[types.NamespacedName]*roll{}}}, cluster: &rayv1.RayCluster{}}
	p.cluster.Name = "c"
	for _, hosts := range []int32{1, 4096} {
		for range 20 {
			missing := creation{group: &rayv1.WorkerGroupSpec{GroupName: "g", NumOfHosts: hosts}, fresh: make([]int, podsPerPass)}
			_, _ = inBatches(p.workerPlaces(testPod("", "g", 0), missing), func(*corev1.Pod) error { return errors.ErrUnsupported })
		}
		if named, most := p.census.countOwed(types.NamespacedName{Name: "c"}), map[int32]int{1: 20, 4096: maxOwed + 4096}[hosts]; named > most {
			t.Errorf("20 refused groups of %d hosts hold %d names, want at most %d", hosts, named, most)
		}
	}
}

package e2e

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var (
	queued = set("/metadata/labels", inline("{kueue.x-k8s.io/queue-name: ray}"))
	// elastic follows any other edit of the annotations.
	elastic = set("/metadata/annotations/kueue.x-k8s.io~1elastic-job", "true")
)

var installKueue = sync.OnceValue(func() error {
	_, err := run(context.Background(), "controllerManager: {featureGates: [{name: ElasticJobsViaWorkloadSlices, enabled: true}]}",
		"helm", "upgrade", "--install", "kueue", os.Getenv("LAB_KUEUE_CHART"), "--namespace", "kueue-system", "--create-namespace",
		"--values=-", "--wait", "--timeout", patience.String())
	return err
})

// kueueScene has the example's queue to itself.
type kueueScene struct{ *scene }

func besideKueue(t *testing.T) kueueScene {
	t.Helper()
	if os.Getenv("LAB_KUEUE_CHART") == "" {
		t.Skip("needs Kueue: make test-kueue")
	}
	s := full(t)
	s.must(installKueue())
	queues := strings.ReplaceAll(s.read("../../examples/kueue/queues.yaml"), "ray-team", s.namespace)
	// Kueue's Pod is ready a moment before its webhooks can be reached.
	s.eventually(func() error {
		_, err := s.try(queues, "apply", "--server-side", "-f", "-")
		return err
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.kubectl("describe", "workloads"))
		}
	})
	return kueueScene{s}
}

// hog takes so many of the queue's four CPUs, and preempts whatever is in the way.
func (s kueueScene) hog(cpus string) {
	s.Helper()
	s.apply("testdata/hog.yaml", set("/spec/template/spec/containers/0/resources/requests/cpu", cpus))
	s.wait("jsonpath={.spec.suspend}=false", "job/hog")
}

func (s kueueScene) removeHog() {
	s.Helper()
	s.kubectl("delete", "job/hog")
}

// waitUsed waits until Kueue counts so many CPUs against the queue.
func (s kueueScene) waitUsed(cpus string) {
	s.Helper()
	s.eventually(func() error {
		used := s.kubectl("get", "clusterqueue", s.namespace, "-o", `jsonpath={.status.flavorsUsage[0].resources[?(@.name=="cpu")].total}`)
		got, err := resource.ParseQuantity(used)
		return failIf(err != nil || got.Cmp(resource.MustParse(cpus)) != 0, "the queue has %q CPUs in use, want %s", used, cpus)
	})
}

// waitQueued waits until one workload waits for quota, and no Pod but the hog's is left.
func (s kueueScene) waitQueued() {
	s.Helper()
	s.wait("jsonpath={.status.pendingWorkloads}=1", "localqueue/ray")
	s.waitGone("pods", "-l", rayv1.LabelCluster)
}

// placedByKueue demands that the Pods have what the flavor adds.
func (s kueueScene) placedByKueue(selector string, pods int) {
	s.Helper()
	systems := s.kubectl("get", "pods", "-l", selector, "-o", `jsonpath={.items[*].spec.nodeSelector.kubernetes\.io/os}`)
	s.equal("Pods with the flavor's node selector", strings.Count(systems, "linux"), pods)
}

// goesThroughTheQueue has an object wait, start, give way to urgent work and start again. It takes so many CPUs.
func (s kueueScene) goesThroughTheQueue(cpus string, create, waitsForQuota, runs func()) {
	s.step("it is queued", func() {
		s.hog("4")
		create()
		s.waitQueued()
		waitsForQuota()
	})
	s.step("it is admitted", func() {
		s.removeHog()
		runs()
		s.waitUsed(cpus)
	})
	s.step("it is preempted", func() {
		s.hog("4")
		s.equal("Pods that stay though their quota has gone", s.kubectl("get", "pods", "-l", rayv1.LabelCluster, "-o",
			`go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}`), "")
		s.waitQueued()
		waitsForQuota()
	})
	s.step("it is resumed", func() {
		s.removeHog()
		runs()
		s.waitUsed(cpus)
	})
}

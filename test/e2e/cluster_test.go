package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	example = "../../examples/raycluster.yaml"
	// cases holds manifests whose first line says what is expected of them.
	cases = "../testdata/cases/"
)

// Places in a RayCluster.
const (
	headRay    = "/spec/headGroupSpec/template/spec/containers/0"
	firstGroup = "/spec/workerGroupSpecs/0"
	workerPod  = firstGroup + "/template/spec"
	workerRay  = workerPod + "/containers/0"
	replicas   = firstGroup + "/replicas"
)

// gated keeps the first group's Pods from being scheduled.
var gated = set(workerPod+"/schedulingGates", inline("[{name: test.raykeeper.io/hold}]"))

// cluster is a handle on a RayCluster.
type cluster struct {
	s    *scene
	name string
}

func (s *scene) applyCluster(file string, edits ...edit) cluster {
	s.Helper()
	return cluster{s, s.apply(file, edits...)}
}

func (c cluster) get() (object rayv1.RayCluster) {
	c.s.Helper()
	c.s.get(&object, "raycluster", c.name)
	return object
}

func (c cluster) edit(edits ...edit) {
	c.s.Helper()
	c.s.kubectl("patch", "raycluster", c.name, "--type=json", "-p", c.s.patch(edits))
}

// pods returns the cluster's Pods that have these labels too.
func (c cluster) pods(labels ...string) []corev1.Pod {
	c.s.Helper()
	var list corev1.PodList
	c.s.get(&list, "pods", "-l", strings.Join(append(labels, rayv1.LabelCluster+"="+c.name), ","))
	return list.Items
}

func (c cluster) workers() []corev1.Pod {
	c.s.Helper()
	return c.pods(rayv1.LabelNodeType + "=" + rayv1.NodeTypeWorker)
}

func (c cluster) head() string {
	c.s.Helper()
	return c.get().Status.Head.PodName
}

// waitNewHead waits until the status names a head Pod other than the old one.
func (c cluster) waitNewHead(old string) {
	c.s.Helper()
	c.s.eventually(func() error {
		head := c.head()
		return failIf(head == old || head == "", "the head is %q", head)
	})
}

func (c cluster) suspend() {
	c.s.Helper()
	c.edit(set("/spec/suspend", true))
	c.waitNotReady(rayv1.ReasonSuspended)
	c.s.equal("Pods", len(c.pods()), 0)
}

func names(pods []corev1.Pod) []string {
	var list []string
	for _, pod := range pods {
		list = append(list, pod.Name)
	}
	slices.Sort(list)
	return list
}

func (c cluster) waitReady() {
	c.s.Helper()
	c.s.wait("condition=Ready", "raycluster/"+c.name)
}

// waitNotReady waits for a cause to show in the Ready condition and in `kubectl get raycluster`.
func (c cluster) waitNotReady(reason string, phrases ...string) {
	c.s.Helper()
	c.s.eventually(func() error {
		object := c.get()
		ready := meta.FindStatusCondition(object.Status.Conditions, rayv1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != object.Generation || ready.Reason != reason {
			return fmt.Errorf("want the reason %s, got %+v", reason, ready)
		}
		table := c.s.kubectl("get", "raycluster", c.name)
		for _, phrase := range append([]string{reason}, phrases...) {
			if !strings.Contains(table, phrase) {
				return fmt.Errorf("kubectl get does not show %q:\n%s", phrase, table)
			}
		}
		return nil
	})
}

// annotate sets annotations, each given as KEY=VALUE.
func (c cluster) annotate(pairs ...string) {
	c.s.Helper()
	c.s.kubectl(append([]string{"annotate", "--overwrite", "raycluster", c.name}, pairs...)...)
}

// waitCondition waits for a condition about the present spec, with this reason and these phrases.
func (c cluster) waitCondition(kind, reason string, phrases ...string) {
	c.s.Helper()
	c.s.eventually(func() error {
		object := c.get()
		got := meta.FindStatusCondition(object.Status.Conditions, kind)
		lacks := func(phrase string) bool { return !strings.Contains(got.Message, phrase) }
		if got == nil || got.ObservedGeneration != object.Generation || got.Reason != reason || slices.ContainsFunc(phrases, lacks) {
			return fmt.Errorf("want %s for the reason %s and with %q, got %+v", kind, reason, phrases, got)
		}
		c.s.Logf("%s, %s: %s", kind, reason, got.Message)
		return nil
	})
}

// python runs a program in the head Pod and returns what it prints.
func (c cluster) python(file string, arguments ...string) (string, error) {
	c.s.Helper()
	return c.s.try(c.s.read(file), append([]string{"exec", "-i", c.head(), "--", "python", "-"}, arguments...)...)
}

// survey is what testdata/survey.py prints.
type survey struct {
	Version string
	Nodes   []struct {
		TaskRanOn string
		Resources map[string]float64
	}
}

// waitRay waits until the cluster is ready with so many workers, Ray's live nodes are exactly its
// Pods, and a task has run on each.
func (c cluster) waitRay(workers int) (seen survey) {
	c.s.Helper()
	c.s.eventually(func() error {
		c.waitReady()
		pods := names(c.pods())
		if len(pods) != 1+workers {
			return fmt.Errorf("want a head and %d workers, got %q", workers, pods)
		}
		output, err := c.python("testdata/survey.py", pods...)
		if err != nil {
			c.s.Log("trying again:", err)
			return err
		}
		seen = survey{}
		if err := json.Unmarshal([]byte(output[max(0, strings.LastIndex(output, `{"version"`)):]), &seen); err != nil {
			return fmt.Errorf("%w in %q", err, output)
		}
		var ranOn []string
		for _, node := range seen.Nodes {
			ranOn = append(ranOn, node.TaskRanOn)
		}
		slices.Sort(ranOn)
		return failIf(!slices.Equal(ranOn, pods), "tasks ran on %q, but the Pods are %q", ranOn, pods)
	})
	return seen
}

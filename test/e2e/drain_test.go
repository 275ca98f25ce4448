package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// workersOnOwnNode adds a node for the test, and has the first group's workers prefer it.
func (s *scene) workersOnOwnNode() []edit {
	s.Helper()
	s.addNode()
	var pod corev1.PodSpec
	s.preferOwnNode(&pod, 300)
	return []edit{set(workerPod+"/tolerations", pod.Tolerations), set(workerPod+"/affinity", pod.Affinity)}
}

// drainOwnNode runs `kubectl drain` on the test's node, once a worker there is protected.
func (c cluster) drainOwnNode() {
	c.s.Helper()
	onNode := []string{"pods", "--field-selector", "spec.nodeName=" + c.s.namespace}
	c.s.eventually(func() error {
		busy := c.s.kubectl(append([]string{"get", "-o", "name", "-l", rayv1.LabelBusy + "=true"}, onNode...)...)
		return failIf(busy == "", "no Pod on the node is labelled busy")
	})
	c.s.kubectl("drain", c.s.namespace, "--delete-emptydir-data", "--timeout", patience.String())
	c.s.equal("Pods on the node", c.s.kubectl(append([]string{"get", "-o", "name"}, onNode...)...), "")
}

func TestNodeDrainLosesNoTask(t *testing.T) {
	for _, version := range []string{oldRay, newRay} {
		t.Run(version, func(t *testing.T) {
			s := fullAlone(t)
			// With no grace period to speak of, only the budget and the operator's drain can save the tasks.
			protected := annotated(rayv1.AnnotationProtect, rayv1.ProtectBusy)
			c := s.applyCluster(example, slices.Concat(onRay(version), s.workersOnOwnNode(), stopQuickly, []edit{protected})...)
			c.waitReady()
			d := c.startDriver()
			d.underTasks(c, 4, "kubectl drain", func() {
				c.waitCondition(rayv1.ConditionProtected, rayv1.ReasonBusyPodsCovered)
				s.eventually(func() error {
					busy := names(c.pods(rayv1.LabelBusy + "=true"))
					return failIf(len(busy) != 3, "only %q are labelled busy", busy)
				})
				c.drainOwnNode()
				c.waitWorkerCount(2)
			})
			s.step("the drain of the head's node ends after the timeout", func() {
				head := s.pod(c.head())
				s.Cleanup(func() { s.kubectl("uncordon", head.Spec.NodeName) })
				ofHead := []string{"drain", head.Spec.NodeName, "--delete-emptydir-data", "--pod-selector", rayv1.LabelNodeType + "=head"}
				_, err := s.try("", append(ofHead, "--timeout=3s")...)
				s.holds("the refusal", fmt.Sprint(err), "disruption budget")
				c.annotate(rayv1.AnnotationDrainTimeout + "=1s")
				s.kubectl(append(ofHead, "--timeout", patience.String())...)
				c.waitEvent("ProtectionEnded: Pod " + head.Name + " .*")
			})
		})
	}
}

func TestEvictionWithTheOperatorStopped(t *testing.T) {
	for _, version := range []string{oldRay, newRay} {
		t.Run(version, func(t *testing.T) {
			s := fullAlone(t)
			c := s.applyCluster(example, append(onRay(version), set(workerPod+"/terminationGracePeriodSeconds", 3600),
				set(workerRay+"/lifecycle", inline(`{preStop: {exec: {command: [/bin/sh, -c, ray stop]}}}`)))...)
			c.waitReady()
			d := c.startDriver()
			start := s.stopOperator(operator.namespace)
			// The grace period is longer than the test's patience, so the Pod has to go by being empty.
			d.underTasks(c, 4, "an eviction", func() {
				evicted := c.workers()[0].Name
				s.evict(evicted)
				s.wait("delete", "pod/"+evicted)
			})
			start()
			s.step("a replacement starts beside a worker that is finishing its task", func() {
				c.waitWorkerCount(2)
				w := d.tasks(1, oneCPU)
				s.evict(w.waitHosts()[0])
				c.waitWorkerCount(3)
				w.release()
				c.waitWorkerCount(2)
			})
			s.step("a whole cluster does not wait for its work", func() {
				d.tasks(2, oneCPU).waitHosts()
				c.suspend()
			})
		})
	}
}

func TestOwnHooksAreKept(t *testing.T) {
	s := full(t)
	s.startCounter()
	hook := func(handler string) edit { return set(workerRay+"/lifecycle", inline("{preStop: "+handler+"}")) }
	c := s.applyCluster(example, slices.Concat(
		onRay(oldRay), []edit{set(replicas, 1), hook(fmt.Sprintf("{exec: {command: [bash, -c, %q]}}", counted("exec")))},
		addGroup("fetching", hook("{httpGet: {host: counter, port: 8000, path: fetch, httpHeaders: [{name: X-Why, value: $(exit)}]}}")),
	)...)
	c.waitReady()
	s.kubectl(append([]string{"delete", "pods"}, names(c.workers())...)...)
	job{s, "exec"}.ranOnce()
	job{s, "fetch"}.ranOnce()
}

func TestDeletedWorkerFailsNoRequest(t *testing.T) {
	for _, version := range []string{oldRay, newRay} {
		t.Run(version, func(t *testing.T) {
			s := fullAlone(t)
			protected := annotated(rayv1.AnnotationProtect, rayv1.ProtectBusy)
			size := slices.Concat(s.workersOnOwnNode(), []edit{set(replicas, 2), set(workerPod+"/terminationGracePeriodSeconds", 30)})
			r := s.applyService(version, append(inCluster(size...), protected,
				greeter("num_replicas: 2, max_ongoing_requests: 50, user_config: {work_seconds: 0.1}"))...)
			c := r.active()
			r.underLoad("a deleted worker", func(*load) {
				s.kubectl("delete", "pod", c.workers()[0].Name)
				s.wait("jsonpath={.status.readyWorkerReplicas}=2", "raycluster/"+c.name)
			})
			r.underLoad("a drained node", func(*load) { c.drainOwnNode() })
		})
	}
}

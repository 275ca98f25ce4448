package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// shortToken is a ServiceAccount's usual volume, with a token that lives for the least time that Kubernetes allows.
const shortToken inline = `{name: short-token, projected: {sources: [
	{serviceAccountToken: {path: token, expirationSeconds: 600}}, {configMap: {name: kube-root-ca.crt}},
	{downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}}]}}`

const shortTokenMount inline = "{name: short-token, mountPath: " + credentials + "}"

// inGuest is for a test on the lab's guest, which has two slow cores.
func inGuest(t *testing.T) *scene {
	t.Helper()
	s := fullAlone(t)
	if _, err := s.try("", "get", "node/guest"); err != nil {
		t.Skip("needs a real kubelet: make test-kubelet")
	}
	return s
}

// frugal lets a cluster, a job's submitter, the operator and the server share the guest.
var frugal = append(onRay(oldRay), set(headRay+"/resources/requests/cpu", "200m"), set(workerRay+"/resources/requests/cpu", "200m"))

func TestKubeletRunsAJob(t *testing.T) {
	s := inGuest(t)
	s.step("the image meets the restricted level", func() {
		const restricted = "pod-security.kubernetes.io/enforce=restricted"
		s.kubectl("label", "--dry-run=server", "--warnings-as-errors", "namespace", operator.namespace, restricted)
	})
	j := job{s, s.apply("../../examples/rayjob.yaml", under("/spec/rayClusterSpec", frugal...)...)}
	s.step("the job runs, and its cluster goes", func() {
		j.waitSucceeded()
		s.holds("the submitter's log", j.submitterLog(), "the sum of the squares is 285")
		s.waitGone("pods", "-l", rayv1.LabelNodeType)
	})
	s.step("its history stays", func() {
		j.remove()
		log, _ := s.runPlugin(0, "", "job", "logs", j.name)
		s.holds("the driver's log", log, "the sum of the squares is 285")
	})
}

func TestKubeletRunsACluster(t *testing.T) {
	s := inGuest(t)
	operatorsTokenEnds := s.shortenOperatorsToken()
	c := s.applyAutoscaled(sidecarV2, oldRay, slices.Concat(frugal, []edit{
		neverIdle, set(workerPod+"/terminationGracePeriodSeconds", 900), set(options+"/resources", inline("{requests: {cpu: 100m}}")),
		set(headPod+"/volumes", []inline{shortToken}), set(options+"/volumeMounts", []inline{shortTokenMount}),
	})...)
	var d driver
	s.step("the probes pass", func() { d = c.drive() })
	firstToken, checkHead := c.sidecarToken(), c.watchHead()

	s.step("a deleted worker finishes its task", func() {
		work := d.tasks(1, oneCPU)
		worker := work.waitHosts()[0]
		s.kubectl("delete", "pod", worker, "--wait=false")
		// Another worker comes only once Ray takes no more work on this one.
		next := d.tasks(1, oneCPU)
		s.equal("the next task's worker is another", next.waitHosts()[0] != worker, true)
		s.equal("the deleted worker runs", s.pod(worker).Status.ContainerStatuses[0].State.Running != nil, true)
		work.release()
		next.release()
		s.wait("delete", "pod/"+worker)
	})
	s.step("the kernel kills a worker that is out of memory", func() {
		worker := c.workers()[0].Name
		_, err := s.try("", "exec", worker, "--", "python", "-S", "-c", "b'x' * (2 << 30)")
		s.holds("the end of the program", fmt.Sprint(err), "137")
		c.waitCondition(rayv1.ConditionLastPodLoss, rayv1.ReasonOutOfMemory, worker, "memory limit")
	})
	s.step("the sidecar and the operator outlive their tokens", func() {
		s.eventually(func() error { return failIf(s.accepts(firstToken), "the sidecar's first token is still valid") })
		time.Sleep(time.Until(operatorsTokenEnds))
		c.waitReady()
		d.tasks(len(c.workers())+1, oneCPU).waitHosts()
		c.waitAutoscaler(rayv1.ReasonAutoscaling)
	})
	checkHead()
	var ours corev1.PodList
	s.get(&ours, "pods", "--namespace", operator.namespace)
	for _, pod := range ours.Items {
		s.equal("restarts of "+pod.Name, pod.Status.ContainerStatuses[0].RestartCount, int32(0))
		s.equal("the runtime of "+pod.Name, strings.Split(pod.Status.ContainerStatuses[0].ContainerID, ":")[0], "containerd")
	}
}

// shortenOperatorsToken restarts the operator, and returns a time by which the API server refuses its first token.
func (s *scene) shortenOperatorsToken() time.Time {
	s.Helper()
	const pod = "/spec/template/spec"
	deployment := []string{"deployment/raykeeper", "--namespace", operator.namespace}
	patch := s.patch([]edit{set(pod+"/volumes", []inline{shortToken}), set(pod+"/containers/0/volumeMounts", []inline{shortTokenMount})})
	s.kubectl(append([]string{"patch", "--type=json", "-p", patch}, deployment...)...)
	s.kubectl(append([]string{"rollout", "status", "--timeout", patience.String()}, deployment...)...)
	// The API server allows a minute for clocks that differ, and remembers a token for some seconds.
	return time.Now().Add(11*time.Minute + 15*time.Second)
}

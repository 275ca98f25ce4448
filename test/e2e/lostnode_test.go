package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// addNode gives the lab a node that only this test's Pods tolerate, and returns a function that cuts it off.
func (s *scene) addNode() (lose func()) {
	s.Helper()
	s.needLab()
	s.feed(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": {"lab.raykeeper.io/node": "true"}},
		"spec": {"taints": [{"key": "reserved", "value": %[1]q, "effect": "NoSchedule"}]}}`, s.namespace), "create", "-f", "-")
	s.wait("condition=Ready", "node/"+s.namespace)
	// Only a node that is back confirms the deletion of its Pods.
	s.Cleanup(func() { s.kubectl("annotate", "node", s.namespace, "lab.raykeeper.io/lost-") })
	return func() { s.kubectl("annotate", "node", s.namespace, "lab.raykeeper.io/lost=partition") }
}

// preferOwnNode puts a Pod on the test's node while that is ready, and has it evicted so long after its loss.
func (s *scene) preferOwnNode(pod *corev1.PodSpec, toleration int64) {
	pod.TerminationGracePeriodSeconds = new(int64(1))
	pod.Tolerations = []corev1.Toleration{
		{Key: "reserved", Value: s.namespace},
		{
			Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists,
			Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &toleration,
		},
	}
	own := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{s.namespace}}
	preferred := []corev1.PreferredSchedulingTerm{
		{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{own}}},
	}
	pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}}
}

// withWorker adds a worker like the head.
func withWorker(spec *rayv1.RayClusterSpec) *rayv1.WorkerGroupSpec {
	spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{{
		GroupName: "w", Replicas: new(int32(1)), Template: *spec.HeadGroupSpec.Template.DeepCopy(),
		RayStartParams: map[string]string{"num-cpus": "1"},
	}}
	return &spec.WorkerGroupSpecs[0]
}

// waitTaskOnNewWorker waits until a task runs on a worker that is not among the old Pods.
func (c cluster) waitTaskOnNewWorker(old []corev1.Pod) {
	c.s.Helper()
	c.s.eventually(func() error {
		c.waitReady()
		output, err := c.s.try("", "exec", c.head(), "--", "python", "-c",
			"import ray, socket; print('ran on', ray.get(ray.remote(lambda: socket.gethostname()).remote(), timeout=30))")
		_, host, ran := strings.Cut(output, "ran on ")
		host = strings.TrimSpace(host)
		if !ran || slices.Contains(names(old), host) {
			return fmt.Errorf("no task ran on a new worker: %q, %w", output, err)
		}
		return nil
	})
}

func TestClusterOutlivesALostNode(t *testing.T) {
	for _, lost := range []string{rayv1.NodeTypeWorker, rayv1.NodeTypeHead} {
		t.Run(lost, func(t *testing.T) {
			s := full(t)
			lose := s.addNode()
			spec := s.headOnly(oldRay)
			s.preferOwnNode(&withWorker(spec).Template.Spec, 10)
			if lost == rayv1.NodeTypeHead {
				s.preferOwnNode(&spec.HeadGroupSpec.Template.Spec, 10)
			}
			s.applySpec("RayCluster", "lost", spec)
			c := cluster{s, "lost"}
			c.waitRay(1)
			old := c.pods()
			victim := c.pods(rayv1.LabelNodeType + "=" + lost)[0]
			s.equal("its node", victim.Spec.NodeName, s.namespace)

			lose()
			c.waitNotReady(rayv1.ReasonNodeUnreachable, "its node is unreachable")
			s.step("replace it", func() { c.waitTaskOnNewWorker(old) })
			s.equal("the old Pod is still there", slices.Contains(names(c.pods()), victim.Name), true)
			events := s.kubectl("get", "events", "--field-selector", "involvedObject.kind=RayCluster")
			s.holds("the events", events, "its node is unreachable")
		})
	}
}

func TestPodThatLosesItsNodeWhileStartingSaysSo(t *testing.T) {
	s := full(t)
	lose := s.addNode()
	spec := s.headOnly(oldRay)
	pod := &spec.HeadGroupSpec.Template.Spec
	s.preferOwnNode(pod, 3600)
	code := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}}
	pod.Volumes = []corev1.Volume{{Name: "code", VolumeSource: corev1.VolumeSource{ConfigMap: code}}}
	pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "code", MountPath: "/code"}}
	s.applySpec("RayCluster", "starting", spec)
	c := cluster{s, "starting"}
	c.waitNotReady(rayv1.ReasonContainerConfig, `configmap "absent" not found`)
	lose()
	c.waitNotReady(rayv1.ReasonNodeUnreachable, "its node is unreachable")
}

func TestJobIsRetriedAfterItsHeadsNodeIsLost(t *testing.T) {
	s := full(t)
	lose := s.addNode()
	s.startCounter()
	spec := s.headOnly(oldRay)
	s.preferOwnNode(&spec.HeadGroupSpec.Template.Spec, 10)
	s.applySpec("RayJob", "moved", rayv1.RayJobSpec{Entrypoint: held("moved"), BackoffLimit: new(int32(1)), RayClusterSpec: spec})
	j := job{s, "moved"}
	j.waitRunning(1)
	lose()
	j.waitRunning(2)
	j.release()
	j.waitSucceeded()
	s.holds("the last failure", j.status().LastFailure.Message, "its node is unreachable")
}

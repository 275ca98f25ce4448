package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var rolling = annotated(rayv1.AnnotationUpdate, rayv1.UpdateRolling)

// annotated sets the annotations of a manifest, given as keys and values.
func annotated(pairs ...string) edit {
	annotations := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		annotations[pair[0]] = pair[1]
	}
	return set("/metadata/annotations", annotations)
}

// release is a change of the workers' template.
func release(name string) edit {
	return set(workerRay+"/env", []corev1.EnvVar{{Name: "RELEASE", Value: name}})
}

// waitRolledOut waits as a pipeline would, and then wants the same head, and so many workers that are all new.
func (c cluster) waitRolledOut(head string, old []string, workers int) {
	c.s.Helper()
	c.waitReady()
	now := names(c.workers())
	c.s.equal("old workers that are left", sets.List(sets.New(now...).Intersection(sets.New(old...))), []string{})
	c.s.equal("workers", len(now), workers)
	c.s.equal("the head", c.head(), head)
}

// rollUnderTasks updates the workers, and then tries an image that does not exist.
func (c cluster) rollUnderTasks(d driver, version string, workers int) {
	head := c.head()
	d.underTasks(c, workers+2, "a rolling update", func() {
		c.waitWorkerCount(workers)
		old := names(c.workers())
		c.edit(release("second"))
		c.waitRolledOut(head, old, workers)
	})
	d.underTasks(c, workers+2, "a bad update and its revert", func() {
		old := names(c.workers())
		c.edit(set(workerRay+"/image", "example.test/missing:1"))
		c.waitNotReady(rayv1.ReasonImagePullFailed, "the rollout has stopped", "outdated by spec.workerGroupSpecs[", "containers[0].image")
		c.edit(set(workerRay+"/image", "rayproject/ray:"+version))
		c.waitReady()
		c.s.equal("the workers", names(c.workers()), old)
	})
}

// One cluster goes through every kind of change, since starting Ray takes most of a test's time.
func TestClusterChangesUnderTasks(t *testing.T) {
	s := quick(t)
	c := s.applyCluster(example, slices.Concat(onRay(oldRay), s.workersOnOwnNode(), []edit{
		annotated(rayv1.AnnotationUpdate, rayv1.UpdateRolling, rayv1.AnnotationProtect, rayv1.ProtectBusy), set(replicas, 1),
	})...)
	c.waitReady()
	d := c.startDriver()
	d.underTasks(c, 2, "a rolling update, a node's drain and a deletion", func() {
		head, old := c.head(), names(c.workers())
		c.edit(release("second"))
		c.waitRolledOut(head, old, 1)
		c.drainOwnNode()
		s.kubectl("delete", "pod", c.workers()[0].Name)
		c.waitWorkerCount(1)
	})
	s.step("without its driver, the cluster is suspended", func() {
		c.annotate(rayv1.AnnotationIdleTimeout + "=4s")
		c.waitCondition(rayv1.ConditionIdle, rayv1.ReasonActive)
		d.end()
		c.waitNotReady(rayv1.ReasonSuspended, "since it was idle")
		s.equal("Pods", len(c.pods()), 0)
	})
}

func TestRollingUpdateOfFourWorkers(t *testing.T) {
	for _, version := range []string{oldRay, newRay} {
		t.Run(version, func(t *testing.T) {
			c := fullAlone(t).applyCluster(example, append(onRay(version), rolling, set(replicas, 4))...)
			c.waitReady()
			c.rollUnderTasks(c.startDriver(), version, 4)
		})
	}
}

func TestRollingUpdateUnderAutoscalers(t *testing.T) {
	for _, tc := range []struct {
		by      scaler
		version string
		secured edit
	}{{native, oldRay, withTLS}, {native, newRay, withToken}, {sidecarV1, oldRay, withTLS}, {sidecarV2, newRay, withToken}} {
		t.Run(fmt.Sprint(tc.by, "-", tc.version), func(t *testing.T) {
			s := fullAlone(t)
			s.needCertManager()
			// The tasks keep the group at its largest.
			c := s.applyAutoscaled(tc.by, tc.version, tc.secured, neverIdle, set(workerPod+"/terminationGracePeriodSeconds", 30),
				set("/spec/headGroupSpec/rayStartParams/include-dashboard", "true"),
				set(replicas, 2), set(firstGroup+"/minReplicas", 2), set(firstGroup+"/maxReplicas", 2))
			c.annotate(rayv1.AnnotationUpdate + "=" + rayv1.UpdateRolling)
			d, head := c.drive(), c.head()
			d.underTasks(c, 4, "an eviction", func() {
				evicted := c.workers()[0].Name
				s.evict(evicted)
				s.wait("delete", "pod/"+evicted)
				c.waitWorkerCount(2)
			})
			if tc.by == native {
				c.rollUnderTasks(d, tc.version, 2)
				return
			}
			d.underTasks(c, 4, "at maxReplicas, a worker goes before its replacement comes", func() {
				old := names(c.workers())
				c.edit(release("second"))
				c.waitNotReady(rayv1.ReasonNoRoomToSurge, rayv1.AnnotationMaxUnavailable)
				c.annotate(rayv1.AnnotationMaxUnavailable + "=1")
				c.waitRolledOut(head, old, 2)
			})
			d.underTasks(c, 2, "below maxReplicas, the replacement comes first", func() {
				old := names(c.workers())
				c.annotate(rayv1.AnnotationMaxUnavailable + "=0")
				c.edit(release("third"), set(firstGroup+"/maxReplicas", 4))
				s.wait("condition=UpToDate", "raycluster/"+c.name)
				s.equal("old workers are left", sets.New(names(c.workers())...).HasAny(old...), false)
			})
		})
	}
}

func TestRollingUpdateWaitsForWork(t *testing.T) {
	s := fullAlone(t)
	c := s.applyCluster(example, append(onRay(oldRay), rolling, set(replicas, 1), set(firstGroup+"/numOfHosts", 2))...)
	c.waitReady()
	d, head, old := c.startDriver(), c.head(), names(c.workers())
	s.step("a replica with a task on one host goes whole, once the task's result has been fetched", func() {
		w := d.tasks(1, oneCPU)
		w.waitHosts()
		c.edit(release("second"))
		c.waitCondition(rayv1.ConditionDraining, rayv1.ReasonWaitingForWork, "holds 1 task (hold)")
		s.stopOperator(operator.namespace)()
		w.finish()
		c.waitCondition(rayv1.ConditionDraining, rayv1.ReasonWaitingForWork, "MiB of objects")
		s.equal("both old hosts are there", sets.New(names(c.workers())...).HasAll(old...), true)
		w.release()
		_, progress := s.runPlugin(0, "", "rollout", "status", c.name)
		s.Log(progress)
		c.waitRolledOut(head, old, 2)
	})
	s.step("an actor ends at the drain timeout", func() {
		old := names(c.workers())
		d.actor().waitHosts()
		c.edit(release("third"))
		c.waitCondition(rayv1.ConditionReady, rayv1.ReasonRollingOut, "holds 1 actor (Resident)")
		c.annotate(rayv1.AnnotationDrainTimeout + "=1s")
		c.waitRolledOut(head, old, 2)
		c.waitEvent("DrainTimedOut: .*Resident.*")
	})
}

func TestNewRayWaitsForJobs(t *testing.T) {
	s := fullAlone(t)
	s.startCounter()
	c := s.applyCluster(example, append(onRay(oldRay), set(replicas, 1))...)
	c.waitReady()
	head, first := c.head(), c.startHeld("first")
	var second job
	s.step("the head and a new job wait, and a new worker matches the running head", func() {
		c.edit(append(onRay(newRay), rolling, set(replicas, 2))...)
		c.waitNotReady(rayv1.ReasonHeadUpdatePending, "waiting for RayJob first", "spec.rayVersion")
		second = c.applyJob("second", rayv1.RayJobSpec{Entrypoint: "ray --version"})
		second.waitNotReady(rayv1.ReasonHeadUpdatePending, "new RayJobs wait")
		s.wait("jsonpath={.status.readyWorkerReplicas}=2", "raycluster/"+c.name)
	})
	s.step("the cluster restarts once the job has ended", func() {
		for _, j := range first {
			j.release()
			j.waitSucceeded()
		}
		second.waitSucceeded()
		s.holds("the second job's log", second.submitterLog(), newRay)
		s.equal("Ray's version", c.waitRay(2).Version, newRay)
		s.equal("the old head is left", c.head() == head, false)
	})
	s.step("a restart waits for a driver, unless it is told not to", func() {
		head := c.head()
		c.startDriver().requestCPUs(0)
		s.runPlugin(0, "", "rollout", "restart", c.name)
		c.waitNotReady(rayv1.ReasonHeadUpdatePending, "waiting for driver")
		s.runPlugin(0, "", "rollout", "restart", c.name, "--now")
		s.runPlugin(0, "", "rollout", "status", c.name)
		s.equal("the old head is left", c.head() == head, false)
	})
}

func TestHelmWaitsForARollout(t *testing.T) {
	s := fullAlone(t)
	values := smallCluster + "annotations: {raykeeper.io/update: rolling}\n"
	s.helm(values, "install", "demo", clusterChart, "--wait")
	c := cluster{s, "demo-kuberay"}
	old := names(c.workers())
	const edit = "worker.containerEnv[0].name=RELEASE,worker.containerEnv[0].value=second"
	s.helm(values, "upgrade", "demo", clusterChart, "--wait", "--set", edit)
	now := names(c.workers())
	s.equal("one worker, which is new", len(now) == 1 && now[0] != old[0], true)
}

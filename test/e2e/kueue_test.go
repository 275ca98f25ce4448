package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestKueueQueuesAJob(t *testing.T) {
	s := besideKueue(t)
	s.startCounter()
	// Kueue writes a template for the submitter, which must not cost it what it takes from the head.
	privately := []edit{
		set(headPod+"/imagePullSecrets", inline("[{name: registry}]")), set(headPod+"/securityContext", inline("{runAsNonRoot: true}")),
	}
	j, run := job{s.scene, "example"}, 0
	s.goesThroughTheQueue("2", func() {
		own := under("/spec/rayClusterSpec", slices.Concat(onRay(oldRay), stopQuickly, privately)...)
		s.apply("../../examples/rayjob.yaml", append(own, queued, set("/spec/entrypoint", held(j.name)))...)
	}, func() {
		j.waitNotReady(rayv1.ReasonSuspended, "queue")
		s.waitGone("pods", "-l", j.submitterLabel())
	}, func() {
		run++
		j.waitRunning(run)
		s.placedByKueue(rayv1.LabelCluster, 2)
		s.placedByKueue(j.submitterLabel(), 1)
		var submitters corev1.PodList
		s.get(&submitters, "pods", "-l", j.submitterLabel())
		s.equal("the submitter's pull secrets", submitters.Items[0].Spec.ImagePullSecrets,
			[]corev1.LocalObjectReference{{Name: "registry"}})
		s.equal("the submitter's runAsNonRoot", submitters.Items[0].Spec.SecurityContext.RunAsNonRoot, new(true))
	})
	s.step("its end frees the quota", func() {
		j.release()
		j.waitSucceeded()
		s.waitUsed("0")
		s.waitGone("rayclusters")
		s.equal("runs", j.runs(), 2)
		s.equal("workloads", len(strings.Fields(s.kubectl("get", "workloads", "-o", "name"))), 1)
	})
}

func TestKueueQueuesACluster(t *testing.T) {
	s := besideKueue(t)
	c := cluster{s.scene, "example"}
	s.goesThroughTheQueue("1500m", func() {
		s.apply(example, slices.Concat(onRay(oldRay), stopQuickly, []edit{queued, set(replicas, 1)})...)
	}, func() {
		c.waitNotReady(rayv1.ReasonSuspended, "when Kueue admits it")
	}, func() {
		c.waitRay(1)
		s.placedByKueue(rayv1.LabelCluster, 2)
		c.waitCondition(rayv1.ConditionUpToDate, rayv1.ReasonUpToDate)
	})
	s.step("asleep, it keeps its quota", func() {
		c.annotate(rayv1.AnnotationIdleTimeout + "=4s")
		c.waitNotReady(rayv1.ReasonSuspended, "since it was idle")
		c.annotate(rayv1.AnnotationIdleTimeout + "=1h")
		s.waitUsed("1500m")
	})
	s.step("preempted in its sleep, it wakes only with its quota", func() {
		s.hog("4")
		j := c.applyJob("morning", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: "true"})
		s.eventually(func() error {
			why, asleep := c.get().Annotations[rayv1.AnnotationSuspended]
			return failIf(asleep, "the cluster still sleeps: %s", why)
		})
		s.waitQueued()
		s.removeHog()
		j.waitSucceeded()
	})
	s.step("deleted for being idle, it frees the quota", func() {
		c.annotate(rayv1.AnnotationIdleTimeout+"=4s", rayv1.AnnotationIdleAction+"="+rayv1.IdleDelete)
		s.waitGone("rayclusters")
		s.waitUsed("0")
	})
}

func TestKueueQueuesAService(t *testing.T) {
	s := besideKueue(t)
	var r rayService
	serves := func() {
		r.waitSettled()
		r.waitAnswers()
		s.placedByKueue(rayv1.LabelCluster, 2)
		s.equal("clusters", len(strings.Fields(s.kubectl("get", "rayclusters", "-o", "name"))), 1)
	}
	s.goesThroughTheQueue("1500m", func() { r = s.createService(oldRay, queued) }, func() {
		r.waitPhrase("Kueue sets on admission")
	}, serves)
	s.step("an edited template goes through the queue again", func() {
		old := r.active()
		r.edit(pythonPath("/code:/second")...)
		s.waitGone("rayclusters", "--field-selector", "metadata.name="+old.name)
		serves()
		s.waitUsed("1500m")
	})
	s.step("its deletion frees the quota", func() {
		s.kubectl("delete", "rayservice", r.name)
		s.waitUsed("0")
	})
}

// waitPhrase waits until some condition says this.
func (r rayService) waitPhrase(phrase string) {
	r.s.Helper()
	r.waitStatus(func(status rayv1.RayServiceStatus) error {
		says := func(c metav1.Condition) bool { return strings.Contains(c.Message, phrase) }
		return failIf(!slices.ContainsFunc(status.Conditions, says), "want %q in %+v", phrase, status.Conditions)
	})
}

func TestKueueLeavesAnElasticServiceOneCluster(t *testing.T) {
	s := besideKueue(t)
	r := s.applyService(oldRay, queued, annotated(), elastic)
	old := r.active()
	s.step("an upgrade says why it waits, and the old cluster serves", func() {
		r.edit(pythonPath("/code:/second")...)
		r.waitPhrase("Kueue admits one cluster for a service")
		r.waitAnswers()
	})
	s.step("the way out works", func() {
		r.edit(set("/spec/suspend", true))
		s.waitGone("rayclusters")
		r.edit(set("/spec/suspend", false))
		s.equal("it has a new cluster", r.waitSettled().name != old.name, true)
		r.waitAnswers()
		s.waitUsed("1500m")
	})
}

func TestKueueQueuesScheduledRuns(t *testing.T) {
	s := besideKueue(t)
	s.hog("4")
	const template = "/spec/jobTemplate"
	head := under(template+"/rayClusterSpec", set("/spec/rayVersion", oldRay), set(headRay+"/image", "rayproject/ray:"+oldRay))
	s.apply("../../examples/raycronjob.yaml", append(head, queued, set("/spec/schedule", "* * * * *"), set(template+"/entrypoint", "true"),
		annotated(rayv1.AnnotationConcurrency, "forbid"))...)
	s.waitQueued()
	first := job{s.scene, s.kubectl("get", "rayjobs", "-o", "jsonpath={.items[0].metadata.name}")}
	first.waitNotReady(rayv1.ReasonSuspended, "queue")
	cluster{s.scene, "example"}.waitEvent("JobAlreadyActive: .*")
	s.removeHog()
	first.waitSucceeded()
	s.eventually(func() error {
		jobs := strings.Fields(s.kubectl("get", "rayjobs", "-o", "name"))
		return failIf(len(jobs) < 2, "only %q have run", jobs)
	})
	s.kubectl("patch", "raycronjob/example", "--type=merge", "-p", `{"spec": {"suspend": true}}`)
	s.wait("condition=Complete", "rayjobs", "--all")
	s.waitUsed("0")
}

// scheduledWorkers counts the workers that hold room on a node.
func (c cluster) scheduledWorkers() (count int) {
	for _, pod := range c.workers() {
		if pod.Spec.NodeName != "" {
			count++
		}
	}
	return count
}

func TestKueueBoundsAnAutoscaledCluster(t *testing.T) {
	for _, by := range []scaler{native, sidecarV2} {
		t.Run(string(by), func(t *testing.T) {
			s := besideKueue(t)
			// This leaves room for the head and one worker.
			s.hog("2500m")
			edits := []edit{queued, elastic}
			if by != native {
				edits = []edit{queued, annotated(), elastic}
			}
			c := s.applyAutoscaled(by, oldRay, edits...)
			d := c.drive()
			var first, second work
			s.step("it grows within its quota", func() {
				first = d.tasks(1, oneCPU)
				first.waitHosts()
				s.waitUsed("4")
			})
			s.step("the next worker waits for quota", func() {
				second = d.tasks(1, oneCPU)
				s.wait("jsonpath={.status.pendingWorkloads}=1", "localqueue/ray")
				c.waitNotReady(rayv1.ReasonSchedulingGated)
				s.equal("scheduled workers", c.scheduledWorkers(), 1)
				s.removeHog()
				second.waitHosts()
				s.waitUsed("2")
			})
			s.step("shrinking frees the quota", func() {
				first.release()
				second.release()
				c.waitWorkers()
				s.waitUsed("1")
			})
			s.step("it grows again", d.grow)
			c.waitCondition(rayv1.ConditionUpToDate, rayv1.ReasonUpToDate)
		})
	}
}

// Kueue requeues a cluster whose containers are edited, unless it is elastic. A restart edits nothing.
func TestKueueKeepsItsCountThroughARollout(t *testing.T) {
	for name, tc := range map[string]struct {
		edits  []edit
		change func(cluster)
	}{
		"elastic": {[]edit{elastic}, func(c cluster) { c.edit(release("second")) }},
		"fixed":   {nil, func(c cluster) { c.edit(set(firstGroup+"/rayStartParams/object-store-memory", "210000000")) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := besideKueue(t)
			c := s.applyCluster(example, slices.Concat(onRay(oldRay), []edit{queued, rolling}, tc.edits)...)
			c.waitReady()
			s.hog("2")
			head, old := c.head(), names(c.workers())
			c.startDriver().underTasks(c, 3, "a rolling update", func() {
				tc.change(c)
				s.eventually(func() error {
					if scheduled := c.scheduledWorkers(); scheduled > 2 {
						s.Fatalf("%d workers are scheduled, and Kueue has admitted 2", scheduled)
					}
					left := slices.DeleteFunc(names(c.workers()), func(name string) bool { return !slices.Contains(old, name) })
					return failIf(len(left) > 0, "%q are still there", left)
				})
				c.waitRolledOut(head, old, 2)
			})
			s.waitUsed("4")
		})
	}
}

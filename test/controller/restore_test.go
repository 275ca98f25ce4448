package controller

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// backedUp are the kinds of a backup, children before their owners.
var backedUp = [][2]string{
	{"v1", "ServiceAccount"}, {"v1", "Pod"}, {"v1", "Service"}, {"networking.k8s.io/v1", "Ingress"},
	{"rbac.authorization.k8s.io/v1", "Role"}, {"rbac.authorization.k8s.io/v1", "RoleBinding"}, {"batch/v1", "Job"},
	{"ray.io/v1", "RayCluster"}, {"ray.io/v1", "RayJob"}, {"ray.io/v1", "RayService"}, {"ray.io/v1", "RayCronJob"},
}

func (s *scene) everything() (objects []unstructured.Unstructured) {
	s.Helper()
	for _, kind := range backedUp {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.FromAPIVersionAndKind(kind[0], kind[1]+"List"))
		s.must(s.client.List(s.Context(), list))
		objects = append(objects, list.Items...)
	}
	return slices.DeleteFunc(objects, func(u unstructured.Unstructured) bool { return u.GetName() == "default" })
}

// loseEverything stops the operator, deletes all objects, and returns them as a backup has them.
func (s *scene) loseEverything() (backup []unstructured.Unstructured) {
	s.Helper()
	s.waitQuiet(time.Second)
	s.stopOperator()
	backup = s.everything()
	for i := range backup {
		u := &backup[i]
		s.destroy(u)
		delete(u.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields"} {
			unstructured.RemoveNestedField(u.Object, "metadata", field)
		}
		if address, _, _ := unstructured.NestedString(u.Object, "spec", "clusterIP"); address != "None" {
			unstructured.RemoveNestedField(u.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(u.Object, "spec", "clusterIPs")
		}
		if u.GetKind() == "Job" {
			s.must(unstructured.SetNestedField(u.Object, true, "spec", "manualSelector"))
		}
	}
	return backup
}

func (s *scene) destroy(u *unstructured.Unstructured) {
	s.Helper()
	o := object{s, u.GroupVersionKind(), u.GetName()}
	o.edit(set("/metadata/finalizers", []string{}))
	o.delete(client.PropagationPolicy(metav1.DeletePropagationBackground))
	o.waitGone()
}

func (s *scene) restore(backup []unstructured.Unstructured) {
	s.Helper()
	for i := range backup {
		s.must(client.IgnoreAlreadyExists(s.client.Create(s.Context(), backup[i].DeepCopy())))
	}
}

func namesOf(objects []unstructured.Unstructured) (names []string) {
	for _, u := range objects {
		names = append(names, u.GetKind()+"/"+u.GetName())
	}
	return names
}

// waitAdopted waits until the namespace has the backup's objects and no others, each with an owner
// but for the roots.
func (s *scene) waitAdopted(backup []unstructured.Unstructured, roots ...string) {
	s.Helper()
	s.eventually(func() error {
		now := s.everything()
		owned := func(u unstructured.Unstructured) bool { return metav1.GetControllerOf(&u) != nil }
		ownerless := slices.DeleteFunc(slices.Clone(now), owned)
		if err := differ("objects", namesOf(now), namesOf(backup)); err != nil {
			return err
		}
		return differ("objects without an owner", namesOf(ownerless), roots)
	})
}

func TestRestoredClusterAdoptsItsChildren(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(append([]edit{withSidecar}, everyChild...)...)
	backup := s.loseEverything()
	s.restore(backup)
	pods := c.pods()
	s.startOperator()
	c.waitReady()
	s.waitAdopted(backup, "RayCluster/demo")
	c.keeps(pods)
}

func TestPodsRestoredAfterTheirClusterLeaveOneHead(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	backup := s.loseEverything()
	s.startOperator()
	s.restore(backup[len(backup)-1:])
	c.waitReady()
	head := c.head()
	s.restore(backup)
	s.eventually(func() error { return differ("Pods", len(c.pods()), 3) })
	c.waitReady()
	s.equal("the head", c.head().UID, head.UID)
}

func TestClusterThatIsBeingOrphanedAdoptsNothing(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	s.waitQuiet(time.Second)
	defer s.api.pauseWatch("rayclusters")()
	c.delete(client.PropagationPolicy(metav1.DeletePropagationOrphan))
	freed := []object{s.service("demo-head-svc"), s.object("v1", "Pod", c.head().Name)}
	s.api.forget()
	for _, o := range freed {
		o.edit(remove("/metadata/ownerReferences"))
	}
	s.eventually(func() error {
		return differ("it has asked", len(s.api.requests(mentions("rayclusters/demo"))) > 1, true)
	})
	s.waitQuiet(time.Second)
	for _, o := range freed {
		s.equal("the owners of "+o.name, len(o.get().GetOwnerReferences()), 0)
	}
}

func TestRestoredJobThatHadEndedDoesNotRunAgain(t *testing.T) {
	t.Parallel()
	conditions := map[rayv1.JobStatus]string{rayv1.JobSucceeded: rayv1.ConditionComplete, rayv1.JobFailed: rayv1.ConditionFailed}
	for result, condition := range conditions {
		t.Run(string(result), func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob()
			j.raySays(result)
			j.waitCondition(condition, metav1.ConditionTrue, "")
			summary := func() string {
				status := j.status()
				outcome := fmt.Sprint(status.JobDeploymentStatus, status.JobStatus, status.Reason, *status.Succeeded, *status.Failed)
				return fmt.Sprint(outcome, status.JobID, status.RayClusterName, status.EndTime)
			}
			before := summary()
			backup := s.loseEverything()
			s.restore(backup)
			s.startOperator()
			j.waitCondition(rayv1.ConditionRestored, metav1.ConditionTrue, "", rayv1.AnnotationRecord)
			s.waitAdopted(backup, "RayJob/work")
			s.equal("its result", summary(), before)
			j.wantSubmissions(1)
		})
	}
}

func TestCopyOfAnEndedJobWithOtherWorkRuns(t *testing.T) {
	s := newScene(t)
	j := s.runningJob()
	j.succeed()
	s.waitQuiet(time.Second)
	annotations := set("/metadata/annotations", j.get().GetAnnotations())
	s.runningJob(annotations, nameIs("again"))
	j.delete()
	j.waitGone()
	s.runningJob(annotations, set("/spec/entrypoint", "python mended.py"))
}

func TestRestoredJobGoesOnWithItsCluster(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		mode        rayv1.SubmissionMode
		ownersFirst bool
	}{
		"HTTPMode": {rayv1.HTTPMode, false}, "K8sJobMode": {rayv1.K8sJobMode, false}, "owners first": {rayv1.HTTPMode, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			j := s.createJob(inMode(tc.mode))
			j.waitState(rayv1.JobDeploymentRunning)
			j.raySays(rayv1.JobRunning)
			j.waitRunning()
			before := j.status()
			backup := s.loseEverything()
			j.dashboard.SetSession("after the restore")
			j.dashboard.Forget(before.JobID)
			if tc.ownersFirst {
				s.startOperator()
				s.restore(backup[len(backup)-1:])
				j.waitState(rayv1.JobDeploymentRunning)
				s.restore(backup)
			} else {
				s.restore(backup)
				s.startOperator()
			}
			j.waitState(rayv1.JobDeploymentRunning)
			if tc.mode == rayv1.K8sJobMode {
				s.waitAdopted(backup, "RayJob/work")
				j.raySays(rayv1.JobRunning)
			}
			j.waitRunning()
			after := j.status()
			s.equal("its cluster and id", []string{after.RayClusterName, after.JobID}, []string{before.RayClusterName, before.JobID})
			s.equal("clusters", s.countClusters(), 1)
		})
	}
}

func TestJobThatIsCreatedAgainOverItsRunningClusterIsNotSubmittedAgain(t *testing.T) {
	s := newScene(t)
	j := s.runningJob(set("/spec/jobId", "mine"))
	s.waitQuiet(time.Second)
	s.stopOperator()
	c, saved := j.cluster(), j.get()
	pods := c.pods()
	s.destroy(saved)
	c.edit(remove("/metadata/ownerReferences"))
	s.service("work-head-svc").edit(remove("/metadata/ownerReferences"))
	s.must(s.client.Create(t.Context(), s.edited(saved, []edit{remove("/metadata/resourceVersion")})))
	s.startOperator()
	j.waitRunning()
	s.equal("the cluster's owner", c.get().GetOwnerReferences(), j.ownerReference())
	c.keeps(pods)
	j.wantSubmissions(1)
}

func TestRestoredServiceKeepsItsClusters(t *testing.T) {
	t.Parallel()
	for name, upgrading := range map[string]bool{"at rest": false, "in mid-upgrade": true} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			v := s.readyService()
			if upgrading {
				next := s.listenServe()
				next.hold()
				v.edit(next.leadsHere()...)
				v.pending().waitReady()
			}
			roles := func() []string {
				status := v.status()
				return []string{status.ActiveServiceStatus.RayClusterName, status.PendingServiceStatus.RayClusterName}
			}
			before, active := roles(), v.active()
			backup := s.loseEverything()
			s.restore(backup)
			s.api.forget()
			s.startOperator()
			s.waitAdopted(backup, "RayService/shop")
			v.waitServedBy(active)
			s.equal("the active and the pending cluster", roles(), before)
			s.wantClustersCreated(0)
		})
	}
}

func TestRestoredScheduleAdoptsOnlyItsEarlierJobs(t *testing.T) {
	s := newIdleScene(t)
	cron := s.create(cronManifest)
	ownerless := func(tick time.Time) object {
		return s.create(jobManifest,
			nameIs(desired.ScheduledJobName(cron.name, tick)),
			set("/spec/managedBy", rayv1.ManagedByMultiKueue),
			set(label(rayv1.LabelCronJob), cron.name),
			annotate(rayv1.AnnotationScheduledAt, tick.Format(time.RFC3339)))
	}
	now := time.Now().UTC()
	earlier, setFree := ownerless(now.AddDate(0, 0, -3)), ownerless(now.AddDate(0, 0, 3))
	s.config.Clock = clocktesting.NewFakeClock(cron.get().GetCreationTimestamp().Time)
	s.startOperator()
	s.eventually(func() error { return differ("its owner", earlier.get().GetOwnerReferences(), cron.ownerReference()) })
	cron.waitReady()
	s.waitQuiet(time.Second)
	s.equal("the owners of the other", len(setFree.get().GetOwnerReferences()), 0)
	s.equal("jobs created for the ticks since", len(s.api.requests(creates("rayjobs"))), 0)
}

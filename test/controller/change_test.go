package controller

import (
	"encoding/hex"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
	"github.com/raykeeper/raykeeper/internal/task/preview"
)

var (
	withRolling    = annotate(rayv1.AnnotationUpdate, rayv1.UpdateRolling)
	withProtection = annotate(rayv1.AnnotationProtect, rayv1.ProtectBusy)
	newPoolImage   = set(poolRay+"/image", "ray:2")
)

// liveCluster is a cluster with stand-ins for its GCS and its dashboard. Each Pod joins Ray, idle, as it becomes ready.
type liveCluster struct {
	nativeCluster
	dashboard *raytest.Dashboard
}

func (s *scene) createLive(edits ...edit) liveCluster {
	s.Helper()
	gcs, port := s.listenAsGCS()
	dashboard, params := s.listenDashboard()
	params["port"] = port
	c := liveCluster{nativeCluster{gcs: gcs}, dashboard}
	joiner := c
	for _, group := range []string{rayv1.HeadGroupName, "pool"} {
		s.kubelet.hold(group, func(pod *corev1.Pod) corev1.PodStatus {
			joiner.join(ray.NodeIdle, *pod)
			return ready(pod)
		})
	}
	c.cluster = s.readyCluster(append([]edit{set(head+"/rayStartParams", params)}, edits...)...)
	return c
}

func (c cluster) waitUpToDate() {
	c.s.Helper()
	c.waitCondition(rayv1.ConditionUpToDate, metav1.ConditionTrue, rayv1.ReasonUpToDate)
	c.waitReady()
}

func (c cluster) waitRevisions(want int) {
	c.s.Helper()
	c.s.eventually(func() error {
		var list appsv1.ControllerRevisionList
		c.s.must(c.s.client.List(c.s.Context(), &list))
		return differ("revisions", len(list.Items), want)
	})
}

func TestOutdatedPodsShow(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before := c.pods()
	s.stopOperator()
	c.edit(newPoolImage)
	s.startOperator()
	const message = "2 of 3 Pods outdated by spec.workerGroupSpecs[pool].template.spec.containers[0].image"
	c.waitCondition(rayv1.ConditionUpToDate, metav1.ConditionFalse, rayv1.ReasonOutdated, message)
	s.equal("kubectl get shows that", strings.Contains(c.row(), message), true)
	c.waitReady()
	s.waitQuiet(500 * time.Millisecond)
	c.keeps(before)

	for _, pod := range c.group("pool") {
		s.deletePod(pod)
	}
	c.waitUpToDate()
	s.deletePod(c.head())
	c.waitRevisions(1)
}

// An earlier release made Pods, and kept no revisions.
func TestPodsWithoutARecordAreUpToDateUntilAnEdit(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before := c.pods()
	s.stopOperator()
	s.must(s.client.DeleteAllOf(s.Context(), &appsv1.ControllerRevision{}))
	c.edit(newPoolImage, withRolling)
	s.startOperator()
	c.waitUpToDate()
	c.waitRevisions(2)
	s.waitQuiet(500 * time.Millisecond)
	c.keeps(before)

	c.edit(set(poolRay+"/image", "ray:3"))
	c.waitCondition(rayv1.ConditionUpToDate, metav1.ConditionFalse, rayv1.ReasonRollingOut, "image")
}

func TestNoPodIsMadeWhileTheRecordOfItsSpecFails(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]fault{
		"an error":       refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError),
		"a conflict":     refuse(http.StatusConflict, metav1.StatusReasonConflict),
		"a lost request": dropRequest,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			var mended atomic.Bool
			s.api.inject(1<<30, func(r request) bool { return creates("controllerrevisions")(r) && !mended.Load() }, failure)
			c := s.createCluster()
			c.waitNotReady(rayv1.ReasonAPIError, "cannot keep a record of the spec")
			s.equal("Pods", len(c.pods()), 0)
			mended.Store(true)
			c.waitReady()
		})
	}
}

func TestClusterRunsWithoutTheRightToRevisions(t *testing.T) {
	s := newIdleScene(t)
	denied := blind("apps", "controllerrevisions")
	s.namespacedRole().without(denied...)
	s.waitOperatorMayNot(denied[0])
	s.startOperator()
	c := s.readyCluster()
	c.edit(newPoolImage)
	c.waitCondition(rayv1.ConditionUpToDate, metav1.ConditionUnknown, rayv1.ReasonPermissionDenied, "controllerrevisions")
	c.waitReady()
}

func TestRolloutWaitsForABusyWorker(t *testing.T) {
	s := newScene(t)
	c := s.createLive(withRolling, addGroup("other", 0))
	old, headPod := c.group("pool"), c.head()
	busy := raytest.ID(old[0].Name)
	c.join(ray.NodeRunning, old[0])
	c.dashboard.SetWork(nil, []ray.Task{{Name: "train", Node: hex.EncodeToString(busy[:])}})

	c.edit(newPoolImage)
	c.waitNotReady(rayv1.ReasonRollingOut, "Pod "+old[0].Name+" holds 1 task (train)")
	s.restartOperator()
	s.waitQuiet(time.Second)
	s.equal("old workers that are left", shared(c.group("pool"), old), 1)
	s.equal("the first to be drained", c.gcs.Drains()[0].Pod, old[1].Name)

	c.join(ray.NodeDead, old[0])
	c.waitUpToDate()
	c.waitGroup("pool", 2, old...)
	s.equal("the head", c.head().UID, headPod.UID)
	s.waitQuiet(time.Second)
	s.equal("the record of drains", c.get().GetAnnotations()[rayv1.AnnotationDrains], "")

	c.foretell(preview.RollingUpdate, "spec.workerGroupSpecs[0].template.spec.containers[0].image", set(poolRay+"/image", "ray:3"))
}

func TestRolloutWithoutRoom(t *testing.T) {
	s := newScene(t)
	c := s.createLive(withRolling)
	before, quota := c.pods(), s.fullQuota(3)
	c.edit(newPoolImage)
	c.waitNotReady(rayv1.ReasonQuotaExceeded, "no room to surge", rayv1.AnnotationMaxUnavailable)
	c.keeps(before)

	c.edit(annotate(rayv1.AnnotationMaxUnavailable, "1"))
	c.waitGroup("pool", 1)
	s.must(s.client.Delete(s.Context(), quota))
	c.waitUpToDate()
}

func TestNativeAutoscalerKeepsItsSizeThroughARollout(t *testing.T) {
	s := newScene(t)
	c := s.createLive(withRolling, withAutoscaling, withNative, set("/spec/autoscalerOptions", inline(`{idleTimeoutSeconds: 86400}`)))
	c.waitAutoscaling()
	old := c.group("pool")
	c.edit(newPoolImage)
	generation := c.get().GetGeneration()
	c.waitUpToDate()
	c.waitRounds()
	c.waitGroup("pool", 2, old...)
	s.equal("the generation", c.get().GetGeneration(), generation)
}

func TestHeadUpdateHoldsJobsAndKeepsWorkersMatching(t *testing.T) {
	s := newScene(t)
	c := s.createLive()
	oldHead, oldImage := c.head(), c.group("pool")[0].Spec.Containers[0].Image
	c.dashboard.SetJob("by-hand", ray.Job{Status: string(rayv1.JobRunning)})
	c.edit(withRolling, newPoolImage, set(headRay+"/image", "ray:2"), set(replicas, 3))
	c.waitNotReady(rayv1.ReasonHeadUpdatePending, "job by-hand")
	j := rayJob{s.create(jobManifest, remove("/spec/rayClusterSpec"), set("/spec/clusterSelector/ray.io~1cluster", c.name)), c.dashboard}
	j.waitNotReady(rayv1.ReasonHeadUpdatePending)
	s.restartOperator()
	c.edit(set(replicas, 4))
	for _, pod := range c.waitGroup("pool", 4) {
		s.equal("the image of "+pod.Name, pod.Spec.Containers[0].Image, oldImage)
	}
	s.equal("submissions", len(c.dashboard.Submissions()), 0)

	c.dashboard.Forget("by-hand")
	j.waitRunning()
	c.waitUpToDate()
	s.equal("the old head is left", c.head().UID == oldHead.UID, false)
	s.equal("the workers' image", c.waitGroup("pool", 4)[0].Spec.Containers[0].Image, "ray:2")
}

func TestProtectionWithoutTheRightToReadNodes(t *testing.T) {
	s := newIdleScene(t)
	s.namespacedRole()
	s.startOperator()
	c := s.createLive(withProtection)
	c.waitCondition(rayv1.ConditionProtected, metav1.ConditionFalse, rayv1.ReasonNodesUnreadable, "no worker leaves a cordoned node")
	budget, busy := s.object("policy/v1", "PodDisruptionBudget", "demo-busy"), c.group("pool")[0]
	budget.get()
	waitLabel := func(want string) {
		s.Helper()
		s.eventually(func() error {
			return differ("the label", s.object("v1", "Pod", busy.Name).get().GetLabels()[rayv1.LabelBusy], want)
		})
	}
	c.join(ray.NodeRunning, busy)
	waitLabel("true")
	s.waitQuiet(2 * time.Second)
	s.equal("requests for Nodes", len(s.api.requests(func(r request) bool { return strings.HasSuffix(r.path, "/nodes") })), 0)

	c.edit(annotate(rayv1.AnnotationProtect, rayv1.ProtectNone))
	budget.waitGone()
	waitLabel("false")
}

func TestSilentHeadIsNeverIdle(t *testing.T) {
	s := newScene(t)
	c := s.createLive()
	before := c.pods()
	c.dashboard.Garble()
	c.edit(annotate(rayv1.AnnotationIdleTimeout, "1s"))
	c.waitCondition(rayv1.ConditionIdle, metav1.ConditionUnknown, rayv1.ReasonDashboardUnreachable)
	c.keeps(before)

	// Ray Data leaves this actor behind.
	c.dashboard.SetWork([]ray.Actor{{Class: "_StatsActor"}}, nil)
	c.dashboard.Heal()
	c.waitNotReady(rayv1.ReasonSuspended, "since it was idle")
	s.equal("the generation", c.get().GetGeneration(), int64(1))
	s.equal("kubectl get shows the last activity", strings.Contains(c.row(), "last activity=<nil>"), false)
	s.waitQuiet(time.Second)
}

// The annotation can land just after a job has begun.
func TestClusterDoesNotFallAsleepUnderAJob(t *testing.T) {
	s := newScene(t)
	j, start := s.createSharedJob()
	c := start()
	j.waitRunning()
	before := c.pods()
	c.edit(annotate(rayv1.AnnotationSuspended, rayv1.SuspendedIdle))
	s.eventually(func() error { return differ("the annotation", c.get().GetAnnotations()[rayv1.AnnotationSuspended], "") })
	s.waitCaughtUp()
	c.keeps(before)
	j.waitRunning()
}

func TestDefaultAnnotationsReachOnlyNewObjects(t *testing.T) {
	s := newScene(t)
	old := s.readyCluster(nameIs("old"))
	s.config.DefaultAnnotations = map[string]string{
		rayv1.AnnotationUpdate: rayv1.UpdateRolling, rayv1.AnnotationDrainTimeout: "5m", rayv1.AnnotationLogTail: "false",
	}
	s.restartOperator()
	settings := func(o object) (got []string) {
		for _, key := range []string{rayv1.AnnotationUpdate, rayv1.AnnotationDrainTimeout, rayv1.AnnotationLogTail} {
			got = append(got, o.get().GetAnnotations()[key])
		}
		return got
	}
	own := s.readyCluster(nameIs("own"), annotate(rayv1.AnnotationDrainTimeout, "2h"))
	s.equal("a cluster with a value of its own", settings(own.object), []string{"rolling", "2h", ""})
	s.equal("one that could not roll", settings(s.readyCluster(recreate).object), []string{"", "5m", ""})
	j := s.runningJob()
	s.equal("a job", settings(j.object), []string{"", "", "false"})
	s.equal("its cluster", settings(j.cluster().object), []string{"rolling", "5m", "false"})
	s.equal("an existing cluster", settings(old.object), []string{"", "", ""})
}

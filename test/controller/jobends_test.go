package controller

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestFinalStateWaitsForTheSubmitter(t *testing.T) {
	s := newScene(t)
	j := s.submittedJob(set("/spec/shutdownAfterJobFinishes", true), remove(jobGroups))
	c := j.cluster()
	j.raySays(rayv1.JobFailed)
	j.waitNotReady(rayv1.ReasonEnding, "submitter")
	s.waitQuiet(time.Second)
	status := j.status()
	s.equal("jobStatus", status.JobStatus, rayv1.JobFailed)
	s.equal("the state", status.JobDeploymentStatus, rayv1.JobDeploymentRunning)
	s.equal("clusters", s.countClusters(), 1)

	// With no event of the RayJob, only the pass that stores the end can clean up.
	resume := s.api.pauseWatch("rayjobs")
	j.endSubmitter()
	c.waitGone()
	s.equal("the state", j.status().JobDeploymentStatus, rayv1.JobDeploymentFailed)
	resume()
	s.service("work-head-svc").waitGone()
	j.submitter().get()
}

func TestSubmitterOfALostJobIsToldToEnd(t *testing.T) {
	s := newScene(t)
	j := s.submittedJob()
	pod := j.startSubmitterPod()
	s.deletePod(j.cluster().head())
	s.eventually(func() error {
		return differ("the annotation", s.object("v1", "Pod", pod.Name).get().GetAnnotations()[rayv1.AnnotationDismissed], "true")
	})
	s.equal("jobStatus", j.status().JobStatus, rayv1.JobFailed)
	j.failSubmitter()
	j.waitFailed(rayv1.ReasonAppFailed, "was deleted")
	j.submitter().get()
}

func TestDeadlineStopsTheJobInRayOnceItsDashboardIsBack(t *testing.T) {
	s := newScene(t)
	j, start := s.createSharedJob()
	start()
	j.waitRunning()
	j.dashboard.Fail(http.StatusBadGateway)
	j.edit(set("/spec/activeDeadlineSeconds", 1))
	j.waitFailed(rayv1.ReasonDeadline)
	s.equal("jobStatus", j.status().JobStatus, rayv1.JobFailed)
	s.restartOperator()
	j.dashboard.Heal()
	j.waitRay(rayv1.JobStopped)
	s.equal("jobs stopped", j.dashboard.Stops(), []string{j.status().JobID})
	s.waitQuiet(time.Second)
}

func TestHeadThatFailsAtEachStartFailsTheJob(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold(rayv1.HeadGroupName, exited(corev1.PodFailed, 7, "Error"))
	j := s.createJob(remove(jobGroups))
	j.waitFailed(rayv1.ReasonAppFailed, "failed to start 4 times", "code 7")
	s.restartOperator() // That forgets the back-off, so another head would follow at once.
	// A suspended cluster needs no head, and shows that the new operator has caught up.
	s.createCluster(set("/spec/suspend", true)).waitNotReady(rayv1.ReasonSuspended)
	s.waitQuiet(time.Second)
	s.equal("heads", len(s.api.requests(creates("pods"), mentions(j.status().RayClusterName))), diagnose.MaxFailedStarts)
}

func TestFailureNamesTheWorkerThatWasLost(t *testing.T) {
	t.Parallel()
	for shows, fate := range map[string]fate{"it was evicted: The node was low": evicted, "ran out of memory": restarted("ray")} {
		t.Run(shows, func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob()
			worker := j.cluster().group("pool")[0]
			s.kubelet.report(&worker, fate)
			j.cluster().waitCondition(rayv1.ConditionLastPodLoss, metav1.ConditionTrue, "", shows)
			failed := ray.Job{Status: "FAILED", Message: "exit code 1", Start: time.Now().Add(-time.Hour), End: time.Now()}
			j.dashboard.SetJob(j.status().JobID, failed)
			j.waitFailed(rayv1.ReasonAppFailed, "exit code 1", worker.Name, shows)
		})
	}
}

func TestPodsThatTheOperatorAddsPassTheRestrictedStandard(t *testing.T) {
	s := newScene(t)
	const (
		enforce                  = `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`
		podSecurity       inline = `{runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}`
		containerSecurity inline = `{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}`
	)
	patch := client.RawPatch("application/merge-patch+json", []byte(enforce))
	s.must(admin.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, patch))
	s.eventually(func() error {
		return differ("a plain Pod is refused", s.client.Create(t.Context(), s.edited(plainPod, nil), client.DryRunAll) != nil, true)
	})
	edits := []edit{set("/spec/rayClusterSpec/enableInTreeAutoscaling", true)}
	for _, group := range []string{jobHeadSpec, jobGroups + "/0"} {
		edits = append(edits, set(group+"/rayStartParams/num-cpus", "1"),
			set(group+"/template/spec/securityContext", podSecurity),
			set(group+"/template/spec/containers/0/securityContext", containerSecurity))
	}
	s.submittedJob(edits...).startSubmitterPod()
}

func TestFinishedJobCostsNoRequestAndStillTakesEdits(t *testing.T) {
	s := newScene(t)
	j := s.submittedJob(set("/spec/shutdownAfterJobFinishes", true))
	j.succeed()
	s.service("work-head-svc").waitGone()
	s.waitQuiet(time.Second)
	before := j.status()

	s.stopOperator()
	s.api.forget()
	s.startOperator()
	s.waitCaughtUp()
	s.equal("requests about it", s.api.requests(mentions("/work")).String(), "")

	j.edit(set("/spec/ttlSecondsAfterFinished", 5))
	j.waitReady()
	after := j.status()
	after.ObservedGeneration, after.Conditions, before.Conditions = before.ObservedGeneration, nil, nil
	s.equal("its status", after, before)

	j.edit(remove("/spec/ttlSecondsAfterFinished"), remove("/spec/shutdownAfterJobFinishes"), deletesItselfAfter(3))
	j.waitGone()
}

func TestFinishedJobGetsWhatIsStillDueAfterARestart(t *testing.T) {
	t.Parallel()
	t.Run("its own deletion, when it has no child to wake it", func(t *testing.T) {
		s := newScene(t)
		j, start := s.createSharedJob(deletesItselfAfter(4))
		start()
		j.waitRunning()
		j.succeed()
		s.waitQuiet(time.Second)
		s.restartOperator()
		j.waitGone()
		s.equal("clusters", s.countClusters(), 1)
	})
	t.Run("the care of a child whose kind nothing else has read", func(t *testing.T) {
		s := newScene(t)
		j := s.submittedJob(set("/spec/shutdownAfterJobFinishes", true))
		j.succeed()
		s.service("work-head-svc").waitGone()
		s.waitQuiet(time.Second)
		s.stopOperator()
		j.submitter().edit(remove(label(rayv1.LabelRetired)))
		s.startOperator()
		s.eventually(func() error { return differ("its label", j.submitter().get().GetLabels()[rayv1.LabelRetired], "true") })
	})
}

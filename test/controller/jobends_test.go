package controller

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// startSubmitterPod makes the Pod that the Job controller would.
func (j rayJob) startSubmitterPod(edits ...edit) *corev1.Pod {
	j.s.Helper()
	var spec batchv1.JobSpec
	j.submitter().read("spec", &spec)
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: spec.Template.ObjectMeta, Spec: spec.Template.Spec}
	pod.Name = j.name + "-submitter"
	j.s.must(j.s.client.Create(j.s.Context(), j.s.edited(pod, edits)))
	j.s.eventually(func() error {
		if err := j.s.client.Get(j.s.Context(), client.ObjectKey{Name: pod.Name}, pod); err != nil || diagnose.PodReady(pod) {
			return err
		}
		return fmt.Errorf("Pod %s is not ready", pod.Name)
	})
	return pod
}

// submittedJob is a job in K8sJobMode whose submitter has brought it to Ray.
func (s *scene) submittedJob(edits ...edit) rayJob {
	s.Helper()
	j := s.createJob(append(edits, inMode(rayv1.K8sJobMode))...)
	j.waitState(rayv1.JobDeploymentRunning)
	j.raySays(rayv1.JobRunning)
	j.waitRunning()
	return j
}

func TestFinalStateWaitsForTheSubmitter(t *testing.T) {
	for result, final := range map[rayv1.JobStatus]rayv1.JobDeploymentStatus{
		rayv1.JobSucceeded: rayv1.JobDeploymentComplete, rayv1.JobFailed: rayv1.JobDeploymentFailed,
	} {
		t.Run(string(result), func(t *testing.T) {
			s := newScene(t)
			j := s.submittedJob(set("/spec/shutdownAfterJobFinishes", true), remove("/spec/rayClusterSpec/workerGroupSpecs"))
			c := j.cluster()
			j.raySays(result)
			j.waitNotReady(rayv1.ReasonEnding, "submitter")
			s.waitQuiet(time.Second)
			status := j.status()
			s.equal("the state", fmt.Sprint(status.JobStatus, status.JobDeploymentStatus, s.countClusters()), fmt.Sprint(result, rayv1.JobDeploymentRunning, 1))

			// With no event of the RayJob, only the pass that stores the end can clean up.
			resume := s.api.pauseWatch("rayjobs")
			j.endSubmitter()
			c.waitGone()
			s.equal("the state", j.status().JobDeploymentStatus, final)
			resume()
			s.service("work-head-svc").waitGone()
			j.submitter().get()
		})
	}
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

func TestDeadlineStopsTheJobInRay(t *testing.T) {
	for name, silent := range map[string]bool{"at once": false, "once the dashboard is back": true} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			j, start := s.createSharedJob()
			start()
			j.waitRunning()
			if silent {
				j.dashboard.Fail(http.StatusBadGateway)
			}
			j.edit(set("/spec/activeDeadlineSeconds", 1))
			j.waitFailed(rayv1.ReasonDeadline)
			if silent {
				s.equal("jobStatus", j.status().JobStatus, rayv1.JobFailed)
				s.restartOperator()
				j.dashboard.Heal()
			}
			s.eventually(func() error { return differ("jobStatus", j.status().JobStatus, rayv1.JobStopped) })
			s.equal("jobs stopped", j.dashboard.Stops(), []string{j.status().JobID})
			s.waitQuiet(time.Second)
		})
	}
}

func TestOnFailureAppliesToEveryFailure(t *testing.T) {
	for name, tc := range map[string]struct {
		strike func(*scene, rayJob)
		reason string
	}{
		"its head is evicted": {func(s *scene, j rayJob) { s.kubelet.report(new(j.cluster().head()), evicted) }, rayv1.ReasonAppFailed},
		"its deadline passes": {func(_ *scene, j rayJob) { j.edit(set("/spec/activeDeadlineSeconds", 1)) }, rayv1.ReasonDeadline},
		"its dashboard is silent": {func(s *scene, j rayJob) {
			j.dashboard.Garble()
			s.config.Jobs.StatusTimeout = time.Second
			s.restartOperator()
		}, rayv1.ReasonStatusTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob(set("/spec/deletionStrategy", inline(`{onSuccess: {policy: DeleteNone}, onFailure: {policy: DeleteCluster}}`)))
			c := j.cluster()
			tc.strike(s, j)
			j.waitFailed(tc.reason)
			c.waitGone()
			if status := j.status().JobStatus; status == rayv1.JobRunning {
				t.Errorf("jobStatus is still %s", status)
			}
		})
	}
}

func TestHeadThatFailsAtEachStartFailsTheJob(t *testing.T) {
	for name, tc := range map[string]struct {
		fate  fate
		heads int
	}{
		"its Pods die":           {exited(corev1.PodFailed, 7, "Error"), diagnose.MaxFailedStarts},
		"its container restarts": {crashLooping(7, "Error"), 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.kubelet.hold(rayv1.HeadGroupName, tc.fate)
			j := s.createJob(remove("/spec/rayClusterSpec/workerGroupSpecs"))
			j.waitFailed(rayv1.ReasonAppFailed, "failed to start 4 times", "code 7")
			s.restartOperator() // That forgets the back-off, so another head would follow at once.
			s.waitCaughtUpOnJobs()
			s.equal("heads", len(s.api.requests(creates("pods"), mentions(j.status().RayClusterName))), tc.heads)
		})
	}
}

// waitCaughtUpOnJobs is waitCaughtUp for a scene whose heads do not start.
func (s *scene) waitCaughtUpOnJobs() {
	s.Helper()
	s.createCluster(set("/spec/suspend", true)).waitNotReady(rayv1.ReasonSuspended)
	s.waitQuiet(time.Second)
}

func TestFailureNamesTheWorkerThatWasLost(t *testing.T) {
	for shows, fate := range map[string]fate{"it was evicted: The node was low": evicted, "ran out of memory": restarted("ray")} {
		t.Run(shows, func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob()
			worker := j.cluster().group("pool")[0]
			s.kubelet.report(&worker, fate)
			j.cluster().waitCondition(rayv1.ConditionLastPodLoss, metav1.ConditionTrue, "", shows)
			j.dashboard.SetJob(j.status().JobID, ray.Job{Status: "FAILED", Message: "exit code 1", Start: time.Now().Add(-time.Hour), End: time.Now()})
			j.waitFailed(rayv1.ReasonAppFailed, "exit code 1", worker.Name, shows)
		})
	}
}

func TestTracebackStaysOutOfTheTable(t *testing.T) {
	s := newScene(t)
	j := s.runningJob()
	traceback := "Traceback (most recent call last):\n" + strings.Repeat("  File \"setup.py\", line 1, in run\n    go()\n", 20) + "OSError: no such wheel\n"
	j.dashboard.SetJob(j.status().JobID, ray.Job{Status: "FAILED", Message: "runtime_env setup failed\n" + traceback})
	j.waitFailed(rayv1.ReasonAppFailed, "runtime_env setup failed: OSError: no such wheel")
	if row := j.row(); strings.Contains(row, "File") {
		t.Errorf("kubectl get shows %s", row)
	}
}

func TestPodsThatTheOperatorAddsPassTheRestrictedStandard(t *testing.T) {
	s := newScene(t)
	patch := client.RawPatch("application/merge-patch+json", []byte(`{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`))
	s.must(admin.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, patch))
	s.eventually(func() error {
		return differ("a plain Pod is refused", s.client.Create(t.Context(), s.edited(plainPod, nil), client.DryRunAll) != nil, true)
	})
	edits := []edit{set("/spec/rayClusterSpec/enableInTreeAutoscaling", true), set("/spec/rayClusterSpec/workerGroupSpecs/0/rayStartParams/num-cpus", "1")}
	for _, group := range []string{jobHeadSpec, "/spec/rayClusterSpec/workerGroupSpecs/0"} {
		edits = append(edits, set(group+"/rayStartParams/num-cpus", "1"),
			set(group+"/template/spec/securityContext", inline(`{runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}`)),
			set(group+"/template/spec/containers/0/securityContext", inline(`{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}`)))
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

	j.edit(remove("/spec/ttlSecondsAfterFinished"), remove("/spec/shutdownAfterJobFinishes"),
		set("/spec/deletionStrategy", inline(`{deletionRules: [{policy: DeleteSelf, condition: {jobStatus: SUCCEEDED, ttlSeconds: 12}}]}`)))
	j.waitGone()
}

func TestFinishedJobGetsWhatIsStillDueAfterARestart(t *testing.T) {
	t.Run("its own deletion, when it has no child to wake it", func(t *testing.T) {
		s := newScene(t)
		j, start := s.createSharedJob(set("/spec/deletionStrategy", inline(`{deletionRules: [{policy: DeleteSelf, condition: {jobStatus: SUCCEEDED, ttlSeconds: 5}}]}`)))
		start()
		j.waitRunning()
		j.succeed()
		s.waitQuiet(time.Second)
		s.restartOperator()
		j.waitGone()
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

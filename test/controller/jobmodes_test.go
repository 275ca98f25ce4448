package controller

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestJobOverHTTP(t *testing.T) {
	s := newScene(t)
	j := s.runningJob(set("/metadata/labels", map[string]string{"team": "a"}))
	c := j.cluster()
	s.equal("finalizers", j.get().GetFinalizers(), []string{rayv1.FinalizerJob})
	s.equal("the cluster's owner", c.get().GetOwnerReferences(), j.ownerReference())
	s.equal("the cluster's labels", c.get().GetLabels(), map[string]string{
		"team": "a", rayv1.LabelOriginName: "work", rayv1.LabelOriginKind: "RayJob", rayv1.LabelSubmissionMode: "HTTPMode",
	})
	s.equal("whom work-head-svc selects", s.serviceSpec("work-head-svc").Selector[rayv1.LabelCluster], c.name)
	port := strings.TrimPrefix(j.dashboard.Address(), podIP+":")
	s.equal("dashboardURL", j.status().DashboardURL, fmt.Sprintf("%s-head-svc.%s.svc.cluster.local:%s", c.name, s.namespace, port))
	s.waitQuiet(2 * time.Second)
	j.succeed()
	s.waitQuiet(time.Second)
	status := j.status()
	s.equal("successes, and an end", []any{*status.Succeeded, status.EndTime != nil}, []any{int32(1), true})
	j.wantSubmissions(1)
	s.equal("clusters", s.countClusters(), 1)
}

func TestJobSubmitterFailureCountsOnlyWithoutAJob(t *testing.T) {
	s := newScene(t)
	healthy := s.createJob(inMode(rayv1.K8sJobMode))
	healthy.waitState(rayv1.JobDeploymentRunning)
	s.equal("the submitter's owner", healthy.submitter().get().GetOwnerReferences(), healthy.ownerReference())
	// The operator learns of the job and of the failure at once.
	s.stopOperator()
	healthy.raySays(rayv1.JobRunning)
	healthy.failSubmitter()
	s.startOperator()
	healthy.waitRunning()
	healthy.succeed()
	healthy.wantSubmissions(0)

	broken := s.createJob(inMode(rayv1.K8sJobMode), set("/metadata/name", "broken"))
	broken.waitNotReady(rayv1.ReasonAwaitingSubmission, "its Job has no Pod")
	broken.failSubmitter()
	broken.waitFailed(rayv1.ReasonSubmissionFailed, "out of tries")
}

func TestJobSidecarIsSignalledWithoutWaitingForWorkers(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold("pool", unready)
	j := s.createJob(inMode(rayv1.SidecarMode))
	j.waitState(rayv1.JobDeploymentRunning)
	head := j.cluster().head()
	if head.Annotations[rayv1.AnnotationSubmit] == "" || head.Spec.Containers[1].Name != rayv1.SubmitterContainer {
		t.Errorf("the head has no sidecar or no signal: %v", head.Annotations)
	}
	// The cluster was never provisioned, so it does get another head. That one must not be signalled.
	s.deletePod(head)
	j.waitFailed(rayv1.ReasonAppFailed, head.Name)
	next := j.cluster().waitGroup(rayv1.HeadGroupName, 1, head)[0]
	s.waitQuiet(time.Second)
	s.equal("the next head's signal", s.object("v1", "Pod", next.Name).get().GetAnnotations()[rayv1.AnnotationSubmit], "")
}

func TestJobInteractive(t *testing.T) {
	s := newScene(t)
	j := s.createJob(inMode(rayv1.InteractiveMode), remove("/spec/entrypoint"), set("/spec/shutdownAfterJobFinishes", true))
	j.waitState(rayv1.JobDeploymentWaiting)
	j.edit(set("/spec/suspend", true))
	j.waitState(rayv1.JobDeploymentSuspended)
	j.edit(set("/spec/suspend", false))
	j.waitState(rayv1.JobDeploymentWaiting)
	j.edit(set("/spec/jobId", "mine"))
	j.waitNotReady(rayv1.ReasonAwaitingSubmission, `"mine"`)
	j.succeed()
	j.wantSubmissions(0)
}

func TestJobSuspendAsKueueDrivesIt(t *testing.T) {
	s := newScene(t)
	j := s.createJob(set("/spec/suspend", true), set("/spec/shutdownAfterJobFinishes", true))
	j.waitNotReady(rayv1.ReasonSuspended)
	s.equal("clusters while queued", s.countClusters(), 0)
	flavor := map[string]string{"flavor": "spot"}
	j.edit(set("/spec/suspend", false), set(jobHeadSpec+"/template/spec/nodeSelector", flavor))
	j.waitRunning()
	first := j.status()
	s.equal("the head's node selector", j.cluster().head().Spec.NodeSelector, flavor)
	j.edit(set("/spec/suspend", true))
	j.waitState(rayv1.JobDeploymentSuspended)
	s.equal("clusters after preemption", s.countClusters(), 0)
	j.edit(set("/spec/suspend", false))
	j.waitRunning()
	if second := j.status(); second.JobID == first.JobID || second.RayClusterName == first.RayClusterName || *second.Failed != 0 {
		t.Errorf("want a new attempt and no failure, got %+v", second)
	}
}

func TestJobManagedElsewhereGetsNoWrite(t *testing.T) {
	s := newScene(t)
	s.createJob(set("/metadata/name", "elsewhere"), set("/spec/managedBy", rayv1.ManagedByMultiKueue))
	s.runningJob()
	s.equal("writes", len(s.api.requests(isWrite, mentions("elsewhere"))), 0)
}

func TestJobCaseRuntimeEnvNumberThenCorrected(t *testing.T) {
	s := newScene(t)
	dashboard, params := s.listenDashboard()
	j := rayJob{s.create(s.manifest("../testdata/cases/runtime-env-number.yaml")), dashboard}
	j.waitNotReady(rayv1.ReasonInvalidSpec, "spec.runtimeEnvYAML", "STEP")
	j.waitState(rayv1.JobDeploymentValidationFailed)
	s.equal("clusters", s.countClusters(), 0)
	j.edit(set("/spec/runtimeEnvYAML", `env_vars: {STEP: "3e-4"}`), inMode(rayv1.HTTPMode), set(jobHeadSpec+"/rayStartParams", params))
	j.waitRunning()
	// Another bad edit does not end the attempt.
	j.edit(set("/spec/runtimeEnvYAML", "["))
	j.waitCondition(rayv1.ConditionSpecWarning, metav1.ConditionTrue, rayv1.ReasonInvalidSpec)
	j.succeed()
}

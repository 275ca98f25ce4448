package controller

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

func TestSettingsGateRefusesItsFieldUntilItIsOn(t *testing.T) {
	s := newIdleScene(t)
	s.config.Pods.Gates = featuregate.Set{featuregate.NetworkPolicy: false, featuregate.JobDeletionPolicy: false}
	s.startOperator()
	c := s.createCluster(set("/spec/networkPolicy", inline("{}")))
	c.waitNotReady(rayv1.ReasonInvalidSpec, "spec.networkPolicy", "--feature-gates=RayClusterNetworkPolicy=true")
	job := s.createJob(set("/spec/deletionStrategy", inline("{onSuccess: {policy: DeleteCluster}, onFailure: {policy: DeleteCluster}}")))
	job.waitState(rayv1.JobDeploymentValidationFailed)
	s.equal("the job names the gate", containsAll(job.status().Message, []string{"spec.deletionStrategy", "RayJobDeletionPolicy"}), true)
	s.equal("Pods made", len(s.api.requests(creates("pods"))), 0)

	s.stopOperator()
	s.config.Pods.Gates = nil
	s.startOperator()
	c.waitReady()
}

func TestSettingsGateStopsASchedule(t *testing.T) {
	s := newCronScene(t)
	s.waitNext(1)
	s.stopOperator()
	s.config.Pods.Gates = featuregate.Set{featuregate.CronJob: false}
	s.startOperator()
	s.moveTo(s.tick(1))
	s.cron.waitNotReady(rayv1.ReasonInvalidSpec, "--feature-gates=RayCronJob=true")
	s.wantCreates(0)
}

func TestSettingsPodDefaultsReachOnlyNewPods(t *testing.T) {
	s := newScene(t)
	s.createCluster(set("/spec/upgradeStrategy", inline("{type: Recreate}"))).waitReady()
	s.stopOperator()
	s.config.Pods.Defaults = desired.PodDefaults{
		HeadSidecars: []corev1.Container{{Name: "logs", Image: "shipper"}},
		Labels:       map[string]string{"team": "ml"},
	}
	s.startOperator()
	s.createCluster(set("/metadata/name", "later"), remove(groups)).waitReady()
	s.waitCaughtUp()
	s.equal("Pods deleted", len(s.api.requests(deletes("pods"))), 0)
	var pods corev1.PodList
	s.must(s.client.List(t.Context(), &pods, client.MatchingLabels{"team": "ml", rayv1.LabelCluster: "later"}))
	if len(pods.Items) != 1 || len(pods.Items[0].Spec.Containers) != 2 {
		t.Errorf("want one head with the label and the sidecar, got %+v", pods.Items)
	}
}

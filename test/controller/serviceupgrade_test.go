package controller

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestServiceUpgrade(t *testing.T) {
	s := newScene(t)
	const delay = 3 * time.Second
	v := s.readyService(set("/spec/rayClusterDeletionDelaySeconds", delay.Seconds()))
	old, next := v.active(), s.listenServe()
	next.hold()
	next.SetProxyHealthy(false)
	s.kubelet.hold("pool", unready)
	v.edit(next.leadsHere(serving("v2:app"), set(clusterConfig+"/rayVersion", "2.54.0"))...)
	c := v.pending()
	s.waitEvent("UpgradeStarted", "rayVersion")
	next.waitSent("v2:app")
	v.waitBusy(rayv1.ReasonServeDeploying, "web")
	v.waitCondition(rayv1.ConditionUpgradeInProgress, metav1.ConditionTrue, rayv1.ReasonBothClusters, "web")
	v.waitServedBy(old)

	// A head that restarts in the meantime gets what it ran before.
	v.first.SetSession("next")
	v.first.waitSent("v1:app", "v1:app")

	next.run()
	v.waitBusy(rayv1.ReasonProxiesStarting)
	next.waitPolls()
	v.waitServedBy(old)

	released := time.Now()
	next.SetProxyHealthy(true)
	s.kubelet.release("pool")
	v.waitServedBy(c)
	old.waitGone()
	if kept := time.Since(released); kept < delay {
		t.Errorf("the old cluster was kept for only %s", kept)
	}
	v.waitReady()
	v.waitCondition(rayv1.ConditionUpgradeInProgress, metav1.ConditionFalse, rayv1.ReasonNoPendingCluster)
	v.first.waitSent("v1:app", "v1:app")
	s.wantClustersCreated(2)
}

func TestServiceFailedUpgradeIsReplacedOrReverted(t *testing.T) {
	s := newScene(t)
	v := s.readyService(set("/spec/rayClusterDeletionDelaySeconds", 3600))
	old, second, third := v.active(), s.listenServe(), s.listenServe()
	pods := old.pods()
	second.hold()
	third.hold()
	v.edit(second.leadsHere(serving("v2:app"))...)
	failed := v.pending()
	second.waitSent("v2:app")
	second.says("DEPLOY_FAILED", "No module named v2", 1)
	v.waitBusy(rayv1.ReasonServeFailed, "web", "No module named v2")
	v.waitCondition(rayv1.ConditionUpgradeInProgress, metav1.ConditionTrue, rayv1.ReasonBothClusters, "No module named v2")
	v.waitServedBy(old)

	v.edit(third.leadsHere(serving("v3:app"))...)
	replacement := v.pending(failed)
	failed.waitGone()
	third.waitSent("v3:app")
	v.waitServedBy(old)

	v.edit(v.first.leadsHere(serving("v1:app"))...)
	replacement.waitGone()
	v.waitReady()
	v.waitServedBy(old)
	old.keeps(pods)
	v.first.waitSent("v1:app")
	second.waitSent("v2:app")
	s.wantClustersCreated(3)
}

// writesForAnUpgrade leaves out most of what the RayCluster controller writes.
func writesForAnUpgrade(r request) bool {
	return isWrite(r) && (r.resource == "rayservices" || r.resource == "rayclusters" && !strings.HasSuffix(r.path, "/status") ||
		r.resource == "services" && r.method != http.MethodPost)
}

// The operator dies with each write in turn: the write is stored, and nothing after it. Each of
// its lives thus makes one write, until the upgrade is over.
func TestServiceUpgradesOnceWhereverTheOperatorDies(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	old, next := v.active(), s.listenServe()
	var writes atomic.Int32
	var died, spared atomic.Bool
	s.stopOperator()
	s.api.inject(1<<30, func(r request) bool { return writesForAnUpgrade(r) && !spared.Load() }, func(send func() (*http.Response, error)) (*http.Response, error) {
		if writes.Add(1) > 1 {
			return dropRequest(send)
		}
		defer died.Store(true)
		return dropReply(send)
	})
	v.edit(next.leadsHere(serving("v2:app"))...)
	for life := 0; len(s.api.requests(deletes("rayclusters"), succeeded)) == 0; life++ {
		if life == 60 {
			t.Fatalf("the upgrade does not end: %v", v.status().Conditions)
		}
		writes.Store(0)
		died.Store(false)
		s.startOperator()
		s.eventually(func() error { return differ(fmt.Sprint("life ", life, " made a write"), died.Load(), true) })
		s.stopOperator()
	}
	spared.Store(true)
	s.startOperator()
	old.waitGone()
	v.waitReady()
	v.waitServedBy(v.active())
	v.first.waitSent("v1:app")
	s.wantClustersCreated(2)
	s.equal("clusters", s.countClusters(), 1)
}

func TestServiceStrategyNoneKeepsItsCluster(t *testing.T) {
	s := newScene(t)
	v := s.readyService(set("/spec/upgradeStrategy/type", rayv1.ServiceUpgradeNone))
	c := v.active()
	pods := c.pods()
	v.edit(set(servicePool+"/template/spec/containers/0/image", "rayproject/ray:2.55.0"), serving("v2:app"))
	v.first.waitSent("v1:app", "v2:app")
	v.first.waitPolls()
	v.waitServedBy(c)
	c.keeps(pods)
	s.wantClustersCreated(1)
}

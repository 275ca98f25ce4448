package controller

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The new head fails while the operator's cache still shows it ready, so only the API server can stop the promotion.
func TestServiceUpgradeAsksBeforeItPromotes(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	old, second := v.active(), s.listenServe()
	second.hold()
	v.edit(second.leadsHere(serving("v2:app"), set(clusterConfig+"/rayVersion", "2.54.0"))...)
	next := v.pending()
	s.waitEvent("UpgradeStarted", "rayVersion")
	next.waitHeadServes("true")
	next.waitReady()
	s.waitQuiet(time.Second)

	resume := s.api.pauseWatch("pods")
	head := next.head()
	s.kubelet.report(&head, crashLooping(1, "Error"))
	second.run()
	v.waitBusy(rayv1.ReasonCrashLoop, next.name)
	resume()
	v.waitServedBy(old)

	s.kubelet.report(&head, ready)
	v.waitServedBy(next)
	old.waitGone()
	v.waitReady()
	v.first.waitSent("v1:app")
	s.wantClustersCreated(2)
}

// writesForAnUpgrade leaves out most of what the RayCluster controller writes.
func writesForAnUpgrade(r request) bool {
	switch r.resource {
	case "rayclusters":
		return isWrite(r) && !strings.HasSuffix(r.path, "/status")
	case "services":
		return isWrite(r) && r.method != http.MethodPost
	}
	return isWrite(r) && r.resource == "rayservices"
}

// dieAtEachWrite makes the edits, and lets the operator die with each write in turn: the write is stored,
// and nothing after it. Each of its lives thus makes one write, until it has deleted a cluster.
func (v rayService) dieAtEachWrite(edits ...edit) {
	s := v.s
	var writes atomic.Int32
	var died, spared atomic.Bool
	s.stopOperator()
	isFatal := func(r request) bool { return writesForAnUpgrade(r) && !spared.Load() }
	s.api.inject(1<<30, isFatal, func(send func() (*http.Response, error)) (*http.Response, error) {
		if writes.Add(1) > 1 {
			return dropRequest(send)
		}
		defer died.Store(true)
		return dropReply(send)
	})
	v.edit(edits...)
	for life := 0; len(s.api.requests(deletes("rayclusters"), succeeded)) == 0; life++ {
		if life == 60 {
			s.Fatalf("no cluster is deleted: %v", v.status().Conditions)
		}
		writes.Store(0)
		died.Store(false)
		s.startOperator()
		s.eventually(func() error { return differ(fmt.Sprint("life ", life, " made a write"), died.Load(), true) })
		s.stopOperator()
	}
	spared.Store(true)
}

func TestServiceUpgradesOnceWhereverTheOperatorDies(t *testing.T) {
	s := newScene(t)
	v := s.readyService()
	old := v.active()
	v.dieAtEachWrite(s.listenServe().leadsHere(serving("v2:app"))...)
	s.startOperator()
	old.waitGone()
	v.waitReady()
	v.waitServedBy(v.active())
	v.first.waitSent("v1:app")
	s.wantClustersCreated(2)
	s.equal("clusters", s.countClusters(), 1)
}

func TestServiceDropsAnAbandonedClusterWhereverTheOperatorDies(t *testing.T) {
	s := newScene(t)
	v := s.readyService(set("/spec/rayClusterDeletionDelaySeconds", 3600))
	old, second := v.active(), s.listenServe()
	pods := old.pods()
	second.hold()
	v.edit(second.leadsHere(serving("v2:app"))...)
	abandoned := v.pending()

	v.dieAtEachWrite(v.first.leadsHere(serving("v1:app"))...)
	abandoned.waitGone()
	s.equal("the pending cluster when it was deleted", v.status().PendingServiceStatus.RayClusterName, "")
	s.startOperator()
	v.waitReady()
	v.waitServedBy(old)
	old.keeps(pods)
	s.wantClustersCreated(2)
}

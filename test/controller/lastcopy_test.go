package controller

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// slowServer stands in for a raykeeper-server whose copies end only when the test says so.
type slowServer struct {
	s      *scene
	asked  chan lastcopy.Request
	status chan int
}

func newSlowServerScene(t *testing.T) (*scene, slowServer) {
	t.Helper()
	s := newIdleScene(t)
	slow := slowServer{s, make(chan lastcopy.Request, 10), make(chan int)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request lastcopy.Request
		_ = json.NewDecoder(r.Body).Decode(&request)
		slow.asked <- request
		select {
		case status := <-slow.status:
			w.WriteHeader(status)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	s.config.ServerURL = server.URL
	s.startOperator()
	return s, slow
}

// holds waits for a request, sees that nothing is deleted meanwhile, and then answers.
func (slow slowServer) holds(c cluster, status int) (pods []string) {
	slow.s.Helper()
	uid, before := c.get().GetUID(), c.pods()
	select {
	case request := <-slow.asked:
		slow.s.equal("the cluster", request.Cluster, uid)
		pods = request.Pods
	case <-time.After(*patience):
		slow.s.Fatal("the operator has asked for no last copy")
	}
	slow.s.waitQuiet(500 * time.Millisecond)
	c.keeps(before)
	slow.s.equal("deletions", len(slow.s.api.requests(deletes("rayclusters")))+len(slow.s.api.requests(deletes("rayjobs"))), 0)
	slow.status <- status
	return pods
}

func TestPodsWaitForTheirLastCopy(t *testing.T) {
	s, server := newSlowServerScene(t)
	c := s.createCluster()
	c.waitReady()
	c.edit(set("/spec/workerGroupSpecs/0/replicas", 1))
	s.equal("Pods copied for a scale-down", len(server.holds(c, http.StatusNoContent)), 1)
	worker := c.waitGroup("pool", 1)[0]

	// A Pod in which Ray has ended has nothing to copy, and its replacement must not wait.
	s.kubelet.report(&worker, evicted)
	c.waitGroup("pool", 1, worker)
	c.waitReady()

	c.edit(set("/spec/suspend", true))
	s.equal("Pods copied for a suspension", len(server.holds(c, http.StatusInternalServerError)), 2)
	c.waitNotReady(rayv1.ReasonSuspended)
	s.waitEvent(rayv1.ReasonLastCopyMissed)
}

func TestJobsWaitForTheLastCopyOfTheirCluster(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		spec edit
		end  func(rayJob)
		goes func(rayJob, cluster) object
	}{
		"shutdown": {set("/spec/shutdownAfterJobFinishes", true), rayJob.succeed, func(_ rayJob, c cluster) object { return c.object }},
		"DeleteSelf": {
			deletesItselfAfter(0), func(j rayJob) { j.raySays(rayv1.JobSucceeded) }, func(j rayJob, _ cluster) object { return j.object },
		},
		"user deletes": {
			set("/spec/shutdownAfterJobFinishes", false), func(j rayJob) { j.delete() },
			func(j rayJob, _ cluster) object { return j.object },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, server := newSlowServerScene(t)
			j := s.runningJob(tc.spec)
			c := j.cluster()
			tc.end(j)
			goes := tc.goes(j, c)
			s.equal("Pods named for a whole cluster", server.holds(c, http.StatusNoContent), []string(nil))
			goes.waitGone()
		})
	}
}

func TestNetworkPolicyAdmitsTheServer(t *testing.T) {
	s := newIdleScene(t)
	s.config.Pods.Operator, s.config.Pods.History = desired.OperatorPods{Namespace: operatorEnd.namespace, Labels: operatorEnd.labels}, true
	s.startOperator()
	c := s.createCluster(denyAll, set("/spec/workerGroupSpecs/0/rayStartParams", inline(`{dashboard-agent-listen-port: "7000"}`)))
	c.waitReady()
	server := netEnd{namespace: releaseNamespace, labels: labels.Set{rayv1.LabelAppName: desired.ServerName}}
	head, worker, n := c.head(), c.group("pool")[0], s.storedPolicies()
	s.equal("the agents' ports", []int32{desired.AgentPort(&head), desired.AgentPort(&worker)}, []int32{52365, 7000})
	n.wantTCP("server to dashboard", server, netEndOf(head), 8265, true)
	n.wantTCP("server to the head's agent", server, netEndOf(head), 52365, true)
	n.wantTCP("server to a worker's agent", server, netEndOf(worker), 7000, true)
	n.wantTCP("server to GCS", server, netEndOf(head), 6379, false)
	n.wantTCP("the server's label elsewhere", netEnd{namespace: s.namespace, labels: server.labels}, netEndOf(worker), 7000, false)
}

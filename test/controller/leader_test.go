package controller

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/operator"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

func TestLeaderHandsOverToItsStandby(t *testing.T) {
	first := newLeaderScene(t)
	first.startOperator()
	holder := first.waitLeaseHolder()
	second := first.replica()
	second.startOperator()
	first.waitLogged("standing by", holder)
	c := first.createCluster()
	c.waitReady()
	second.wantNoWork()
	second.equal("the standby's watches of RayClusters", second.api.requests(mentions("/rayclusters")).String(), "")

	first.stopOperator()
	if first.leaseHolder() == holder {
		t.Error("the Lease was not released")
	}
	second.waitLeaseHolder(holder)
	second.eventually(func() error {
		return differ("watches RayClusters", len(second.api.requests(mentions("/rayclusters"))) > 0, true)
	})
	second.waitEvent("LeaderElection", "became leader")
	second.createCluster(set("/metadata/name", "later"), remove(groups)).waitReady()
	second.equal("Pods made by the successor", len(second.api.requests(creates("pods"))), 1)
	for _, name := range []string{"rest_client_request_duration_seconds_count", "leader_election_master_status", "raykeeper_objects"} {
		if len(second.series(name)) == 0 {
			t.Errorf("/metrics lacks %s", name)
		}
	}
}

func TestLeaderWaitsForKubeRayOnTheSameLease(t *testing.T) {
	t.Parallel()
	for name, end := range leaseEndings {
		t.Run(name, func(t *testing.T) {
			s := newLeaderScene(t)
			kubeRay := s.kubeRayLeads(s.namespace, "--watch-namespace", s.namespace)
			c := s.createCluster()
			s.startOperator()
			s.waitLogged("standing by", s.namespace, kubeRayHolder)
			s.wantNoWork()
			end(kubeRay)
			c.waitReady()
		})
	}
}

func TestLeaderElectionNeedsNoWatch(t *testing.T) {
	s := newLeaderScene(t)
	s.chartRole("ClusterRole", "").without(blind(coordinationv1.GroupName, "leases")...)
	s.startOperator()
	s.waitLogged("may not list, watch leases", s.namespace)
	s.createCluster().waitReady()
}

func TestLeaderStopsWhenItCannotRenew(t *testing.T) {
	s := newLeaderScene(t)
	server := rest.CopyConfig(asOperator)
	server.BearerToken = s.token
	server.Wrap(s.api.wrap)
	ended := make(chan error, 1)
	go func() { ended <- operator.Run(t.Context(), server, s.config) }()
	s.createCluster().waitReady()
	s.api.inject(1000, func(r request) bool { return r.resource == "leases" && r.method == http.MethodPut }, dropRequest)
	select {
	case err := <-ended:
		s.equal("the error names the Lease", strings.Contains(fmt.Sprint(err), "lost the Lease "+s.namespace), true)
	case <-time.After(*patience):
		t.Fatal("the operator goes on without its Lease")
	}
}

func TestAddressInUseIsNamedByItsFlag(t *testing.T) {
	s := newIdleScene(t)
	s.serveEndpoints()
	s.startOperator()
	s.scrape()
	for flag, turnOffTheOther := range map[string]func(*config.Config){
		"--metrics-addr":              func(c *config.Config) { c.ProbeAddr = "0" },
		"--health-probe-bind-address": func(c *config.Config) { c.MetricsAddr = "" },
	} {
		second := s.config
		turnOffTheOther(&second)
		if err := operator.Run(t.Context(), asOperator, second); !strings.HasPrefix(fmt.Sprint(err), flag+": listen tcp") {
			t.Errorf("got %v, want an error that names %s", err, flag)
		}
	}
}

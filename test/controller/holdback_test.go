package controller

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

func TestHoldBackWhileKubeRayLeadsElsewhere(t *testing.T) {
	t.Parallel()
	for name, end := range leaseEndings {
		t.Run(name, func(t *testing.T) {
			s := newLeaderScene(t)
			there := s.otherNamespace()
			kubeRay := s.kubeRayLeads(there, "--watch-namespace=unrelated,"+s.namespace)
			c := s.createCluster()
			s.startOperator()
			s.waitHeldBack(there)
			why := []string{kubeRayHolder, there + "/" + rbac.LeaseName, "manages namespace " + s.namespace}
			s.waitLogged(why...)
			s.waitEvent("HeldBack", why...)
			s.wantNoWork()
			end(kubeRay)
			c.waitReady()
			s.waitHeldBack()
		})
	}
}

func TestHoldBackWhenKubeRayAppearsLater(t *testing.T) {
	s := newLeaderScene(t)
	s.startOperator()
	s.createCluster().waitReady()
	there := s.otherNamespace()
	kubeRay := s.kubeRayLeads(there, "--watch-namespace", s.namespace)
	s.waitHeldBack(there)
	s.eventually(func() error { return differ("our Lease's holder", s.leaseHolder(), "") })
	const leading = "leader_election_master_status"
	s.eventually(func() error {
		return differ(leading, s.series(leading), []string{leading + `{name="` + rbac.LeaseName + `"} 0`})
	})
	s.waitQuiet(time.Second)
	s.api.forget()
	later := s.createCluster(set("/metadata/name", "later"), remove(groups))
	s.wantNoWork()
	leaseEndings["released"](kubeRay)
	later.waitReady()
	s.equal("Pods made since", len(s.api.requests(creates("pods"))), 1)
}

func TestHoldBackIgnoresWhatIsNoRival(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(s *scene, there string){
		"other namespaces": func(s *scene, there string) { s.kubeRayLeads(there, "-watch-namespace", there) },
		"told to": func(s *scene, there string) {
			s.kubeRayLeads(there, "--watch-namespace", s.namespace)
			s.config.IgnoreLeasesIn = []string{there}
		},
		"a raykeeper with other namespaces": func(s *scene, there string) {
			other := s.elsewhere()
			other.config.Namespaces = []string{there}
			other.startOperator()
			other.waitLeaseHolder()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLeaderScene(t)
			arrange(s, s.otherNamespace())
			s.startOperator()
			s.createCluster().waitReady()
			s.waitNoRequests(2*time.Second, func(r request) bool { return r.method != http.MethodPut || r.resource != "leases" })
		})
	}
}

func TestHoldBackLeavesOneOfTwoRaykeepers(t *testing.T) {
	a := newLeaderScene(t)
	b := a.elsewhere()
	a.createCluster(remove(groups))
	a.startOperator()
	b.startOperator()
	a.eventually(func() error {
		aYields := len(a.series("raykeeper_held_back")) > 0 && a.leaseHolder() == ""
		if aYields && len(b.series("raykeeper_held_back")) == 0 && len(b.series("raykeeper_objects")) > 0 {
			return nil
		}
		a, b = b, a
		return errors.New("they have not settled on one leader")
	})
	a.createCluster(set("/metadata/name", "later"), remove(groups)).waitReady()
	a.equal("Pods made by the one held back", len(a.api.requests(creates("pods"), mentions("later"))), 0)
	a.equal("Pods made by the leader", len(b.api.requests(creates("pods"), mentions("later"))), 1)
}

// A holder that may manage every namespace holds back the operators of other tests too, so this one
// is not parallel, and has one scene.
func TestHoldBackWithRolesInNamespacesOnly(t *testing.T) {
	t.Run("holder without a Pod", func(t *testing.T) {
		s := newIdleScene(t)
		there := s.otherNamespace()
		s.installWithLease("--set", "singleNamespaceInstall=true", "--set", "watchNamespace={"+s.namespace+","+there+"}")
		s.config.Namespaces = append(s.config.Namespaces, there)
		kubeRay := s.kubeRayLeads(there)
		c := s.createCluster()
		s.startOperator()
		s.waitHeldBack(there)
		s.waitLogged("there is no Pod", "--ignore-leases-in="+there)
		s.equal("Pods made", len(s.api.requests(creates("pods"))), 0)
		leaseEndings["released"](kubeRay)
		c.waitReady()
	})
}

package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// A permission that is not used is missed only at a review. This one stays away, so reviews go on.
var alwaysMissing = grant{"patch", "events.k8s.io", "events"}

// keepOnStandby lets the scene run an operator for all namespaces without it touching other tests' objects.
func (s *scene) keepOnStandby() {
	s.config.LeaderElection, s.config.LeaseNamespace, s.config.Namespaces = true, s.namespace, nil
	lease := &coordinationv1.Lease{}
	lease.Name, lease.Annotations = rbac.LeaseName, map[string]string{"raykeeper.io/manages": "leader " + s.namespace}
	lease.Spec.HolderIdentity, lease.Spec.RenewTime = new("leader"), new(metav1.NowMicro())
	lease.Spec.LeaseDurationSeconds = new(int32(24 * 3600))
	s.must(s.client.Create(s.Context(), lease))
}

// waitMissing waits until the metric names just these grants.
func (s *scene) waitMissing(grants ...grant) {
	s.Helper()
	s.eventually(func() error {
		series := s.series("raykeeper_permission_missing")
		for _, g := range grants {
			before := len(series)
			labels := []string{fmt.Sprintf("verb=%q", g.verb), fmt.Sprintf("group=%q", g.group), fmt.Sprintf("resource=%q", g.resource)}
			series = slices.DeleteFunc(series, func(line string) bool { return containsAll(line, labels) })
			if len(series) == before {
				return fmt.Errorf("the metric does not name %s", g)
			}
		}
		return differ("other series", series, []string{})
	})
}

// Each install loses the permissions that it alone has, and its share of those that all have.
func TestEachPermissionIsMissedByName(t *testing.T) {
	t.Parallel()
	installs := []struct{ scheduler, own string }{
		{gang.Volcano, "scheduling.volcano.sh"},
		{gang.Plugins, "scheduling.x-k8s.io"},
		{gang.Kubernetes, "scheduling.k8s.io"},
		{"", "pods/proxy"},
	}
	for share, install := range installs {
		t.Run(install.own, func(t *testing.T) {
			s := newIdleScene(t)
			s.config.UseProxy, s.config.Pods.IngressOnOpenShift = install.scheduler == "", false
			if s.config.UseProxy {
				s.ownRoles("--set", "useKubernetesProxy=true")
			} else {
				s.ownRoles("--set", s.configureScheduler(install.scheduler))
			}
			s.keepOnStandby()
			s.serveEndpoints()
			everywhere, atHome := s.chartRole("ClusterRole", ""), s.chartRole("Role", "-leader-election")
			everywhere.without(alwaysMissing)
			s.waitOperatorMayNot(alwaysMissing)
			s.startOperator()
			s.waitMissing(alwaysMissing)

			own, common := splitGrants(slices.Concat(everywhere.grants(), atHome.grants()), install.own)
			s.equal("the install has permissions of its own", len(own) > 0, true)
			taken := append(own, alwaysMissing)
			for i := share; i < len(common); i += len(installs) {
				if !slices.Contains(taken, common[i]) {
					taken = append(taken, common[i])
				}
			}
			everywhere.without(taken...)
			atHome.without(taken...)
			s.waitMissing(taken...)
			s.waitLogged("the operator may not ", install.own, "in all namespaces", "addRule")
			everywhere.without()
			atHome.without()
			s.waitMissing()
		})
	}
}

func splitGrants(grants []grant, phrase string) (with, without []grant) {
	for _, g := range grants {
		if strings.Contains(g.String(), phrase) {
			with = append(with, g)
		} else {
			without = append(without, g)
		}
	}
	return with, without
}

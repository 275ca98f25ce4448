package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// A permission that is not used is missed only at a review. This one stays away, so reviews go on.
var alwaysMissing = grant{"patch", "events.k8s.io", "events"}

// keepOnStandby lets the scene run an operator for all namespaces without it touching other tests' objects.
func (s *scene) keepOnStandby() {
	s.config.LeaderElection, s.config.LeaseNamespace, s.config.Namespaces = true, s.namespace, nil
	s.must(s.client.Create(s.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: rbac.LeaseName, Annotations: map[string]string{"raykeeper.io/manages": "leader " + s.namespace}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("leader"), LeaseDurationSeconds: new(int32(24 * 3600)), RenewTime: new(metav1.NowMicro())},
	}))
}

// waitMissing waits until the metric names just these grants.
func (s *scene) waitMissing(grants ...grant) {
	s.Helper()
	s.eventually(func() error {
		series := s.series("raykeeper_permission_missing")
		for _, g := range grants {
			before := len(series)
			series = slices.DeleteFunc(series, func(line string) bool {
				return containsAll(line, []string{fmt.Sprintf("verb=%q", g.verb), fmt.Sprintf("group=%q", g.group), fmt.Sprintf("resource=%q", g.resource)})
			})
			if len(series) == before {
				return fmt.Errorf("the metric does not name %s", g)
			}
		}
		return differ("other series", series, []string{})
	})
}

func TestEachPermissionIsMissedByName(t *testing.T) {
	// The installs share the permissions that all have between them, and each adds those that it alone has.
	installs := []struct {
		name, values, own string
		configure         func(*config.Config)
	}{
		{"volcano", "batchScheduler.name=volcano", "scheduling.volcano.sh", func(c *config.Config) { c.Pods.BatchScheduler = "volcano" }},
		{"plugins", "batchScheduler.name=scheduler-plugins", "scheduling.x-k8s.io", func(c *config.Config) { c.Pods.BatchScheduler = "scheduler-plugins" }},
		{"workloads", "featureGates[0].name=KubernetesWAS,featureGates[0].enabled=true", "scheduling.k8s.io", func(c *config.Config) { c.Pods.Gates = featuregate.Set{featuregate.Workloads: true} }},
		{"proxy", "useKubernetesProxy=true", "pods/proxy", func(c *config.Config) { c.UseProxy = true }},
	}
	for share, install := range installs {
		t.Run(install.name, func(t *testing.T) {
			s := newIdleScene(t)
			s.ownRoles("--set", install.values)
			s.keepOnStandby()
			s.serveEndpoints()
			s.config.Pods.IngressOnOpenShift = false
			install.configure(&s.config)
			everywhere, atHome := s.chartRole("ClusterRole", ""), s.chartRole("Role", "-leader-election")
			everywhere.without(alwaysMissing)
			s.eventually(func() error { return differ("the role is in force", s.mayDo(alwaysMissing), false) })
			s.startOperator()
			s.waitMissing(alwaysMissing)

			own := func(g grant) bool { return strings.Contains(g.String(), install.own) }
			all := slices.Concat(everywhere.grants(), atHome.grants())
			s.equal("the install has permissions of its own", slices.ContainsFunc(all, own), true)
			for i, g := range slices.Concat(slices.DeleteFunc(slices.Clone(all), own), slices.DeleteFunc(all, func(g grant) bool { return !own(g) })) {
				if g == alwaysMissing || (i%len(installs) != share && !own(g)) {
					continue
				}
				everywhere.without(alwaysMissing, g)
				atHome.without(g)
				s.waitMissing(alwaysMissing, g)
				place := "in all namespaces"
				if !slices.Contains(everywhere.grants(), g) {
					place = "in namespace " + s.namespace
				}
				s.waitLogged("the operator may not "+g.verb, " "+rbac.Qualified(g.group, g.resource)+" ", place, "addRule")
			}
			everywhere.without()
			atHome.without()
			s.waitMissing()
		})
	}
}

func TestMissingPermissionShowsOnJustTheObjectsThatNeedIt(t *testing.T) {
	s := newIdleScene(t)
	role := s.namespacedRole()
	role.without(alwaysMissing)
	s.eventually(func() error { return differ("the role is in force", s.mayDo(alwaysMissing), false) })
	suspended := set("/spec/suspend", true)
	clusterWith := func(name string, edits ...edit) object {
		return s.createCluster(append(edits, set("/metadata/name", name), suspended)...).object
	}
	objects := []object{
		clusterWith("plain"),
		clusterWith("sidecar", set("/spec/enableInTreeAutoscaling", true)),
		clusterWith("native", set("/spec/enableInTreeAutoscaling", true), annotate(rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative)),
		clusterWith("exposed", set("/spec/headGroupSpec/enableIngress", true)),
		clusterWith("redis", set("/spec/gcsFaultToleranceOptions", inline("redisAddress: redis")), set("/spec/authOptions", inline("mode: token"))),
		clusterWith("embedded", set("/spec/gcsFaultToleranceOptions", inline("backend: rocksdb")), set("/spec/networkPolicy", inline("{}"))),
		clusterWith("encrypted", set("/spec/tlsOptions", inline("enabled: true"))),
		clusterWith("foreign", set("/spec/managedBy", "kueue.x-k8s.io/multikueue")),
		s.createJob(suspended).object,
		s.createJob(set("/metadata/name", "submitted"), inMode(rayv1.K8sJobMode), suspended).object,
		s.createService(s.listenServe(), suspended).object,
		s.create(cronManifest, set("/metadata/name", "nightly"), suspended),
	}
	s.startOperator()
	for taken, want := range map[grant]string{
		{"patch", "", "pods"}:                              "plain sidecar native exposed redis embedded encrypted work submitted shop nightly",
		{"create", "rbac.authorization.k8s.io", "roles"}:   "sidecar",
		{"delete", "networking.k8s.io", "ingresses"}:       "exposed",
		{"create", "", "secrets"}:                          "redis encrypted",
		{"create", "", "persistentvolumeclaims"}:           "embedded",
		{"delete", "networking.k8s.io", "networkpolicies"}: "embedded",
		{"delete", "cert-manager.io", "issuers"}:           "encrypted",
		{"delete", "ray.io", "rayjobs"}:                    "work submitted nightly",
		{"update", "ray.io", "rayservices/finalizers"}:     "shop",
		{"create", "ray.io", "rayjobs"}:                    "nightly",
	} {
		role.without(alwaysMissing, taken)
		for _, o := range objects {
			if slices.Contains(strings.Fields(want), o.name) {
				o.waitDenied(rayv1.ConditionPermissionsGranted, "may not "+taken.String()+" in namespace "+s.namespace)
			} else {
				o.waitPermitted()
			}
		}
	}
}

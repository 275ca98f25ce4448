package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// grant is one verb on one resource.
type grant struct{ verb, group, resource string }

func (g grant) String() string { return g.verb + " " + rbac.Qualified(g.group, g.resource) }

// chartRole is a Role or ClusterRole as the chart made it.
type chartRole struct {
	object
	rules []rbacv1.PolicyRule
}

// ownRoles installs the chart's roles for this scene alone.
func (s *scene) ownRoles(options ...string) {
	s.Helper()
	s.api.expectRefusals.Store(true)
	var err error
	s.token, err = installRoles(s.Context(), s.namespace, append([]string{"--set", "fullnameOverride=" + s.namespace}, options...)...)
	s.must(err)
}

func (s *scene) chartRole(kind, suffix string) chartRole {
	s.Helper()
	role := chartRole{object: s.object(rbacv1.SchemeGroupVersion.String(), kind, s.namespace+suffix)}
	var stored rbacv1.ClusterRole
	s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(role.get().Object, &stored))
	role.rules = stored.Rules
	return role
}

// namespacedRole installs for the scene's namespace, and returns the Role that covers Ray's objects.
func (s *scene) namespacedRole() chartRole {
	s.Helper()
	s.ownRoles("--set", "singleNamespaceInstall=true")
	return s.chartRole("Role", "")
}

func (r chartRole) grants() (all []grant) {
	for _, rule := range r.rules {
		for _, verb := range rule.Verbs {
			if g := (grant{verb, rule.APIGroups[0], rule.Resources[0]}); !slices.Contains(all, g) {
				all = append(all, g)
			}
		}
	}
	return all
}

// without gives the role all its rules but for some grants.
func (r chartRole) without(taken ...grant) {
	r.s.Helper()
	var rules []rbacv1.PolicyRule
	for _, rule := range r.rules {
		rule.Verbs = slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool {
			return slices.Contains(taken, grant{verb, rule.APIGroups[0], rule.Resources[0]})
		})
		if len(rule.Verbs) > 0 {
			rules = append(rules, rule)
		}
	}
	r.edit(set("/rules", rules))
}

func blind(group, resource string) []grant {
	return []grant{{"list", group, resource}, {"watch", group, resource}}
}

// waitDenied does not wait for observedGeneration, which a controller that is stuck cannot write.
func (o object) waitDenied(kind string, phrases ...string) {
	o.s.Helper()
	o.s.eventually(func() error {
		c := o.condition(kind)
		denied := c != nil && c.Status == metav1.ConditionFalse && c.Reason == rayv1.ReasonPermissionDenied
		if !denied || !containsAll(c.Message, phrases) {
			return fmt.Errorf("%s: want %s=False with %q, got %v", o.name, kind, phrases, c)
		}
		return nil
	})
}

func (o object) waitPermitted() {
	o.s.Helper()
	o.s.eventually(func() error {
		return differ(o.name+": PermissionsGranted", o.condition(rayv1.ConditionPermissionsGranted), (*metav1.Condition)(nil))
	})
}

func (s *scene) waitLogged(phrases ...string) {
	s.Helper()
	s.eventually(func() error {
		if !slices.ContainsFunc(operatorLog.about(""), func(line string) bool { return containsAll(line, phrases) }) {
			return fmt.Errorf("no line of the log has %q", phrases)
		}
		return nil
	})
}

func TestBlindOperatorSaysSoAndRecovers(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"pods", "services"} {
		t.Run(resource, func(t *testing.T) {
			s := newIdleScene(t)
			role := s.namespacedRole()
			role.without(blind("", resource)...)
			s.startOperator()
			service := s.createService(s.listenServe())
			gap := "may not list, watch " + resource + " in namespace " + s.namespace
			rule := `{"verbs":["list","watch"],"apiGroups":[""],"resources":["` + resource + `"]}`
			service.waitDenied(rayv1.ConditionPermissionsGranted, gap, rule)
			service.waitDenied(rayv1.ConditionReady, resource)
			s.waitEvent(rayv1.ReasonPermissionDenied, gap)
			s.waitLogged(gap, strings.ReplaceAll(rule, `"`, `\"`))
			s.equal("Pods created", len(s.api.requests(creates("pods"))), 0)

			role.without()
			service.waitReady()
			service.waitPermitted()
		})
	}
}

func TestWhatNeedsNoMissingPermissionKeepsWorking(t *testing.T) {
	s := newIdleScene(t)
	s.namespacedRole().without(slices.Concat(
		blind("batch", "jobs"),
		blind("ray.io", "rayservices"),
		blind("networking.k8s.io", "ingresses"),
		blind(rbacv1.GroupName, "roles"),
		[]grant{{"create", "ray.io", "rayjobs"}},
	)...)
	s.waitOperatorMayNot(grant{"create", "ray.io", "rayjobs"})
	s.startOperator()
	plain, job := s.createCluster(), s.runningJob()
	plain.waitReady()
	job.succeed()
	s.createJob(nameIs("submitted"), inMode(rayv1.K8sJobMode)).waitDenied(rayv1.ConditionReady, "list, watch jobs.batch")
	exposed := s.createCluster(nameIs("exposed"), set(head+"/enableIngress", true))
	exposed.waitDenied(rayv1.ConditionPermissionsGranted, "ingresses.networking.k8s.io")
	s.create(cronManifest, set("/spec/suspend", true)).waitDenied(rayv1.ConditionPermissionsGranted, "create rayjobs.ray.io")
	plain.waitPermitted()
	job.waitPermitted()
}

func TestNamespaceWithoutARoleHarmsNoOther(t *testing.T) {
	s := newIdleScene(t)
	s.namespacedRole()
	forgotten := s.namespace + "-forgotten"
	s.config.Namespaces = append(s.config.Namespaces, forgotten)
	s.startOperator()
	c := s.createCluster()
	c.waitReady()
	s.waitLogged("may not get, list, watch, create, delete, patch pods in namespace " + forgotten)
	c.waitPermitted()
}

func TestPermissionLostWhileRunningIsNoticed(t *testing.T) {
	s := newIdleScene(t)
	role := s.namespacedRole()
	s.startOperator()
	first := s.createCluster()
	first.waitReady()
	role.without(grant{"create", "", "pods"})
	s.waitOperatorMayNot(grant{"create", "", "pods"})
	second := s.createCluster(nameIs("second"))
	second.waitNotReady(rayv1.ReasonPermissionDenied, "pods")
	first.waitDenied(rayv1.ConditionPermissionsGranted, "may not create pods in namespace "+s.namespace)
	first.waitReady()

	role.without()
	second.waitReady()
	first.waitPermitted()
}

func (s *scene) may(verb, resource string) bool {
	s.Helper()
	return s.mayDo(grant{verb, "", resource})
}

func (s *scene) mayDo(g grant) bool {
	s.Helper()
	config := rest.CopyConfig(asOperator)
	config.BearerToken = s.token
	c, err := client.New(config, client.Options{Mapper: admin.RESTMapper()})
	s.must(err)
	review := &authorizationv1.SelfSubjectAccessReview{}
	need := rbac.Need{Namespace: s.namespace, Verb: g.verb, Group: g.group, Resource: g.resource}
	review.Spec.ResourceAttributes = new(need.Attributes())
	s.must(c.Create(s.Context(), review))
	return review.Status.Allowed
}

// waitOperatorMayNot waits for the authorizer, which learns of a change to a role a moment later.
func (s *scene) waitOperatorMayNot(g grant) {
	s.Helper()
	s.eventually(func() error { return differ("the operator may "+g.String(), s.mayDo(g), false) })
}

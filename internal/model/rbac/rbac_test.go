package rbac

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
)

func TestEveryPermissionIsNarrowAndExplained(t *testing.T) {
	for _, p := range table {
		has := func(verbs ...string) bool {
			return slices.ContainsFunc(p.Verbs, func(v string) bool { return slices.Contains(verbs, v) })
		}
		for fault, found := range map[string]bool{
			"lacks a feature, resource, verb or reason": p.Feature == "" || p.Resource == "" || len(p.Verbs) == 0 || p.Reason == "",
			"has a wildcard":                                   strings.Contains(p.Group+p.Resource, "*") || has("*"),
			"lets the operator gain more rights":               has("escalate", "bind", "impersonate"),
			"reads Secrets in bulk":                            p.Resource == "secrets" && has("list", "watch"),
			"limits a create by name, which RBAC never grants": len(p.Names) > 0 && has("create"),
		} {
			if found {
				t.Errorf("%+v %s", p, fault)
			}
		}
	}
}

func TestOwnNamespaceAllowsOnlyLeaderElection(t *testing.T) {
	group, leases, leader := []string{"coordination.k8s.io"}, []string{"leases"}, []string{"ray-operator-leader"}
	want := []rbacv1.PolicyRule{
		{APIGroups: group, Resources: leases, Verbs: []string{"create"}},
		{APIGroups: group, Resources: leases, ResourceNames: leader, Verbs: []string{"get", "update"}},
		{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create"}},
	}
	if diff := cmp.Diff(want, Rules(OwnNamespace)); diff != "" {
		t.Errorf("rules (-want +got):\n%s", diff)
	}
	for _, rule := range Rules(WatchedNamespaces) {
		onlyLooks := slices.Equal(rule.Verbs, []string{"list", "watch"}) && slices.Equal(rule.ResourceNames, leader)
		if slices.Contains(rule.Resources, "leases") && !onlyLooks {
			t.Errorf("%v does more outside the operator's namespace than look for another leader", rule)
		}
	}
}

package charts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// rulesWith returns the rules for watched namespaces, with these opt-in features and less the unused ones.
func rulesWith(optIn, unused []rbac.Feature) []rbacv1.PolicyRule {
	var usual, added []rbacv1.PolicyRule
	for _, p := range rbac.Permissions(rbac.WatchedNamespaces) {
		if slices.Contains(optIn, p.Feature) {
			added = append(added, p.Rule())
		} else if !slices.Contains(rbac.OptIn, p.Feature) && !slices.Contains(unused, p.Feature) {
			usual = append(usual, p.Rule())
		}
	}
	return append(usual, added...)
}

func TestRolesGrantExactlyTheAccessTable(t *testing.T) {
	t.Parallel()
	watched, own := rbac.Rules(rbac.WatchedNamespaces), rbac.Rules(rbac.OwnNamespace)
	with := func(features ...rbac.Feature) []rbacv1.PolicyRule {
		return append(rulesWith(features, nil), rulesWith([]rbac.Feature{rbac.Nodes}, nil)[len(watched):]...)
	}
	const extraRules = "rbac: {extraRules: [{apiGroups: [''], resources: [configmaps], verbs: [get]}]}"
	extra := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}}}
	lastCopy := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"services/proxy"}, Verbs: []string{"create"}}}
	fewer := rulesWith([]rbac.Feature{rbac.Nodes}, []rbac.Feature{rbac.Routes, rbac.Jobs})
	// Grants are by namespace. The empty one stands for the whole cluster.
	type grants = map[string][]rbacv1.PolicyRule
	for values, want := range map[string]grants{
		"":                             {"": with(), "own": own},
		"serviceAccount: {name: mine}": {"": with(), "own": own},
		"leaderElectionEnabled: false": {"": with()},
		"watchNamespace: [a]":          {"": watched, "own": own},
		"rbacEnable: false":            {},
		"singleNamespaceInstall: true": {"own": slices.Concat(watched, own)},
		"{singleNamespaceInstall: true, watchNamespace: [a, '7']}":      {"a": watched, "7": watched, "own": own},
		"{singleNamespaceInstall: true, crNamespacedRbacEnable: false}": {"own": own},

		extraRules: {"": slices.Concat(with(), extra), "own": own},
		"{singleNamespaceInstall: true, watchNamespace: [a], " + extraRules + "}": {"a": slices.Concat(watched, extra), "own": own},

		"batchScheduler: {name: volcano}":                       {"": with(rbac.Volcano), "own": own},
		"batchScheduler: {enabled: true}":                       {"": with(rbac.Volcano), "own": own},
		"batchScheduler: {name: scheduler-plugins}":             {"": with(rbac.SchedulerPlugins), "own": own},
		"batchScheduler: {name: yunikorn}":                      {"": with(), "own": own},
		"useKubernetesProxy: true":                              {"": with(rbac.Proxy), "own": own},
		"{useKubernetesProxy: true, server: {enabled: true}}":   {"": with(rbac.Proxy), "own": slices.Concat(lastCopy, own)},
		"featureGates: [{name: KubernetesWAS, enabled: true}]":  {"": with(rbac.Workloads), "own": own},
		"featureGates: [{name: KubernetesWAS, enabled: false}]": {"": with(), "own": own},
		"rbac: {unusedFeatures: [Route, RayJob]}":               {"": fewer, "own": own},
	} {
		ofServer := func(o *unstructured.Unstructured) bool { return o.GetName() == "raykeeper-server" }
		objects := slices.DeleteFunc(render(t, values), ofServer)
		account := all[corev1.ServiceAccount](t, objects, "ServiceAccount")[0]
		if name := all[appsv1.Deployment](t, objects, "Deployment")[0].Spec.Template.Spec.ServiceAccountName; name != account.Name {
			t.Errorf("%q: the operator runs as %s, not %s", values, name, account.Name)
		}
		operator := rbacv1.Subject{Kind: "ServiceAccount", Namespace: "own", Name: account.Name}
		got := grants{}
		for _, binding := range all[rbacv1.RoleBinding](t, objects, "ClusterRoleBinding", "RoleBinding") {
			for _, role := range all[rbacv1.Role](t, objects, binding.RoleRef.Kind) {
				if role.Name == binding.RoleRef.Name && role.Namespace == binding.Namespace && slices.Contains(binding.Subjects, operator) {
					got[binding.Namespace] = append(got[binding.Namespace], role.Rules...)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", values, diff)
		}
		for _, role := range all[rbacv1.Role](t, objects, "ClusterRole", "Role") {
			checkNarrow(t, role)
		}
	}
}

// checkNarrow demands that a role has no wildcard, and shows no Secret whose name is not known.
func checkNarrow(t *testing.T, role rbacv1.Role) {
	t.Helper()
	for _, rule := range role.Rules {
		lists := slices.Contains(rule.Verbs, "list") || slices.Contains(rule.Verbs, "watch")
		if strings.Contains(fmt.Sprint(rule), "*") || lists && slices.Contains(rule.Resources, "secrets") {
			t.Errorf("%s grants too much: %v", role.Name, rule)
		}
	}
}

func TestUserRolesAggregate(t *testing.T) {
	t.Parallel()
	got := map[string][]string{}
	for _, role := range all[rbacv1.ClusterRole](t, render(t, ""), "ClusterRole") {
		for label, value := range role.Labels {
			if builtIn, found := strings.CutPrefix(label, "rbac.authorization.k8s.io/aggregate-to-"); found && value == "true" {
				for _, rule := range role.Rules {
					got[builtIn] = append(got[builtIn], fmt.Sprint(rule.APIGroups, rule.Resources, rule.Verbs))
				}
			}
		}
	}
	const (
		kinds  = "[ray.io] [rayclusters rayjobs rayservices raycronjobs] "
		status = "[ray.io] [rayclusters/status rayjobs/status rayservices/status raycronjobs/status] [get]"
	)
	edit := []string{kinds + "[get list watch create update patch delete deletecollection]", status}
	if diff := cmp.Diff(map[string][]string{"view": {kinds + "[get list watch]", status}, "edit": edit, "admin": edit}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if roles := all[rbacv1.ClusterRole](t, render(t, "rbac: {userRoles: false}"), "ClusterRole"); len(roles) != 1 {
		t.Errorf("without userRoles there are %d ClusterRoles, want only the operator's", len(roles))
	}
}

func TestNamespaceAdminInstalls(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	installer := parse(t, read(t, "../examples/install/installer-role.yaml"))[0]
	installer.SetNamespace(namespace)
	check(t, c.Create(t.Context(), installer))
	// No controller manager runs here to sum these three into the role "admin".
	for name, kind := range map[string]string{
		"system:aggregate-to-view": "ClusterRole", "system:aggregate-to-edit": "ClusterRole", "system:aggregate-to-admin": "ClusterRole",
		installer.GetName(): "Role",
	} {
		check(t, c.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			RoleRef:    rbacv1.RoleRef{Kind: kind, Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "tenant"}},
		}))
	}
	as := func(values string, args ...string) error {
		_, err := helm(t, values, append(args, "--namespace", namespace, "--kube-as-user=tenant")...)
		return err
	}
	wantError(t, "a cluster-wide install", as("", "install", "wide", "./raykeeper", "--skip-crds"), "at the cluster scope")
	example := read(t, "../examples/install/one-namespace-values.yaml")
	check(t, as(example, "install", "raykeeper", "./raykeeper", "--skip-crds", "--set=replicas=2"))
	wantError(t, "every feature", as("singleNamespaceInstall: true", "upgrade", "raykeeper", "./raykeeper"), "not currently held")
	check(t, as("", "uninstall", "raykeeper"))
}

package main

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// rules gives the chart a list of RBAC rules per scope, and one per feature that is off by default, and the
// same for raykeeper-server. Each rule stands under its reason.
func rules() files {
	generated := files{}
	for name, scope := range map[string]rbac.Scope{
		"watched-namespaces": rbac.WatchedNamespaces,
		"own-namespace":      rbac.OwnNamespace,
	} {
		for _, p := range rbac.Permissions(scope) {
			path := rulesDir + "/" + name + ".yaml"
			if slices.Contains(rbac.OptIn, p.Feature) {
				path = rulesDir + "/" + string(p.Feature) + ".yaml"
			}
			generated.addRule(path, p)
		}
	}
	for name, permissions := range map[string][]rbac.Permission{
		"server": rbac.Server, "server-proxy": rbac.ServerProxy, "server-cluster-wide": rbac.ServerClusterWide,
	} {
		for _, p := range permissions {
			generated.addRule(rulesDir+"/"+name+".yaml", p)
		}
	}
	return generated
}

func (f files) addRule(path string, p rbac.Permission) {
	if f[path] == nil {
		f[path] = []byte(header)
	}
	f[path] = fmt.Appendf(f[path], "# %s: to %s.\n%s", p.Feature, p.Reason, must(yaml.Marshal([]rbacv1.PolicyRule{p.Rule()})))
}

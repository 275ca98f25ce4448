package main

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// rules gives the chart a list of RBAC rules per scope, and one per feature that is off by default.
// Each rule stands under its reason.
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
			rule := must(yaml.Marshal([]rbacv1.PolicyRule{p.Rule()}))
			if generated[path] == nil {
				generated[path] = []byte(header)
			}
			generated[path] = fmt.Appendf(generated[path], "# %s: to %s.\n%s", p.Feature, p.Reason, rule)
		}
	}
	return generated
}

package main

import (
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/access"
)

// rules gives the chart a list of RBAC rules per scope, each rule under its reason.
func rules() (files, error) {
	generated := files{}
	for name, scope := range map[string]access.Scope{
		"watched-namespaces": access.WatchedNamespaces,
		"own-namespace":      access.OwnNamespace,
	} {
		text := []byte(header)
		for _, p := range access.Permissions(scope) {
			rule, err := yaml.Marshal([]rbacv1.PolicyRule{p.Rule()})
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "# %s: to %s.\n%s", p.Feature, p.Reason, rule)
		}
		generated[rulesDir+"/"+name+".yaml"] = text
	}
	return generated, nil
}

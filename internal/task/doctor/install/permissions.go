package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const gapsShown = 5

// needs returns what an operator needs to serve the namespaces in question.
func (in *instance) needs(q Question) []rbac.Need {
	wanted := in.config.Install()
	if len(wanted.Namespaces) > 0 && len(q.Namespaces) > 0 {
		wanted.Namespaces = matching(wanted.Namespaces, func(name string) bool { return slices.Contains(q.Namespaces, name) })
	}
	if in.Product == Raykeeper {
		return wanted.Needs()
	}
	// KubeRay's needs are not ours. These are the ones that no Ray operator can do without.
	basic := map[string]string{
		"rayclusters": "list watch create delete", "rayjobs": "list watch", "rayservices": "list watch",
		"pods": "list watch create delete", "services": "list watch create", "jobs": "list watch create", "leases": "get create update",
	}
	features := []rbac.Feature{rbac.Clusters, rbac.Jobs, rbac.Services, rbac.LeaderElection}
	return slices.DeleteFunc(wanted.Needs(), func(n rbac.Need) bool {
		return !slices.Contains(features, n.Feature) || !slices.Contains(strings.Fields(basic[n.Resource]), n.Verb)
	})
}

// missingPermissions returns one finding for all that is denied to the operator, or nil.
func (in *instance) missingPermissions() *Finding {
	gaps := rbac.Gaps(in.denied)
	if len(gaps) == 0 {
		return nil
	}
	account := "ServiceAccount " + in.Namespace + "/" + in.account
	f := finding(in.subject(), ReasonPermissionMissing, fmt.Sprintf("%s may not %s", in, gaps[0]), "",
		"the API server refuses that to "+account)
	var rules []string
	for i, gap := range gaps[:min(gapsShown, len(gaps))] {
		if i > 0 {
			f.Evidence = append(f.Evidence, "nor may it "+gap.String())
		}
		if !slices.Contains(rules, gap.Rule()) {
			rules = append(rules, gap.Rule())
		}
	}
	where := "its role"
	// The chart's extra rules do not reach the Role for the Lease.
	if in.Product == Raykeeper && !slices.ContainsFunc(gaps, func(g rbac.Gap) bool { return g.Feature == rbac.LeaderElection }) {
		where += ", or to the chart's rbac.extraRules"
	}
	f.Fix = fmt.Sprintf("Add to %s: [%s]", where, strings.Join(rules, ","))
	if more := len(gaps) - gapsShown; more > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("it lacks %d more rules", more))
		f.Fix = fmt.Sprintf("So much is missing that its role is probably gone, or not bound to %s. "+
			"Restore the role and its binding with helm upgrade.", account)
	}
	return f
}

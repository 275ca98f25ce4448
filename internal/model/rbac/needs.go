package rbac

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// Install is what decides the permissions that one operator needs.
type Install struct {
	// Namespaces are the watched ones; none means all.
	Namespaces []string
	// Own is the namespace of the Lease.
	Own string
	// Off lists the features that it does not use.
	Off []Feature
}

// Need is one verb on one resource in one place, for one feature.
type Need struct {
	Feature               Feature
	Verb, Group, Resource string
	// Name is empty for every object, and Namespace for every namespace.
	Name, Namespace string
	Reason          string
}

// Needs spells out the table for an install.
func (in Install) Needs() (needs []Need) {
	places := map[Scope][]string{WatchedNamespaces: in.Namespaces, OwnNamespace: {in.Own}}
	if len(in.Namespaces) == 0 {
		places[WatchedNamespaces] = []string{""}
	}
	for _, p := range table {
		if slices.Contains(in.Off, p.Feature) {
			continue
		}
		names := p.Names
		if len(names) == 0 {
			names = []string{""}
		}
		for _, namespace := range places[p.Scope] {
			for _, name := range names {
				for _, verb := range p.Verbs {
					needs = append(needs, Need{p.Feature, verb, p.Group, p.Resource, name, namespace, p.Reason})
				}
			}
		}
	}
	return needs
}

// Attributes is the need as an access review asks it.
func (n Need) Attributes() authorizationv1.ResourceAttributes {
	resource, subresource, _ := strings.Cut(n.Resource, "/")
	return authorizationv1.ResourceAttributes{
		Verb: n.Verb, Group: n.Group, Resource: resource, Subresource: subresource,
		Namespace: n.Namespace, Name: n.Name,
	}
}

// Gap is the verbs that are missing on one resource in one place.
type Gap struct {
	// Need is the first of them.
	Need
	Verbs []string
}

// Gaps joins the needs that one rule would meet.
func Gaps(missing []Need) (gaps []Gap) {
	for _, n := range missing {
		i := slices.IndexFunc(gaps, func(g Gap) bool {
			return g.Group == n.Group && g.Resource == n.Resource && g.Name == n.Name && g.Namespace == n.Namespace
		})
		if i < 0 {
			gaps = append(gaps, Gap{n, []string{n.Verb}})
		} else if !slices.Contains(gaps[i].Verbs, n.Verb) {
			gaps[i].Verbs = append(gaps[i].Verbs, n.Verb)
		}
	}
	return gaps
}

// String completes the sentence "The operator may not ...".
func (g Gap) String() string {
	place := "in all namespaces"
	if g.Namespace != "" {
		place = "in namespace " + g.Namespace
	}
	object := strings.TrimSpace(Qualified(g.Group, g.Resource) + " " + g.Name)
	return fmt.Sprintf("%s %s %s, which it needs to %s", strings.Join(g.Verbs, ", "), object, place, g.Reason)
}

// Qualified names a resource as kubectl does, such as "rayjobs.ray.io/status".
func Qualified(group, resource string) string {
	resource, subresource, _ := strings.Cut(resource, "/")
	return path.Join(strings.TrimSuffix(resource+"."+group, "."), subresource)
}

// Rule is the rule to add, as one line of YAML.
func (g Gap) Rule() string {
	rule := rbacv1.PolicyRule{APIGroups: []string{g.Group}, Resources: []string{g.Resource}, Verbs: g.Verbs}
	if g.Name != "" {
		rule.ResourceNames = []string{g.Name}
	}
	text, _ := json.Marshal(rule) // Lists of strings always encode.
	return string(text)
}

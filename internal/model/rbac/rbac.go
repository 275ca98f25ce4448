// Package rbac is the one source of the operator's permissions. The chart's
// roles are generated from its table.
package rbac

import (
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Scope says in which namespaces a permission is needed.
type Scope int

const (
	// WatchedNamespaces are those whose ray.io objects the operator serves: by default, all.
	WatchedNamespaces Scope = iota
	// OwnNamespace is the one that the operator runs in.
	OwnNamespace
)

// Feature names a part of the operator that cannot work without its permissions.
type Feature string

// Permission is a set of verbs that one feature needs on one resource.
type Permission struct {
	Feature Feature
	Scope   Scope
	// Group is the API group. The core group's name is empty.
	Group string
	// Resource is a plural name, with "/subresource" where one is meant.
	Resource string
	// Names limits the permission to these objects. RBAC cannot limit a create by name.
	Names []string
	Verbs []string
	// Reason completes the sentence "The operator needs this to ...".
	Reason string
}

// needs returns a permission in the watched namespaces. The verbs have spaces between them, and the
// resource is written as by [Qualified].
func (f Feature) needs(verbs, qualified, reason string) Permission {
	name, subresource, _ := strings.Cut(qualified, "/")
	resource, group, _ := strings.Cut(name, ".")
	return Permission{Feature: f, Group: group, Resource: path.Join(resource, subresource), Verbs: strings.Fields(verbs), Reason: reason}
}

func (p Permission) named(names ...string) Permission {
	p.Names = names
	return p
}

func (p Permission) in(scope Scope) Permission {
	p.Scope = scope
	return p
}

// Rule returns the permission as a role states it.
func (p Permission) Rule() rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups:     []string{p.Group},
		Resources:     []string{p.Resource},
		ResourceNames: slices.Clone(p.Names),
		Verbs:         slices.Clone(p.Verbs),
	}
}

// Permissions returns what the operator needs in a scope, in the table's order.
func Permissions(scope Scope) []Permission {
	return slices.DeleteFunc(slices.Clone(table), func(p Permission) bool { return p.Scope != scope })
}

// Rules returns the rules of a role that grants [Permissions], but for those of [OptIn], and nothing more.
func Rules(scope Scope) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, p := range Permissions(scope) {
		if !slices.Contains(OptIn, p.Feature) {
			rules = append(rules, p.Rule())
		}
	}
	return rules
}

package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const (
	permissionsPage = "docs/permissions.md"
	permissionsMark = "<!-- The rest is written by `make generate`, from internal/model/rbac. -->\n"
)

// permissions rewrites the tables at the end of the page on permissions.
func permissions() (files, error) {
	page, err := os.ReadFile(permissionsPage)
	if err != nil {
		return nil, err
	}
	prose, _, marked := bytes.Cut(page, []byte(permissionsMark))
	if !marked {
		return nil, fmt.Errorf("%s lacks the line %q", permissionsPage, permissionsMark)
	}
	page = append(prose, permissionsMark...)
	for _, part := range []struct {
		title string
		scope rbac.Scope
	}{
		{"In each watched namespace", rbac.WatchedNamespaces},
		{"In the operator's own namespace", rbac.OwnNamespace},
	} {
		page = fmt.Appendf(page, "\n### %s\n\n| Feature | Resource | Verbs | Needed to |\n| --- | --- | --- | --- |\n", part.title)
		for _, p := range rbac.Permissions(part.scope) {
			feature, resource := string(p.Feature), "`"+rbac.Qualified(p.Group, p.Resource)+"`"
			if slices.Contains(rbac.OptIn, p.Feature) {
				feature += " (if turned on)"
			}
			for _, name := range p.Names {
				resource += " named `" + name + "`"
			}
			page = fmt.Appendf(page, "| %s | %s | %s | %s |\n", feature, resource, strings.Join(p.Verbs, ", "), p.Reason)
		}
	}
	return files{permissionsPage: page}, nil
}

package console

import (
	"context"
	"errors"
	"net/http"
	"slices"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

func right(verb, kind, namespace, name string) signin.Right {
	return signin.Right{Verb: verb, Group: rayv1.GroupVersion.Group, Resource: rayspec.Resource(kind), Namespace: namespace, Name: name}
}

// sight is the rows of one kind, with the test of which a person may see. Nothing reads the index's rows but through it.
type sight struct {
	*live.Snapshot
	admits func(*live.Row) bool
	// namespaces are those that are in sight. The one name "" stands for all.
	namespaces []string
}

// see fails if the person may list the kind neither in the namespace nor, with "", in any.
func (v *visit) see(ctx context.Context, kind, namespace string) (s sight, err error) {
	if s.namespaces, err = v.listable(ctx, kind, namespace); err != nil {
		return s, err
	}
	if len(s.namespaces) == 0 && namespace == "" {
		return s, refuse(http.StatusForbidden, "You may not list %s in any namespace that the console knows of. "+
			"Name your own, or ask for the Kubernetes role view or edit in one.", rayspec.Resource(kind))
	} else if len(s.namespaces) == 0 {
		return s, refuse(http.StatusForbidden, "You may not list %s in namespace %s. "+
			"Choose another, or ask for the Kubernetes role view or edit there.", rayspec.Resource(kind), namespace)
	}
	inSight := map[string]bool{}
	for _, name := range s.namespaces {
		inSight[name], err = true, errors.Join(err, v.index.Cover(ctx, kind, name))
	}
	readable := func(*live.Row) bool { return true }
	if err == nil && kind == live.KindJob && v.Readable != nil {
		readable, err = v.Readable(ctx, v.session.Caller)
	}
	everywhere := inSight[""]
	s.Snapshot = v.index.Snapshot(kind)
	s.admits = func(row *live.Row) bool {
		return (everywhere || inSight[row.Namespace]) && (row.Record == "" || readable(row))
	}
	return s, err
}

// listable returns the namespace if the person may list a kind there. Given "", it returns that if the right holds everywhere,
// and else the known namespaces in which it does.
func (v *visit) listable(ctx context.Context, kind, namespace string) (names []string, err error) {
	if namespace != "" {
		allowed, err := v.session.May(ctx, right("list", kind, namespace, ""))
		if allowed {
			names = []string{namespace}
		}
		return names, err
	}
	held, err := v.session.Among(ctx, []signin.Right{right("list", kind, "", "")})
	if len(held) == 0 && err == nil {
		known := v.knownNamespaces(ctx)
		rights := slices.Repeat([]signin.Right{right("list", kind, "", "")}, len(known))
		for i, name := range known {
			rights[i].Namespace = name
		}
		held, err = v.session.Among(ctx, rights)
	}
	for _, allowed := range held {
		names = append(names, allowed.Namespace)
	}
	return names, err
}

func (v *visit) knownNamespaces(ctx context.Context) []string {
	names := v.index.Namespaces(ctx)
	if v.home != "" && !slices.Contains(names, v.home) {
		names = append(names, v.home)
	}
	return names
}

// namespaces returns those of the picker: the ones in which the person may list clusters or jobs.
func (v *visit) namespaces(ctx context.Context) (all []string, err error) {
	for _, kind := range []string{live.KindCluster, live.KindJob} {
		names, err := v.listable(ctx, kind, "")
		if slices.Contains(names, "") {
			all = v.knownNamespaces(ctx)
			break
		} else if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// where returns the rows in sight that pass a test, the newest first.
func (s sight) where(test func(*live.Row) bool) (rows []*live.Row) {
	for _, row := range s.Sorted(live.ByAge) {
		if s.admits(row) && test(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// may is for showing a button, so a failure to ask counts as no. Kubernetes decides again when the button is pressed.
func (v *visit) may(ctx context.Context, verb, kind, namespace, name string) bool {
	held, _ := v.session.Among(ctx, []signin.Right{right(verb, kind, namespace, name)})
	return len(held) > 0
}

// versionOf is that of a part which shows rows of these kinds.
func (v *visit) versionOf(kinds ...string) func() any {
	return func() any {
		var sum uint64
		for _, kind := range kinds {
			sum += v.index.Snapshot(kind).Serial
		}
		return sum
	}
}

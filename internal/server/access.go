package server

import (
	"context"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/signin"
)

// view holds, by name, the UIDs of the namespaces that a caller may read. One that no longer exists has none, and only a
// right to all namespaces reaches into it.
type view map[string]types.UID

// shows keeps the history of an earlier namespace from a later one of its name.
func (v view) shows(s *record.Summary) bool { return v.admits(s.Namespace, s.NamespaceUID) }

func (v view) admits(namespace string, recorded types.UID) bool {
	uid, readable := v[namespace]
	return readable && (uid == "" || uid == recorded)
}

// viewOf admits the sender of a request to one namespace.
func (s *server) viewOf(r *http.Request, namespace string) (view, error) {
	caller, err := s.door.Caller(r)
	if err != nil {
		return nil, err
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, refuse(http.StatusBadRequest, "%q is no namespace name", namespace)
	}
	if len(s.namespaces) > 0 && !slices.Contains(s.namespaces, namespace) {
		return nil, refuse(http.StatusNotFound, "this server does not record namespace %s", namespace)
	}
	uid, err := s.namespaceUID(r.Context(), namespace)
	if err != nil {
		return nil, err
	}
	asked := namespace
	if uid == "" {
		asked = metav1.NamespaceAll
	}
	if allowed, err := caller.May(r.Context(), signin.ReadLogs(asked, uid)); err != nil {
		return nil, err
	} else if !allowed {
		return nil, refuse(http.StatusForbidden,
			"you may not read the history of namespace %s: that takes the right to get pods/log there", namespace)
	}
	return view{namespace: uid}, nil
}

func (s *server) namespaceUID(ctx context.Context, name string) (types.UID, error) {
	namespace, err := s.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return namespace.UID, nil
}

// viewOfSender is viewOfAll for one request, in which a right that has just been granted counts.
func (s *server) viewOfSender(r *http.Request) (view, error) {
	caller, err := s.door.Caller(r)
	if err != nil {
		return nil, err
	}
	return s.viewOfAll(r.Context(), caller.AmongNow)
}

// viewOfAll admits a caller to each namespace with records in which it has the right. among asks about the caller's rights.
func (s *server) viewOfAll(ctx context.Context, among func(context.Context, []signin.Right) ([]signin.Right, error)) (view, error) {
	everywhere, err := among(ctx, []signin.Right{signin.ReadLogs(metav1.NamespaceAll, "")})
	if err != nil {
		return nil, err
	}
	all, err := s.recordedNamespaces(ctx)
	if err != nil || len(everywhere) > 0 {
		return all, err
	}
	var rights []signin.Right
	for name, uid := range all {
		if uid != "" {
			rights = append(rights, signin.ReadLogs(name, uid))
		}
	}
	held, err := among(ctx, rights)
	admitted := view{}
	for _, right := range held {
		admitted[right.Namespace] = right.NamespaceUID
	}
	return admitted, err
}

func (s *server) recordedNamespaces(ctx context.Context) (view, error) {
	all := view{}
	for _, name := range s.namespaces {
		uid, err := s.namespaceUID(ctx, name)
		if err != nil {
			return nil, err
		}
		all[name] = uid
	}
	if len(all) > 0 {
		return all, nil
	}
	s.archive.Select(func(summary *record.Summary) bool {
		all[summary.Namespace] = ""
		return false
	})
	existing, err := s.core.Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, namespace := range existing.Items {
		if _, recorded := all[namespace.Name]; recorded {
			all[namespace.Name] = namespace.UID
		}
	}
	return all, nil
}

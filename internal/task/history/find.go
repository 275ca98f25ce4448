// Package history reads past jobs and clusters from raykeeper-server.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// EnvServer names the variable that gives the server's Pod as NAMESPACE or NAMESPACE/POD, where none is announced.
const EnvServer = "RAYKEEPER_SERVER"

var (
	// ErrNoServer is in the error for a namespace of which no history is kept.
	ErrNoServer = errors.New("no raykeeper-server is known")
	// ErrNotFound is in the error for something that the history does not hold.
	ErrNotFound = errors.New("not in the history")
	// ErrForbidden is in the error for a caller who may not read a namespace's history.
	ErrForbidden = errors.New("the history is forbidden")
)

// Finder finds the servers that keep the history. The caller's credentials go to them, so it believes only an
// announcement in kube-public, where no tenant can write, or the caller's own word.
type Finder struct {
	Config     *rest.Config
	ConfigMaps corev1client.ConfigMapsGetter
	// Chosen is the value of EnvServer.
	Chosen string
	// Direct, if set, is the address of the one server's plain port. It is for that server's own console.
	Direct string
}

// servers returns the server of a namespace, or with "" all servers.
func (f Finder) servers(ctx context.Context, namespace string) ([]*Server, error) {
	if f.Direct != "" {
		server, err := directServer(f.Config, f.Direct)
		return []*Server{server}, err
	}
	if f.Chosen != "" {
		where, pod, _ := strings.Cut(f.Chosen, "/")
		server, err := newServer(f.Config, where, cmp.Or(pod, desired.ServerName+"-0"))
		if err != nil {
			return nil, fmt.Errorf("%s is %q: %w", EnvServer, f.Chosen, err)
		}
		return []*Server{server}, nil
	}
	announced, err := f.ConfigMaps.ConfigMaps(metav1.NamespacePublic).List(ctx,
		metav1.ListOptions{LabelSelector: rayv1.LabelAppName + "=" + desired.ServerName})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("looking for raykeeper-server: %w", err)
	}
	var servers []*Server
	for _, announcement := range serving(announced.Items, namespace) {
		server, err := newServer(f.Config, announcement.Data["namespace"], announcement.Data["pod"])
		if err != nil {
			return nil, fmt.Errorf("ConfigMap %s in %s: %w", announcement.Name, metav1.NamespacePublic, err)
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf("%w: turn it on with the Helm value server.enabled=true, "+
			"or under singleNamespaceInstall set %s to its namespace", ErrNoServer, EnvServer)
	}
	return servers, nil
}

// serving returns the announcement that names a namespace, or else one for all namespaces. With "" it returns all.
func serving(announced []corev1.ConfigMap, namespace string) []corev1.ConfigMap {
	if namespace == "" {
		return announced
	}
	for _, wanted := range []string{namespace, ""} {
		names := func(c corev1.ConfigMap) bool {
			return slices.Contains(strings.Split(c.Data["watchNamespaces"], ","), wanted)
		}
		if i := slices.IndexFunc(announced, names); i >= 0 {
			return announced[i : i+1]
		}
	}
	return nil
}

func checkPod(namespace, name string) error {
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return errors.New("give the server's namespace, or NAMESPACE/POD")
	}
	return nil
}

// List returns the records that match, the latest first.
func (f Finder) List(ctx context.Context, query record.Query) (all record.List, err error) {
	servers, err := f.servers(ctx, query.Namespace)
	if err != nil {
		return all, err
	}
	all.Items = []record.Summary{}
	for _, server := range servers {
		list, err := server.list(ctx, query)
		server.Close()
		if err != nil {
			return all, err
		}
		all.Items, all.Total = append(all.Items, list.Items...), all.Total+list.Total
	}
	slices.SortStableFunc(all.Items, func(a, b record.Summary) int { return b.Start.Compare(a.Start) })
	if query.Limit > 0 {
		all.Items = all.Items[:min(len(all.Items), query.Limit)]
	}
	return all, nil
}

// Watch gives take the records of a kind in all namespaces that the caller may read, and then their changes. It ends when any
// server ends its stream, as one does when the caller's rights change.
func (f Finder) Watch(ctx context.Context, kind string, take func(record.Changes) error) error {
	servers, err := f.servers(ctx, metav1.NamespaceAll)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var all record.Changes
	later, ended := make(chan record.Changes), make(chan error, len(servers))
	for _, server := range servers {
		defer server.Close()
		stream, err := server.open(ctx, server.url(url.Values{"kind": {kind}}.Encode(), "watch"))
		if err != nil {
			return err
		}
		defer stream.Close()
		var first record.Changes
		lines := json.NewDecoder(stream)
		if err := lines.Decode(&first); err != nil {
			return err
		}
		all.Items = append(all.Items, first.Items...)
		go func() { ended <- forward(ctx, lines, later) }()
	}
	for changes := all; ; {
		if err := take(changes); err != nil {
			return err
		}
		select {
		case changes = <-later:
		case err := <-ended:
			return err
		}
	}
}

// forward returns nil at the orderly end of a stream.
func forward(ctx context.Context, lines *json.Decoder, to chan<- record.Changes) error {
	for {
		var changes record.Changes
		if err := lines.Decode(&changes); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case to <- changes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Latest returns the latest record in a namespace that matches. The caller closes it.
func (f Finder) Latest(ctx context.Context, query record.Query) (*Past, error) {
	servers, err := f.servers(ctx, query.Namespace)
	if err != nil {
		return nil, err
	}
	query.Limit = 1
	list, err := servers[0].list(ctx, query)
	if err == nil && len(list.Items) > 0 {
		return &Past{Server: servers[0], Summary: list.Items[0]}, nil
	}
	servers[0].Close()
	sought := strings.TrimSpace(query.Kind + " " + query.Name)
	if query.ID != "" {
		sought = fmt.Sprintf("record %s of %s", query.ID, sought)
	}
	return nil, cmp.Or(err, fmt.Errorf("%s is %w of namespace %s", sought, ErrNotFound, query.Namespace))
}

package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/util/cert"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/console"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/live"
)

const (
	providerTimeout = 20 * time.Second
	// viewLife is how long the namespaces whose history somebody may read count for that person's lists.
	viewLife = 10 * time.Second
	maxViews = 1024
)

func (s *server) console(ctx context.Context, c Config) (*console.Console, error) {
	operator, err := c.Operator.Settings()
	if err != nil {
		return nil, err
	}
	provider, err := c.OIDC.provider(c.ConsoleURL)
	if err != nil {
		return nil, err
	}
	isJob := func(summary *record.Summary) bool { return summary.Kind == record.KindJob }
	return console.New(ctx, console.Options{
		Watcher: s.kubernetes, Namespaces: c.Namespaces, Operator: operator,
		Records: func(ctx context.Context, take func(record.Changes) error) error {
			return s.archive.Follow(ctx, isJob, take)
		},
		Readable: s.readableRows(cache.NewLRUExpireCache(maxViews)),
		// The console reads a record as any other client does, so that one place decides who may.
		History:  history.Finder{Direct: s.ownAddress},
		Sessions: &signin.Sessions{Door: s.door}, OIDC: provider, DashboardDomain: c.DashboardDomain,
	})
}

// loopbackOf returns the address at which this process reaches a listener of its own.
func loopbackOf(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}

func (s *server) readableRows(views *cache.LRUExpireCache) func(context.Context, *signin.Caller) (func(*live.Row) bool, error) {
	return func(ctx context.Context, caller *signin.Caller) (func(*live.Row) bool, error) {
		if everywhere, err := caller.Among(ctx, []signin.Right{signin.ReadLogs("", "")}); len(everywhere) > 0 && len(s.namespaces) == 0 {
			return func(*live.Row) bool { return true }, err
		}
		readable, known := views.Get(caller)
		if !known {
			var err error
			if readable, err = s.viewOfAll(ctx, caller.Among); err != nil {
				return nil, err
			}
			views.Add(caller, readable, viewLife)
		}
		return func(row *live.Row) bool { return readable.(view).admits(row.Namespace, row.NamespaceUID) }, nil
	}
}

// provider returns nil if none is set.
func (o OIDC) provider(consoleURL string) (*signin.OIDC, error) {
	if o.Issuer == "" {
		return nil, nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if o.CAFile != "" {
		roots, err := cert.NewPool(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--oidc-ca-file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &signin.OIDC{
		Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: strings.TrimSpace(os.Getenv(EnvClientSecret)), Scopes: o.Scopes,
		ConsoleURL: strings.TrimSuffix(consoleURL, "/"), Client: &http.Client{Transport: transport, Timeout: providerTimeout},
	}, nil
}

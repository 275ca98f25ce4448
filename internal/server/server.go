// Package server is the program raykeeper-server: it keeps the history, and serves that, the API and the console.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/collect"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/version"
)

// server is what the routes share.
type server struct {
	archive   *archive.Archive
	collector *collect.Collector
	door      *signin.Door
	core      corev1client.CoreV1Interface
	// kubernetes is the server's own connection, and ownAddress that of its plain port.
	kubernetes *rest.Config
	ownAddress string
	// namespaces is empty if all are recorded.
	namespaces []string
}

// Run records and serves until ctx ends.
func Run(ctx context.Context, kubernetes *rest.Config, c Config) error {
	s, err := connect(kubernetes, c)
	if err != nil {
		return err
	}
	identity, err := selfSigned()
	if err != nil {
		return err
	}
	listeners, err := listen(ctx, c.Address, c.TunnelAddress, c.OperatorAddress)
	if err != nil {
		return err
	}
	s.ownAddress = loopbackOf(listeners[0])
	// The probes are answered while the index is read, which takes a while in a large bucket.
	public, forOperator := newSwitch(startingRoutes()), newSwitch(startingRoutes())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx, listeners[0], public) })
	group.Go(func() error { return serve(ctx, tls.NewListener(listeners[1], identity), public) })
	group.Go(func() error { return serve(ctx, listeners[2], forOperator) })
	group.Go(func() (err error) {
		s.archive, err = archive.Open(ctx, c.Store, c.limits())
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("cannot use the store %s: %w. Check that it exists, and that this Pod may list, write and delete there",
				c.Store, err)
		} else if err != nil {
			return nil // The server was stopped.
		}
		defer s.archive.Close()
		s.collector.Archive = s.archive
		handler, err := s.handler(ctx, c)
		if err != nil {
			return err
		}
		public.set(handler)
		forOperator.set(s.operatorRoutes())
		used, capacity := s.archive.Usage()
		log.FromContext(ctx).Info("keeping the history", "version", version.Current, "store", c.Store, "bytes", used, "maxBytes", capacity)
		group.Go(func() error { s.archive.Keep(ctx); return nil })
		return s.collector.Run(ctx)
	})
	return group.Wait()
}

func connect(kubernetes *rest.Config, c Config) (*server, error) {
	kubernetes = rest.CopyConfig(kubernetes)
	kubernetes.UserAgent, kubernetes.QPS = name+"/"+version.Current, -1 // The API server's own fairness rules do the limiting.
	core, coreErr := corev1client.NewForConfig(kubernetes)
	objects, objectsErr := dynamic.NewForConfig(kubernetes)
	door, doorErr := signin.NewDoor(kubernetes, core)
	if err := cmp.Or(coreErr, objectsErr, doorErr); err != nil {
		return nil, err
	}
	return &server{kubernetes: kubernetes, door: door, core: core, namespaces: c.Namespaces, collector: &collect.Collector{
		Dynamic: objects, Core: core, Namespaces: c.Namespaces, SessionBytes: c.SessionSize.Value(),
		Heads: &raywatch.Dialer{Secrets: secretReader{core: core}, Server: kubernetes, Proxy: c.UseProxy},
	}}, nil
}

// secretReader gives a Dialer the one read that it makes.
type secretReader struct {
	client.Reader
	core corev1client.SecretsGetter
}

func (r secretReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	secret, err := r.core.Secrets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err == nil {
		*into.(*corev1.Secret) = *secret
	}
	return err
}

// Package operator wires the controllers to an API server: settings, caches, health and leadership.
package operator

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/operator/leader"
)

// Run runs the operator until ctx ends or leadership is lost.
func Run(ctx context.Context, server *rest.Config, c config.Config) error {
	if err := c.Check(); err != nil {
		return err
	}
	if err := checkServer(ctx, server); err != nil {
		return err
	}
	permits, shown := permissions.NewMonitor(server, c.Install()), newEndpoints()
	if err := shown.registry.Register(permits); err != nil {
		return err
	}
	server = permits.Config()
	server.QPS = -1
	act := func(ctx context.Context) error { return runControllers(ctx, server, c, permits, shown) }

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return permits.Run(ctx) })
	group.Go(func() error { return serve(ctx, "--metrics-addr", c.MetricsAddr, shown.metrics()) })
	group.Go(func() error { return serve(ctx, "--health-probe-bind-address", c.ProbeAddr, shown.probes()) })
	group.Go(func() error {
		if c.LeaderElection {
			return leader.Lead(ctx, server, c, shown.registry, act)
		}
		return act(ctx)
	})
	return group.Wait()
}

// checkServer keeps a replica that could never work from waiting for its turn, which counts as ready.
func checkServer(ctx context.Context, server *rest.Config) error {
	client, err := discovery.NewDiscoveryClientForConfig(server)
	if err == nil {
		err = client.RESTClient().Get().AbsPath("apis", rayv1.GroupVersion.String()).Do(ctx).Error()
	}
	switch {
	case apierrors.IsNotFound(err):
		return errNoCRDs
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("connecting to the API server at %s: %w", server.Host, err)
	}
	return nil
}

// runControllers acts until ctx ends. Each call starts from new watches, so it sees all that another
// operator did in between.
func runControllers(ctx context.Context, server *rest.Config, c config.Config, permits *permissions.Monitor, shown *endpoints) error {
	mgr, err := newManager(server, c)
	if err != nil {
		return fmt.Errorf("connecting to the API server at %s: %w", server.Host, err)
	}
	registry := prometheus.NewRegistry()
	defer permits.DropListeners()
	ready, err := addControllers(mgr, c, registry, permits)
	if err != nil {
		return err
	}
	shown.working.Store(&work{registry, ready})
	defer shown.working.Store(nil)
	return mgr.Start(ctx)
}

func newManager(server *rest.Config, c config.Config) (manager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	return manager.New(limited(server, c), manager.Options{
		Scheme:     scheme,
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
}

// limited returns the controllers' connection. Only they are limited: a busy operator must not be
// late to renew its Lease.
func limited(server *rest.Config, c config.Config) *rest.Config {
	server = rest.CopyConfig(server)
	server.Wrap(newInFlight(c.Concurrency).wrap)
	if c.QPS > 0 {
		server.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(c.QPS, c.Burst)
	}
	return server
}

// Package operator is the program raykeeper-operator: it connects the controllers to an API server,
// and serves probes and metrics.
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
	"sigs.k8s.io/controller-runtime/pkg/manager"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/operator/leader"
	"github.com/raykeeper/raykeeper/internal/operator/metrics"
)

// operator is what lasts for the life of the process.
type operator struct {
	config      config.Config
	server      *rest.Config
	permissions *permissions.Monitor
	endpoints   endpoints
}

// Run runs the operator until ctx ends or leadership is lost.
func Run(ctx context.Context, server *rest.Config, c config.Config) error {
	if err := c.Check(); err != nil {
		return err
	}
	if err := checkServer(ctx, server); err != nil {
		return err
	}
	o := &operator{config: c, permissions: permissions.NewMonitor(server, c.Install())}
	o.server = o.permissions.Config()
	o.server.QPS = -1
	o.endpoints.registry = prometheus.NewRegistry()
	o.endpoints.registry.MustRegister(o.permissions)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return o.permissions.Run(ctx) })
	group.Go(func() error { return o.endpoints.serve(ctx, o.server, c) })
	group.Go(func() error { return o.lead(ctx) })
	return group.Wait()
}

// checkServer fails a replica that could never work. It would otherwise stand by, which counts as ready.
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

// lead runs the controllers whenever this replica may act.
func (o *operator) lead(ctx context.Context) error {
	if !o.config.LeaderElection {
		return o.runManager(ctx, manager.Options{})
	}
	candidate, err := leader.NewCandidate(o.server, o.config)
	if err != nil {
		return err
	}
	o.endpoints.registry.MustRegister(metrics.HeldBack(candidate.Rivals))
	return candidate.Run(ctx, o.runManager)
}

// runManager runs the controllers until ctx ends. Each call starts from new watches, so it sees all
// that another operator did in between.
func (o *operator) runManager(ctx context.Context, options manager.Options) error {
	options.Scheme = newScheme()
	options.Metrics.BindAddress = "0"
	options.Controller.SkipNameValidation = new(true) // An earlier manager has used the same names.
	mgr, err := manager.New(limited(o.server, o.config), options)
	if err != nil {
		return fmt.Errorf("connecting to the API server at %s: %w", o.server.Host, err)
	}
	defer o.permissions.DropListeners()
	watches, err := addControllers(mgr, o.config, o.permissions)
	if err != nil {
		return err
	}
	objects := metrics.Objects(watches, o.config.KubeRayMetrics)
	if err := mgr.Add(o.endpoints.whileLeading(watches, objects)); err != nil {
		return err
	}
	return mgr.Start(ctx)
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

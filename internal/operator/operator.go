// Package operator wires the controllers to an API server: settings, caches, health and leadership.
package operator

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/access"
	"github.com/raykeeper/raykeeper/internal/cluster"
	"github.com/raykeeper/raykeeper/internal/cronjob"
	"github.com/raykeeper/raykeeper/internal/job"
	"github.com/raykeeper/raykeeper/internal/owned"
	"github.com/raykeeper/raykeeper/internal/service"
	"github.com/raykeeper/raykeeper/internal/stored"
)

// reporter names the operator in events.
const reporter = "raykeeper"

// Run runs the operator until ctx ends or leadership is lost.
func Run(ctx context.Context, server *rest.Config, c Config) error {
	if err := c.check(); err != nil {
		return err
	}
	mgr, err := newManager(server, c)
	if err != nil {
		return fmt.Errorf("connecting to the API server at %s: %w", server.Host, err)
	}
	if _, err := mgr.GetRESTMapper().RESTMapping(rayv1.GroupVersion.WithKind("RayCluster").GroupKind(), rayv1.GroupVersion.Version); meta.IsNoMatchError(err) {
		return errors.New("the ray.io CRDs are not installed: run kubectl apply --server-side -f charts/raykeeper/crds")
	}
	client, recorder := stored.NewClient(mgr.GetClient(), mgr.GetAPIReader()), mgr.GetEventRecorder(reporter)
	index := owned.Index(mgr.GetFieldIndexer(), indexedKinds()...)
	optional, err := optionalCache(mgr, c.Namespaces)
	if err != nil {
		return err
	}
	if err := errors.Join(
		cluster.Setup(mgr, client, recorder, index, c.Pods, c.DefaultAutoscaler),
		job.Setup(mgr, client, recorder, index, c.Pods, c.Jobs),
		cronjob.Setup(mgr, client, recorder, c.Clock),
		service.Setup(mgr, client, recorder, index, optional, c.Pods, c.Services),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("watches", watchesReady(mgr)),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(server *rest.Config, c Config) (manager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	caches, err := cacheOptions(c.Namespaces)
	if err != nil {
		return nil, err
	}
	unlimited := rest.CopyConfig(server)
	unlimited.QPS = -1
	limited := rest.CopyConfig(unlimited)
	if c.QPS > 0 {
		limited.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(c.QPS, c.Burst)
	}
	return manager.New(limited, manager.Options{
		Scheme:                 scheme,
		Cache:                  caches,
		Metrics:                metricsserver.Options{BindAddress: c.MetricsAddr},
		HealthProbeBindAddress: c.ProbeAddr,
		Controller:             config.Controller{MaxConcurrentReconciles: c.Concurrency, SkipNameValidation: new(true)},

		LeaderElection:                c.LeaderElection,
		LeaderElectionID:              access.LeaseName,
		LeaderElectionNamespace:       c.LeaseNamespace,
		LeaderElectionConfig:          unlimited, // A busy operator must not be late to renew.
		LeaderElectionReleaseOnCancel: true,
	})
}

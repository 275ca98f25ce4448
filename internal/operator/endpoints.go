package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

func init() {
	ctrlmetrics.RegisterRESTClientMetrics(
		ctrlmetrics.MetricRequestLatency, ctrlmetrics.MetricDNSResolutionLatency, ctrlmetrics.MetricRateLimiterLatency,
		ctrlmetrics.MetricRequestSize, ctrlmetrics.MetricResponseSize, ctrlmetrics.MetricRequestRetry,
	)
}

// endpoints is what /metrics and /readyz show.
type endpoints struct {
	// registry is this operator's own, so that several operators can run in one test.
	registry *prometheus.Registry
	// watches is set while this replica leads.
	watches atomic.Pointer[cache.Set]
}

// serve answers probes and scrapes until ctx ends. It has a manager of its own, since the
// controllers' manager does not run while the operator is held back.
func (e *endpoints) serve(ctx context.Context, server *rest.Config, c config.Config) error {
	mgr, err := manager.New(server, manager.Options{
		HealthProbeBindAddress: c.ProbeAddr,
		Metrics:                metricsserver.Options{BindAddress: cmp.Or(c.MetricsAddr, "0"), FilterProvider: e.metricsFilter},
		// The controllers' manager logs the same steps of starting and stopping.
		Logger: log.Log.V(1),
	})
	if err != nil {
		return explainListenError("--health-probe-bind-address", err)
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("watches", e.ready)); err != nil {
		return err
	}
	return explainListenError("--metrics-addr", mgr.Start(ctx))
}

func explainListenError(flag string, err error) error {
	if listening, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf(`%s: %w: give a free address such as :8080, or "0" for none`, flag, listening)
	}
	return err
}

// metricsFilter replaces the manager's handler, which knows only the global registry, and fails a
// whole scrape for one bad series.
func (e *endpoints) metricsFilter(*rest.Config, *http.Client) (metricsserver.Filter, error) {
	return func(logr.Logger, http.Handler) (http.Handler, error) {
		options := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: scrapeLog{}}
		return promhttp.HandlerFor(prometheus.Gatherers{ctrlmetrics.Registry, e.registry}, options), nil
	}, nil
}

type scrapeLog struct{}

func (scrapeLog) Println(words ...any) {
	log.Log.Error(nil, "a scrape is incomplete", "cause", fmt.Sprint(words...))
}

// ready passes a replica that stands by or is held back: a rollout could not end otherwise.
func (e *endpoints) ready(*http.Request) error {
	if watches := e.watches.Load(); watches != nil {
		return watches.Lagging()
	}
	return nil
}

// whileLeading returns a runnable that adds the watches to /readyz, and their objects to /metrics.
func (e *endpoints) whileLeading(watches *cache.Set, objects prometheus.Collector) manager.RunnableFunc {
	return func(ctx context.Context) error {
		if err := e.registry.Register(objects); err != nil {
			return err
		}
		defer e.registry.Unregister(objects)
		e.watches.Store(watches)
		defer e.watches.Store(nil)
		<-ctx.Done()
		return nil
	}
}

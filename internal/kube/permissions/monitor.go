// Package permissions finds out which of its permissions the operator lacks, and says so: in the log, in
// a metric and on the objects that need them.
package permissions

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const (
	// shortestPause keeps a run of 403s, such as a quota's, from becoming a run of reviews.
	shortestPause = 250 * time.Millisecond
	longestPause  = 15 * time.Second
	reviewTimeout = time.Minute
)

var missingMetric = prometheus.NewDesc("raykeeper_permission_missing",
	"1 for each permission that the operator needs and lacks. An empty namespace means all.",
	[]string{"verb", "group", "resource", "namespace", "feature"}, nil)

// Monitor checks the operator's permissions at its start, after any 403, and while one is missing.
type Monitor struct {
	server  *rest.Config
	needs   []rbac.Need
	refused chan struct{}

	mu        sync.Mutex
	missing   []rbac.Need
	checked   bool
	listeners []func()
}

// NewMonitor returns a monitor for the account that server connects as.
func NewMonitor(server *rest.Config, install rbac.Install) *Monitor {
	return &Monitor{server: server, needs: install.Needs(), refused: make(chan struct{}, 1)}
}

// Config returns a connection whose 403s the monitor hears of.
func (m *Monitor) Config() *rest.Config {
	config := rest.CopyConfig(m.server)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return listener{next, m.refused} })
	return config
}

type listener struct {
	next    http.RoundTripper
	refused chan<- struct{}
}

func (l listener) WrappedRoundTripper() http.RoundTripper { return l.next }

func (l listener) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := l.next.RoundTrip(request)
	if err == nil && reply.StatusCode == http.StatusForbidden {
		select {
		case l.refused <- struct{}{}:
		default:
		}
	}
	return reply, err
}

// Run checks until ctx ends.
func (m *Monitor) Run(ctx context.Context) error {
	config := rest.CopyConfig(m.server)
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, reviewTimeout
	server, err := authorizationclient.NewForConfig(config)
	if err != nil {
		return err
	}
	for pause := shortestPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		missing, err := review(ctx, server, m.needs)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot check the operator's permissions")
		} else if err == nil && m.update(ctx, missing) {
			pause = shortestPause
		}
		var due <-chan time.Time
		if err != nil || len(missing) > 0 {
			due = time.After(pause)
		}
		select {
		case <-due:
		case <-m.refused:
			select {
			case <-time.After(shortestPause):
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
	}
	return nil
}

func (m *Monitor) update(ctx context.Context, missing []rbac.Need) (changed bool) {
	m.mu.Lock()
	old, listeners, first := m.missing, m.listeners, !m.checked
	m.missing, m.checked = missing, true
	m.mu.Unlock()
	if !first && slices.Equal(old, missing) {
		return false
	}
	logger := log.FromContext(ctx)
	for _, gap := range rbac.Gaps(missing) {
		logger.Error(nil, "the operator may not "+gap.String(), "feature", gap.Feature, "addRule", gap.Rule())
	}
	if len(missing) == 0 {
		logger.Info("the operator has every permission that it needs")
	}
	if len(old)+len(missing) > 0 {
		for _, listener := range listeners {
			listener()
		}
	}
	return true
}

// OnChange has a function called whenever the missing permissions have changed.
func (m *Monitor) OnChange(listener func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners = append(m.listeners, listener)
}

// DropListeners undoes every OnChange, so that controllers that have stopped can be freed.
func (m *Monitor) DropListeners() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners = nil
}

// Missing returns what the last check found, and whether there has been one.
func (m *Monitor) Missing() (missing []rbac.Need, checked bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.missing, m.checked
}

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(out chan<- *prometheus.Desc) { out <- missingMetric }

// Collect implements prometheus.Collector.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	missing, _ := m.Missing()
	sent := map[[5]string]bool{}
	for _, n := range missing {
		if labels := [5]string{n.Verb, n.Group, n.Resource, n.Namespace, string(n.Feature)}; !sent[labels] {
			sent[labels] = true
			out <- prometheus.MustNewConstMetric(missingMetric, prometheus.GaugeValue, 1, labels[:]...)
		}
	}
}

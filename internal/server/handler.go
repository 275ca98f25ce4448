package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/api"
	"github.com/raykeeper/raykeeper/internal/server/signin"
)

// handler puts together all that the public port serves: the history, the API, and at any other path the console.
func (s *server) handler(ctx context.Context, c Config) (http.Handler, error) {
	web, err := s.console(ctx, c)
	if err != nil {
		return nil, err
	}
	// Logs pass through the API server, and shrink well. The API's replies stream, and are left as they are.
	compressed, err := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed), gzhttp.EnableZstd(false))
	if err != nil {
		return nil, err
	}
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "raykeeper_server_requests_total", Help: "Requests that have ended, by the part of the server that answered.",
	}, []string{"part", "code"})
	counted := func(part string, next http.Handler) http.Handler {
		return promhttp.InstrumentHandlerCounter(requests.MustCurryWith(prometheus.Labels{"part": part}), next)
	}

	mux := probes(s.ready)
	mux.Handle(record.Path+"/", counted("history", allowOrigin(c.AllowedOrigin, inert(compressed(s.historyRoutes())))))
	routes := counted("api", allowOrigin(c.AllowedOrigin, inert(api.API{Door: s.door, V2: c.V2}.Routes())))
	for _, prefix := range api.Prefixes {
		mux.Handle(prefix, routes)
	}
	if c.Metrics {
		registry := prometheus.NewRegistry()
		registry.MustRegister(requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		mux.Handle("GET /metrics", inert(s.forScrapers(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))))
	}
	return overTLS(c.Web, web.Handler(func(pages http.Handler) http.Handler {
		mux.Handle("/", counted("console", pages))
		return mux
	})), nil
}

// overTLS keeps a console whose address has https:// there, also behind an Ingress that serves plain HTTP too, or that does
// not say what it has served.
func overTLS(c Web, next http.Handler) http.Handler {
	public, isSecure := strings.CutPrefix(strings.TrimSuffix(c.ConsoleURL, "/"), "https://")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isSecure && (r.Host == public || c.DashboardDomain != "" && strings.HasSuffix(r.Host, "."+c.DashboardDomain)) {
			if r.Header.Get("X-Forwarded-Proto") == "http" {
				http.Redirect(w, r, "https://"+r.Host+r.URL.RequestURI(), http.StatusPermanentRedirect)
				return
			}
			r.Header.Set("X-Forwarded-Proto", "https")
		}
		next.ServeHTTP(w, r)
	})
}

// probes returns a mux with the only routes that take no credential and say anything.
func probes(ready route) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("GET /readyz", ready)
	return mux
}

// inert keeps a browser from running or guessing at a reply, since much of what the history and the API send comes from Ray.
func inert(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", record.InertPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// allowOrigin lets the pages of another origin call with a token of their own. These routes take no cookie, so it lends them nothing.
func allowOrigin(allowed string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin == "" || (allowed != "*" && allowed != origin) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Origin", allowed)
		if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE, OPTIONS")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, X-Ray-Authorization")
		w.WriteHeader(http.StatusNoContent)
	})
}

// forScrapers admits those who may read the API server's own metrics.
func (s *server) forScrapers(metrics http.Handler) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		caller, err := s.door.Caller(r)
		if err != nil {
			return err
		}
		if allowed, err := caller.May(r.Context(), signin.Right{Verb: "get", Path: "/metrics"}); err != nil {
			return err
		} else if !allowed {
			return refuse(http.StatusForbidden, "you may not read the metrics: that takes the right to get the nonResourceURL /metrics")
		}
		metrics.ServeHTTP(w, r)
		return nil
	}
}

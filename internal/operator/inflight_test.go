package operator

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/operator/config"
)

const (
	podsPath   = "/api/v1/namespaces/team/pods"
	eventsPath = "/apis/events.k8s.io/v1/namespaces/team/events"
	leasePath  = "/apis/coordination.k8s.io/v1/namespaces/own/leases/ray-operator-leader"
)

// scriptedServer stands in for the API server, on synctest's clock.
type scriptedServer struct {
	answer func(*http.Request) (*http.Response, error)

	mu       sync.Mutex
	arrivals map[string]int
}

func (s *scriptedServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	if s.arrivals == nil {
		s.arrivals = map[string]int{}
	}
	s.arrivals[request.URL.RequestURI()]++
	s.mu.Unlock()
	return s.answer(request)
}

func (s *scriptedServer) config() *rest.Config {
	content := rest.ContentConfig{NegotiatedSerializer: scheme.Codecs.WithoutConversion()}
	return &rest.Config{Host: "http://127.0.0.1", Transport: s, QPS: -1, ContentConfig: content}
}

func (s *scriptedServer) want(t *testing.T, uri string, want int) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := s.arrivals[uri]; got != want {
		t.Errorf("%d requests for %s have arrived, want %d", got, uri, want)
	}
}

func replyWith(status int, retryAfter string) (*http.Response, error) {
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: http.NoBody}, nil
}

func hang(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

// post makes a client for each request, since the bound must hold across clients.
func post(ctx context.Context, config *rest.Config, uri string) error {
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return err
	}
	return client.Post().RequestURI(uri).Body([]byte("{}")).Do(ctx).Error()
}

func postMany(ctx context.Context, config *rest.Config, uri string, n int) {
	for range n {
		go func() { _ = post(ctx, config, uri) }()
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	for concurrency, slots := range map[int]int{1: 64, 16: 64, 25: 100} {
		synctest.Test(t, func(t *testing.T) {
			server := &scriptedServer{answer: func(*http.Request) (*http.Response, error) {
				time.Sleep(time.Second)
				return replyWith(http.StatusOK, "")
			}}
			postMany(t.Context(), limited(server.config(), config.Config{Concurrency: concurrency}), podsPath, 2*slots+1)
			for _, arrived := range []int{slots, 2 * slots, 2*slots + 1} {
				server.want(t, podsPath, arrived)
				time.Sleep(time.Second)
			}
		})
	}
}

func TestNoKindOfRequestStarvesAnother(t *testing.T) {
	const many = 100
	arriving := map[string]int{
		podsPath: minSlots, eventsPath: eventSlots, leasePath: many,
		podsPath + "?watch=true": many, podsPath + "/head:8265/proxy/api/jobs/": many, podsPath + "/head/log": many,
	}
	for first := range arriving {
		synctest.Test(t, func(t *testing.T) {
			server := &scriptedServer{answer: hang}
			own := server.config()
			controllers := limited(own, config.Default())
			flood := func(uri string) {
				if uri == leasePath {
					postMany(t.Context(), own, uri, many)
				} else {
					postMany(t.Context(), controllers, uri, many)
				}
				server.want(t, uri, arriving[uri])
			}
			flood(first)
			for uri := range arriving {
				if uri != first {
					flood(uri)
				}
			}
		})
	}
}

func TestNoNamespaceStarvesAnother(t *testing.T) {
	for path, slots := range map[string]int{podsPath: minSlots, eventsPath: eventSlots} {
		synctest.Test(t, func(t *testing.T) {
			server := &scriptedServer{answer: hang}
			config := limited(server.config(), config.Default())
			for i, namespace := range []string{"first", "second", "third"} {
				uri := strings.Replace(path, "team", namespace, 1)
				postMany(t.Context(), config, uri, 1000)
				server.want(t, uri, slots>>i)
			}
		})
	}
}

func TestNamesDoNotChooseTheLane(t *testing.T) {
	f := newInFlight(1)
	for _, path := range []string{
		podsPath + "/proxy", podsPath + "/log", podsPath + "/events",
		"/api/v1/namespaces/events/pods", "/api/v1/namespaces/pods/services/log",
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
		if err != nil || f.lane(request) != f.work {
			t.Errorf("%s is not bounded as work (error: %v)", path, err)
		}
	}
}

func TestRequestThatFailsOrGivesUpKeepsNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &scriptedServer{answer: hang}
		config := limited(server.config(), config.Default())
		holders, release := context.WithCancel(t.Context())
		postMany(holders, config, podsPath, minSlots)
		synctest.Wait()
		waiter, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := post(waiter, config, podsPath); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a request that got no slot ended with %v", err)
		}
		server.want(t, podsPath, minSlots)
		release()
		postMany(t.Context(), config, podsPath, 2*minSlots)
		server.want(t, podsPath, 2*minSlots)
	})
}

func TestTooManyRequestsIsHonoured(t *testing.T) {
	pauses := map[string]time.Duration{"7": 7 * time.Second, "": time.Second, "soon": time.Second, "86400": maxRetryAfter}
	for header, pause := range pauses {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			server := &scriptedServer{answer: func(request *http.Request) (*http.Response, error) {
				if time.Since(start) == 0 {
					return replyWith(http.StatusTooManyRequests, header)
				}
				return hang(request)
			}}
			postMany(t.Context(), limited(server.config(), config.Default()), podsPath, 3*minSlots)
			time.Sleep(pause - time.Millisecond)
			server.want(t, podsPath, minSlots)
			time.Sleep(time.Millisecond)
			server.want(t, podsPath, 2*minSlots)
		})
	}
}

func TestRefusedRequestIsRepeatedAndDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const other = "/api/v1/namespaces/other/pods"
		start := time.Now()
		server := &scriptedServer{answer: func(request *http.Request) (*http.Response, error) {
			if request.URL.Path == podsPath && time.Since(start) == 0 {
				return replyWith(http.StatusTooManyRequests, "5")
			}
			return replyWith(http.StatusOK, "")
		}}
		config, done := limited(server.config(), config.Default()), make(chan error)
		go func() { done <- post(t.Context(), config, podsPath) }()
		server.want(t, podsPath, 1)
		if err := post(t.Context(), config, other); err != nil || time.Since(start) != 0 {
			t.Errorf("another request ended after %v with %v", time.Since(start), err)
		}
		if err := <-done; err != nil || time.Since(start) != 5*time.Second {
			t.Errorf("the refused request ended after %v with %v, want success after 5s", time.Since(start), err)
		}
		server.want(t, podsPath, 2)
	})
}

package operator

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
)

const (
	// minSlots is the least number of requests that one namespace may have in flight. It is four times
	// what one cluster sends at once, so a large cluster leaves room for its neighbours.
	minSlots = 64
	// eventSlots is small: the recorder sends each event from a goroutine of its own, and nothing waits for one.
	eventSlots    = 4
	maxRetryAfter = time.Minute
)

var (
	namespacePath = regexp.MustCompile(`/namespaces/([^/]+)/`)
	eventPath     = regexp.MustCompile(`/v1/namespaces/[^/]+/events(/|$)`)
	// relayedPath matches the calls that a Pod or its node answers, and the API server only carries.
	relayedPath = regexp.MustCompile(`/v1/namespaces/[^/]+/pods/[^/]+/(proxy|log)(/|$)`)
)

// inFlight bounds the requests that await the API server's answer. Each needs a slot in its lane,
// and those of one namespace get them in the order of arrival.
type inFlight struct {
	work, events *reconcile.Places
}

func newInFlight(concurrency int) inFlight {
	return inFlight{work: reconcile.NewPlaces(max(minSlots, 4*concurrency)), events: reconcile.NewPlaces(eventSlots)}
}

// lane is nil for a watch and for a relayed call. Their number follows that of the watched kinds and
// heads, and a slot held by a hung head would delay everybody else.
func (f inFlight) lane(request *http.Request) *reconcile.Places {
	switch path := request.URL.Path; {
	case request.URL.Query().Get("watch") == "true", relayedPath.MatchString(path):
		return nil
	case eventPath.MatchString(path):
		return f.events
	default:
		return f.work
	}
}

// wrap is a transport.WrapperFunc. All transports that it returns share the slots.
func (f inFlight) wrap(next http.RoundTripper) http.RoundTripper { return bounded{f, next} }

type bounded struct {
	inFlight
	next http.RoundTripper
}

func (b bounded) WrappedRoundTripper() http.RoundTripper { return b.next }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	lane := b.lane(request)
	if lane == nil {
		return b.next.RoundTrip(request)
	}
	var namespace string
	if match := namespacePath.FindStringSubmatch(request.URL.Path); match != nil {
		namespace = match[1]
	}
	if err := awaitSlot(request.Context(), lane, namespace); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	reply, err := b.next.RoundTrip(request)
	if err == nil && reply.StatusCode == http.StatusTooManyRequests {
		// After a 429 the slot stays empty until Retry-After has passed, or the next request would take it
		// at once. Pausing the whole lane would let one namespace's webhook stop all others.
		time.AfterFunc(retryAfter(reply), func() { lane.Release(namespace) })
	} else {
		lane.Release(namespace)
	}
	return reply, err
}

func awaitSlot(ctx context.Context, lane *reconcile.Places, namespace string) error {
	granted := make(chan struct{})
	leave := lane.Take(namespace, func() { close(granted) })
	if leave == nil {
		return nil
	}
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		if !leave() {
			lane.Release(namespace)
		}
		return ctx.Err()
	}
}

// retryAfter is a second if the reply names no time.
func retryAfter(reply *http.Response) time.Duration {
	seconds, err := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 32)
	if err != nil {
		return time.Second
	}
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

package api

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// The statuses after which a read is sent again, and the pauses before that, are KubeRay's.
var (
	passing = []int{
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}
	retryPauses = []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second}
)

// replyHeaders are those that reach the caller. Behind a Service's proxy, the reply is written by the cluster's owner,
// who must set no cookie or policy for this origin.
var replyHeaders = []string{
	"Content-Type", "Content-Length", "Content-Encoding", "Content-Range", "Content-Disposition", "Accept-Ranges", "Location",
	"Retry-After", "Warning", "Audit-Id", "Connection", "Upgrade", "Sec-Websocket-Accept", "Sec-Websocket-Protocol",
	"Sec-Websocket-Extensions",
}

func forwardRay(w http.ResponseWriter, r *http.Request, caller *signin.Caller) error {
	if err := applyTemplates(w, r, caller); err != nil {
		return err
	}
	return forward(w, r, caller)
}

func forwardEvents(w http.ResponseWriter, r *http.Request, caller *signin.Caller) error {
	query := r.URL.Query()
	selectors := append(query["fieldSelector"], "regarding.apiVersion="+rayv1.GroupVersion.String())
	query.Set("fieldSelector", strings.Join(slices.DeleteFunc(selectors, func(s string) bool { return s == "" }), ","))
	r.URL.RawQuery = query.Encode()
	return forward(w, r, caller)
}

func forwardService(w http.ResponseWriter, r *http.Request, caller *signin.Caller) error {
	_, name, _, valid := utilnet.SplitSchemeNamePort(r.PathValue("service"))
	if !valid {
		return refuse(http.StatusBadRequest, "%q names no Service: write NAME, NAME:PORT or SCHEME:NAME:PORT", r.PathValue("service"))
	}
	core, err := corev1client.NewForConfig(caller.Config)
	if err != nil {
		return err
	}
	service, err := core.Services(r.PathValue("namespace")).Get(r.Context(), name, metav1.GetOptions{})
	if err != nil {
		return err
	} else if service.Labels[rayv1.LabelAppName] != rayv1.AppName {
		return refuse(http.StatusNotFound, "Service %s is not one of Ray's: it lacks the label %s=%s",
			name, rayv1.LabelAppName, rayv1.AppName)
	}
	return forward(w, r, caller)
}

// forward sends a request on to Kubernetes, and its reply back as it comes. It has no deadline, since that may be a watch.
func forward(w http.ResponseWriter, r *http.Request, caller *signin.Caller) error {
	// The mux has cleaned the path as it was sent, and Kubernetes reads it decoded.
	if slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
		return refuse(http.StatusBadRequest, "the path must not hold ..")
	}
	kubernetes, _, err := rest.DefaultServerUrlFor(caller.Config)
	if err != nil {
		return err
	}
	transport, err := rest.TransportFor(caller.Config)
	if err != nil {
		return err
	}
	proxy := httputil.ReverseProxy{
		Transport: retryingReads{transport}, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(kubernetes)
			request.Out.Header.Del("Cookie")
			// With either of these, Go's transport would send a POST again on a connection that it finds closed.
			request.Out.Header.Del("Idempotency-Key")
			request.Out.Header.Del("X-Idempotency-Key")
		},
		ModifyResponse: func(reply *http.Response) error {
			for name := range reply.Header {
				if !slices.Contains(replyHeaders, name) {
					delete(reply.Header, name)
				}
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, refuse(http.StatusBadGateway, "Kubernetes does not answer, and may or may not have got the request: %v", err))
		},
	}
	proxy.ServeHTTP(w, r)
	return nil
}

// retryingReads sends a GET again after a status that may pass. A write is sent once, since the first may have been made.
type retryingReads struct{ next http.RoundTripper }

func (t retryingReads) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(r)
	for _, pause := range retryPauses {
		if err != nil || r.Method != http.MethodGet || r.ContentLength != 0 || !slices.Contains(passing, reply.StatusCode) {
			break
		}
		_ = reply.Body.Close()
		if !wait.Pause(r.Context(), pause) {
			return nil, context.Cause(r.Context())
		}
		reply, err = t.next.RoundTrip(r)
	}
	return reply, err
}

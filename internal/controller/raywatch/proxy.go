package raywatch

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// maxStatus is more bytes than any Status object from the API server takes.
const maxStatus = 16 << 10

// relay sends requests for a Pod through the API server, which takes the operator's own token off them.
type relay struct {
	dialer *Dialer
	pod    client.ObjectKey
}

func (r *relay) RoundTrip(request *http.Request) (*http.Response, error) {
	// The API server decodes and cleans the path, and Ray would answer 404 for a job that it has.
	plain := request.URL.Path
	if strings.Contains(request.URL.EscapedPath(), "%2F") || strings.TrimSuffix(path.Clean(plain), "/") != strings.TrimSuffix(plain, "/") {
		return nil, &fault{diagnose.Finding{
			Reason:  rayv1.ReasonDashboardUnreachable,
			Message: "the API server's proxy cannot carry a job id that has a slash, or only dots",
			Fix:     "Choose another spec.jobId, or run the operator without --use-kubernetes-proxy.",
		}}
	}
	server, _, err := rest.DefaultServerUrlFor(r.dialer.Server)
	if err != nil {
		return nil, err
	}
	transport, err := r.dialer.serverTransport()
	if err != nil {
		return nil, err
	}
	relayed := request.Clone(request.Context())
	relayed.Host, relayed.URL = "", server
	target := r.pod.Name + ":" + request.URL.Port()
	server.Path = path.Join("/", server.Path, "api/v1/namespaces", r.pod.Namespace, "pods", target, "proxy") + plain
	server.RawQuery = request.URL.RawQuery
	reply, err := transport.RoundTrip(relayed)
	if err != nil || reply.StatusCode == http.StatusOK {
		return reply, err
	}
	if err := r.apiServerError(reply); err != nil {
		_ = reply.Body.Close()
		return nil, err
	}
	return reply, nil
}

// apiServerError returns an error if a reply comes from the API server and not from Ray. Its 404 must not
// pass for Ray's "no such job", nor its 403 for a wrong token.
func (r *relay) apiServerError(reply *http.Response) error {
	body := bufio.NewReaderSize(reply.Body, maxStatus)
	reply.Body = struct {
		io.Reader
		io.Closer
	}{body, reply.Body}
	start, err := body.Peek(maxStatus)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var status metav1.Status
	isStatus := json.Unmarshal(start, &status) == nil && status.Kind == "Status"
	if !isStatus {
		return nil
	}
	refusal := &apierrors.StatusError{ErrStatus: status}
	if apierrors.IsForbidden(refusal) {
		return &fault{diagnose.Refusal("cannot call Pod "+r.pod.Name+" through the API server", refusal)}
	}
	return fmt.Errorf("the API server's proxy answered %d: %w", reply.StatusCode, refusal)
}

func (d *Dialer) serverTransport() (_ http.RoundTripper, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.server == nil {
		d.server, err = rest.TransportFor(d.Server)
	}
	return d.server, err
}

package portforward

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

const (
	openTimeout = 30 * time.Second
	// errorTimeout is how long the node has to say why a stream ended.
	errorTimeout = time.Second
)

// Pods opens streams into Pods. As kubectl does, it tries a WebSocket first and then SPDY.
type Pods struct{ Server *rest.Config }

func (p Pods) url(pod *corev1.Pod, subresource string) (*url.URL, error) {
	base, _, err := rest.DefaultServerUrlFor(p.Server)
	if err != nil {
		return nil, err
	}
	if base.Path == "" {
		base.Path = "/"
	}
	return base.JoinPath("api/v1/namespaces", pod.Namespace, "pods", pod.Name, subresource), nil
}

func needsSPDY(err error) bool {
	return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
}

// Exec runs a program in a container. No shell reads its arguments.
func (p Pods) Exec(ctx context.Context, pod *corev1.Pod, container string, command []string, stdout, stderr io.Writer) error {
	at, err := p.url(pod, "exec")
	if err != nil {
		return err
	}
	at.RawQuery = url.Values{"container": {container}, "command": command, "stdout": {"true"}, "stderr": {"true"}}.Encode()
	first, err := remotecommand.NewWebSocketExecutor(p.Server, http.MethodGet, at.String())
	if err != nil {
		return err
	}
	second, err := remotecommand.NewSPDYExecutor(p.Server, http.MethodPost, at)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(first, second, needsSPDY)
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
}

// Dial connects to a port of a Pod.
func (p Pods) Dial(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error) {
	conn, err := p.connect(ctx, pod)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	// The caller sees any failure as the end of its connection, which outlives the context.
	go func() { _ = carry(context.WithoutCancel(ctx), conn, port, far) }()
	return near, nil
}

// Forward joins a connection to a port of a Pod until either ends, and then closes it. Each has a
// tunnel of its own, so that a slow or refused one holds up no other.
func (p Pods) Forward(ctx context.Context, pod *corev1.Pod, port int32, local net.Conn) error {
	conn, err := p.connect(ctx, pod)
	if err != nil {
		_ = local.Close()
		return err
	}
	return carry(ctx, conn, port, local)
}

// Check returns the error that opening a tunnel would give.
func (p Pods) Check(ctx context.Context, pod *corev1.Pod) error {
	conn, err := p.connect(ctx, pod)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func (p Pods) connect(ctx context.Context, pod *corev1.Pod) (httpstream.Connection, error) {
	at, err := p.url(pod, "portforward")
	if err != nil {
		return nil, err
	}
	first, err := portforward.NewSPDYOverWebsocketDialerForStreaming(at, p.Server)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(p.Server)
	if err != nil {
		return nil, err
	}
	watched := &refusals{RoundTripper: transport}
	second := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: watched}, http.MethodPost, at)

	// These dialers take no context.
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	var conn httpstream.Connection
	done := make(chan error)
	go func() {
		var err error
		conn, _, err = portforward.NewFallbackDialerForStreaming(first, second, needsSPDY).Dial(portforward.PortForwardProtocolV1Name)
		select {
		case done <- cmp.Or(watched.forbidden, err):
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("port-forward to Pod %s: %w", pod.Name, err)
	}
	return conn, nil
}

// refusals keeps a 403 as a typed error, since the SPDY dialer passes on only its text.
type refusals struct {
	http.RoundTripper
	forbidden error
}

func (r *refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := r.RoundTripper.RoundTrip(request)
	if err != nil || reply.StatusCode != http.StatusForbidden {
		return reply, err
	}
	defer func() { _ = reply.Body.Close() }()
	status := metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: reply.Status}
	_ = json.NewDecoder(io.LimitReader(reply.Body, 64<<10)).Decode(&status) // A proxy's refusal may be no JSON.
	r.forbidden = &apierrors.StatusError{ErrStatus: status}
	return nil, r.forbidden
}

func carry(ctx context.Context, conn httpstream.Connection, port int32, local net.Conn) error {
	hangUp := func() { _, _ = local.Close(), conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	open := func(kind string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return conn.CreateStream(header)
	}
	faults, err := open(corev1.StreamTypeError)
	if err != nil {
		return err
	}
	_ = faults.Close() // This closes only the sending half.
	fault := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(faults, 4<<10))
		fault <- text
	}()
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return err
	}
	go func() {
		if _, err := io.Copy(data, local); err != nil {
			_ = data.Reset()
		}
		_ = data.Close()
	}()
	_, _ = io.Copy(local, data)
	_, _ = local.Close(), data.Reset()
	select {
	case text := <-fault:
		if len(text) > 0 {
			return errors.New(string(text))
		}
	case <-time.After(errorTimeout):
	}
	return nil
}

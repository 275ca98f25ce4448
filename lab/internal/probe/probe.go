// Package probe runs a container's probes and lifecycle hooks.
package probe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/raykeeper/raykeeper/lab/internal/podenv"
)

// Target is a running container.
type Target struct {
	Container *corev1.Container
	IP        string
	Exec      func(ctx context.Context, command []string, output io.Writer) (status int, err error)
	// Dial connects from the node, which reaches its Pods even when it is cut off from all else.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Watch runs a probe until ctx ends. It calls failed for each failure, and verdict
// for each result that reaches the probe's threshold. If verdict returns false, it stops.
func (t Target) Watch(ctx context.Context, p *corev1.Probe, started time.Time, failed func(error), verdict func(ok bool) bool) {
	next := started.Add(seconds(p.InitialDelaySeconds))
	if p.InitialDelaySeconds == 0 {
		// A kubelet takes about this long to notice a container. Without it, the first probe nearly always fails.
		next = started.Add(time.Second)
	}
	var successes, failures int32
	for Sleep(ctx, time.Until(next)) {
		next = time.Now().Add(seconds(p.PeriodSeconds))
		err := t.check(ctx, p)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			successes, failures = successes+1, 0
		} else {
			successes, failures = 0, failures+1
			failed(err)
		}
		if (successes >= p.SuccessThreshold || failures >= p.FailureThreshold) && !verdict(err == nil) {
			return
		}
	}
}

func (t Target) check(ctx context.Context, p *corev1.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, seconds(p.TimeoutSeconds))
	defer cancel()
	switch {
	case p.Exec != nil:
		// In a probe, the kubelet expands only the variables whose values are written in the Pod.
		written := map[string]string{}
		for _, env := range t.Container.Env {
			written[env.Name] = env.Value
		}
		err := t.exec(ctx, podenv.Command(p.Exec.Command, nil, nil, nil, written))
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("%w timed out after %s", err, seconds(p.TimeoutSeconds))
		}
		return err
	case p.HTTPGet != nil:
		return t.get(ctx, p.HTTPGet)
	case p.TCPSocket != nil:
		conn, err := t.Dial(ctx, t.address(p.TCPSocket.Host, p.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return errors.New("the lab supports only exec, httpGet and tcpSocket probes")
}

// Hook runs a postStart or preStop hook.
func (t Target) Hook(ctx context.Context, h *corev1.LifecycleHandler) error {
	switch {
	case h.Exec != nil:
		return t.exec(ctx, h.Exec.Command)
	case h.HTTPGet != nil:
		return t.get(ctx, h.HTTPGet)
	case h.Sleep != nil:
		Sleep(ctx, time.Duration(h.Sleep.Seconds)*time.Second)
		return nil
	}
	return errors.New("a hook must be one of exec, httpGet and sleep")
}

func (t Target) exec(ctx context.Context, command []string) error {
	var output bytes.Buffer
	status, err := t.Exec(ctx, command, &output)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("command timed out: %q", strings.Join(command, " "))
	case err == nil && status != 0:
		// The kubelet gives the output alone.
		return errors.New(string(output.Next(10 << 10)))
	}
	return err
}

func (t Target) get(ctx context.Context, get *corev1.HTTPGetAction) error {
	url := strings.ToLower(string(get.Scheme)) + "://" + t.address(get.Host, get.Port) + "/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range get.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = request.Header.Get("Host")
	client := &http.Client{Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return t.Dial(ctx, address) },
		DisableKeepAlives: true,
		// Like the kubelet's, this client checks no certificate.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP probe failed with statuscode: %d", response.StatusCode)
	}
	return nil
}

func (t Target) address(host string, port intstr.IntOrString) string {
	number := port.String()
	for _, declared := range t.Container.Ports {
		if declared.Name == number {
			number = strconv.Itoa(int(declared.ContainerPort))
		}
	}
	return net.JoinHostPort(cmp.Or(host, t.IP), number)
}

// Sleep waits for d, and reports whether ctx outlasted it.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

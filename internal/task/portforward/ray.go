package portforward

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// ErrNoToken is in the error for a head whose token the caller cannot get.
var ErrNoToken = errors.New("the cluster wants a token")

// Ray makes clients of a head's APIs. They connect on first use, and the caller closes them.
type Ray struct {
	Reader client.Reader
	// Dial is normally that of Pods.
	Dial func(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error)
	// Route leads to the dashboard in place of Dial, if it has a URL.
	Route ray.Route
	// Token is for a cluster whose own cannot be read.
	Token string
}

// Jobs returns a client of the Jobs API.
func (r Ray) Jobs(ctx context.Context, head *Head) (*ray.Jobs, error) {
	route, token, err := r.dashboard(ctx, head)
	if err != nil {
		return nil, err
	}
	return ray.NewRemoteJobs(route, token), nil
}

// Work returns a client that asks what runs.
func (r Ray) Work(ctx context.Context, head *Head) (*ray.Work, error) {
	route, token, err := r.dashboard(ctx, head)
	if err != nil {
		return nil, err
	}
	return ray.NewRemoteWork(route, token), nil
}

// Serve returns a client of the Serve API.
func (r Ray) Serve(ctx context.Context, head *Head) (*ray.Serve, error) {
	route, token, err := r.dashboard(ctx, head)
	if err != nil {
		return nil, err
	}
	return ray.NewRemoteServe(route, token), nil
}

// Relay returns what passes a browser's reads on to the dashboard.
func (r Ray) Relay(ctx context.Context, head *Head) (*ray.Relay, error) {
	route, token, err := r.dashboard(ctx, head)
	if err != nil {
		return nil, err
	}
	return ray.NewRemoteRelay(route, token), nil
}

// LogFiles returns a client of the log folder of any Pod that runs Ray.
func (r Ray) LogFiles(ctx context.Context, pod *corev1.Pod) (*ray.LogFiles, error) {
	token, err := r.token(ctx, pod)
	if err != nil {
		return nil, err
	}
	return ray.NewRemoteLogFiles(r.routeTo(pod, desired.AgentPort(pod)), ray.WithToken(fixedToken(token))), nil
}

// ServeRequests returns what the Serve proxies in a Pod of a cluster have answered, as ray.ServeRequests does.
func (r Ray) ServeRequests(ctx context.Context, cluster *rayv1.RayCluster, pod *corev1.Pod) (map[string]ray.Requests, error) {
	port := desired.MetricsPort(cluster, pod.Labels[rayv1.LabelGroup])
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return r.Dial(ctx, pod, port) }
	tunnel := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	return ray.ServeRequests(ctx, fmt.Sprint("localhost:", port), ray.WithRelay(tunnel))
}

func (r Ray) routeTo(pod *corev1.Pod, port int32) ray.Route {
	dial := func(ctx context.Context) (net.Conn, error) { return r.Dial(ctx, pod, port) }
	return ray.Route{URL: fmt.Sprintf("http://localhost:%d", port), Dial: dial}
}

func (r Ray) dashboard(ctx context.Context, head *Head) (ray.Route, ray.Option, error) {
	route := r.Route
	if route.URL == "" {
		tunnel := r.routeTo(head.Pod, desired.DashboardListenPort(desired.AsStarted(head.Cluster, head.Pod)))
		route.URL, route.Dial = tunnel.URL, tunnel.Dial
	}
	token, err := r.token(ctx, head.Pod)
	if route.Header.Get("Authorization") != "" || route.Header.Get("X-Ray-Authorization") != "" {
		err = nil
	}
	return route, ray.WithToken(fixedToken(token)), err
}

// GCS returns a client of the GCS. Under TLS it shows the head's own certificate, as the operator does.
func (r Ray) GCS(ctx context.Context, head *Head) (*ray.GCS, error) {
	token, err := r.token(ctx, head.Pod)
	if err != nil {
		return nil, err
	}
	var config *tls.Config
	if desired.SpeaksTLS(head.Pod) {
		config, err = r.certificate(ctx, head)
		if err != nil {
			return nil, fmt.Errorf("the GCS wants a certificate: %w", err)
		}
	}
	port := desired.GCSPort(desired.AsStarted(head.Cluster, head.Pod))
	return ray.NewRemoteGCS(func(ctx context.Context) (net.Conn, error) {
		conn, err := r.Dial(ctx, head.Pod, port)
		if err != nil || config == nil {
			return conn, err
		}
		return tls.Client(conn, config), nil
	}, ray.WithToken(fixedToken(token)))
}

func (r Ray) certificate(ctx context.Context, head *Head) (*tls.Config, error) {
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: head.Pod.Namespace, Name: desired.HeadTLSSecretName(head.Cluster)}
	if err := r.Reader.Get(ctx, key, &secret); err != nil {
		return nil, err
	}
	config := desired.ClientTLS(&secret)
	if config == nil {
		return nil, fmt.Errorf("the Secret %q holds none; run `raykeeper doctor`", key.Name)
	}
	return config, nil
}

// token prefers the head's own, since the user's variable may be meant for another cluster. The
// kubeconfig's credentials are never sent to a Pod.
func (r Ray) token(ctx context.Context, head *corev1.Pod) (string, error) {
	auth, why := desired.AuthOf(head), "it is in no Secret that the head names"
	switch {
	case !auth.On:
		return "", nil
	case auth.Literal != "":
		return strings.TrimSpace(auth.Literal), nil
	case auth.Kubernetes && auth.Secret == "":
		why = "it must be a Kubernetes token, such as kubectl create token prints"
	case auth.Secret != "":
		var secret corev1.Secret
		if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: head.Namespace, Name: auth.Secret}, &secret); err != nil {
			why = err.Error()
		} else if token, invalid := diagnose.Token(&secret, auth.Key); invalid != nil {
			why = invalid.Message
		} else {
			return token, nil
		}
	}
	if token := strings.TrimSpace(r.Token); token != "" {
		return token, nil
	}
	return "", fmt.Errorf("%w, but %s. Put it in the variable %s", ErrNoToken, why, desired.EnvAuthToken)
}

type fixedToken string

func (t fixedToken) Get(context.Context) (string, error) { return string(t), nil }
func (fixedToken) Invalidate()                           {}

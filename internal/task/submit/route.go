package submit

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// ParseRoute reads --address, --headers and --verify. Without an address, the route has no URL.
func ParseRoute(address, headers, verify string) (route ray.Route, err error) {
	if address != "" {
		at, err := url.Parse(address)
		if err != nil || !isBaseURL(at) {
			return route, errors.New("--address must be the dashboard's URL, such as https://ray.example.com, " +
				"with any credentials in --headers")
		}
		route.URL = at.String()
	}
	if headers != "" {
		var fields map[string]string
		if json.Unmarshal([]byte(headers), &fields) != nil {
			return route, errors.New(`--headers must be a JSON object of strings, such as {"X-Team": "search"}`)
		}
		route.Header = http.Header{}
		for name, value := range fields {
			if name == "" || strings.ContainsAny(name, " :\r\n") || strings.ContainsAny(value, "\r\n") {
				return route, fmt.Errorf("--headers: %q cannot be sent; a name has no space or colon, and a value no line break", name)
			}
			route.Header.Set(name, value)
		}
	}
	switch word := strings.ToLower(verify); {
	case word == "" || word == "true" || word == "1":
	case !strings.HasPrefix(route.URL, "https://"):
		err = errors.New("--verify applies only to an --address that starts with https://; remove it")
	case word == "false" || word == "0":
		route.TLS = &tls.Config{InsecureSkipVerify: true} //nolint:gosec // The user asked for it.
	default:
		route.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
		route.TLS.RootCAs, err = authorities(verify)
	}
	return route, err
}

func isBaseURL(at *url.URL) bool {
	return (at.Scheme == "http" || at.Scheme == "https") && at.Host != "" && at.User == nil && at.RawQuery == "" && at.Fragment == ""
}

func authorities(path string) (*x509.CertPool, error) {
	files := []string{path}
	inside, _ := os.ReadDir(path)
	for _, entry := range inside {
		files = append(files, filepath.Join(path, entry.Name()))
	}
	pool, found := x509.NewCertPool(), false
	for _, file := range files {
		text, _ := os.ReadFile(file) //nolint:gosec // The user's own file.
		found = pool.AppendCertsFromPEM(text) || found
	}
	if !found {
		return nil, fmt.Errorf("--verify: no PEM certificate can be read from %q; "+
			"give true, false, or a file or directory of certificates", path)
	}
	return pool, nil
}

// dial waits for the job's head, and returns a client of it. A job does not outlive its head, so it never needs another.
func (r *Runner) dial(ctx context.Context, job *rayv1.RayJob) (*ray.Jobs, error) {
	head, err := r.awaitHead(ctx, job)
	if err != nil {
		return nil, err
	}
	route := r.Route
	if route.URL == "" {
		port := desired.DashboardListenPort(desired.AsStarted(head.Cluster, head.Pod))
		route.URL = fmt.Sprintf("http://localhost:%d", port)
		route.Dial = func(ctx context.Context) (net.Conn, error) { return r.Pods.Dial(ctx, head.Pod, port) }
	}
	token, err := r.token(ctx, head.Pod)
	if err != nil && route.Header.Get("Authorization") == "" && route.Header.Get("X-Ray-Authorization") == "" {
		return nil, err
	}
	return ray.NewRemoteJobs(route, ray.WithToken(fixedToken(token))), nil
}

// token prefers the head's own, since the user's variable may be meant for another cluster. The
// kubeconfig's credentials are never sent to a Pod.
func (r *Runner) token(ctx context.Context, head *corev1.Pod) (string, error) {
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
		if err := r.Client.Get(ctx, client.ObjectKey{Namespace: head.Namespace, Name: auth.Secret}, &secret); err != nil {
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
	return "", fmt.Errorf("the cluster wants a token: %s. Put it in the variable %s", why, desired.EnvAuthToken)
}

type fixedToken string

func (t fixedToken) Get(context.Context) (string, error) { return string(t), nil }
func (fixedToken) Invalidate()                           {}

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	chart            = "../../charts/raykeeper"
	releaseNamespace = "raykeeper-system"
)

var (
	seedNamespace = regexp.MustCompile(`seed-\d+`)
	// worlds maps a namespace to its *world.
	worlds sync.Map
	// tally shows how much a run has exercised.
	tally = counter{counts: map[string]int{}}
)

// plane is an API server and its etcd, which several seeds share.
type plane struct {
	env        *envtest.Environment
	admin      client.Client
	adminHTTP  *http.Client
	asOperator *rest.Config
	// ownRoles are the chart's Roles and bindings for the namespace of the Lease.
	ownRoles []*unstructured.Unstructured
	// followed is the revision of etcd up to which history has been read.
	followed atomic.Int64
}

func startPlane(t *testing.T) *plane {
	p := &plane{env: &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: []string{chart + "/crds"}, MaxTime: *patience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: *patience,
		ControlPlaneStopTimeout:  *patience,
	}}
	server := p.env.ControlPlane.GetAPIServer()
	// The keys outlast a restart, and open watches do not delay it.
	server.CertDir = t.TempDir()
	server.Configure().Set("shutdown-send-retry-after", "true").Set("enable-priority-and-fairness", "false").
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none"). // The sandbox has only loopback.
		Set("service-cluster-ip-range", "10.0.0.0/16").
		Set("authorization-mode", "RBAC").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	config, err := p.env.Start()
	must(t, err)
	t.Cleanup(func() { must(t, p.env.Stop()) })

	kinds := runtime.NewScheme()
	must(t, errors.Join(scheme.AddToScheme(kinds), rayv1.AddToScheme(kinds)))
	config.QPS = -1
	p.admin, err = client.New(config, client.Options{Scheme: kinds})
	must(t, err)
	p.adminHTTP, err = rest.HTTPClientFor(config)
	must(t, err)
	p.asOperator = rest.AnonymousClientConfig(config)
	p.installRoles(t)
	p.followHistory(t)
	return p
}

func (p *plane) installRoles(t *testing.T) {
	must(t, p.admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: releaseNamespace}}))
	helm := exec.CommandContext(t.Context(), "helm", "template", "raykeeper", chart, "--namespace", releaseNamespace)
	helm.Stderr = os.Stderr
	text, err := helm.Output()
	must(t, err)
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err = decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		switch kind := object.GetKind(); {
		case kind == "ServiceAccount":
			account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: releaseNamespace, Name: object.GetName()}}
			token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
			must(t, p.admin.Create(t.Context(), account))
			must(t, p.admin.SubResource("token").Create(t.Context(), account, token))
			p.asOperator.BearerToken = token.Status.Token
		case kind == "Role", kind == "RoleBinding":
			p.ownRoles = append(p.ownRoles, object)
		case object.GroupVersionKind().Group == rbacv1.GroupName:
			must(t, p.admin.Create(t.Context(), object))
		}
	}
}

// restart ends the API server's process, and starts another on the same etcd.
func (p *plane) restart() error {
	server := p.env.ControlPlane.GetAPIServer()
	if err := server.Stop(); err != nil {
		return err
	}
	tally.add("API server restarts")
	return server.Start()
}

func worldOf(namespace string) *world {
	entry, _ := worlds.Load(namespace)
	w, _ := entry.(*world)
	return w
}

// traceLogLine adds a line of some operator's log to the trace of its seed.
func traceLogLine(line string) {
	if w := worldOf(seedNamespace.FindString(line)); w != nil {
		w.note("    log: %.400s", line)
	}
}

type counter struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *counter) add(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what]++
}

func (c *counter) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(c.counts)) {
		fmt.Fprintf(&text, "%7d %s\n", c.counts[what], what)
	}
	return text.String()
}

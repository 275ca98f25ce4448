package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	releaseNamespace = "raykeeper-system"
	startPatience    = 5 * time.Minute
	// The operator is the only ServiceAccount that makes requests.
	auditPolicy = `{"apiVersion":"audit.k8s.io/v1","kind":"Policy","omitStages":["RequestReceived"],
"rules":[{"level":"Metadata","userGroups":["system:serviceaccounts"]},{"level":"None"}]}`
)

// plane is an etcd and a kube-apiserver. No other part of Kubernetes runs.
type plane struct {
	// dir gets the logs and the operator's kubeconfig.
	dir     string
	env     *envtest.Environment
	core    corev1client.CoreV1Interface
	dynamic dynamic.Interface
	admin   client.Client
}

func (p *plane) path(name string) string { return filepath.Join(p.dir, name) }

func newPlane(dir, chart string) *plane {
	p := &plane{dir: dir, env: &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: []string{filepath.Join(chart, "crds")}, MaxTime: startPatience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: startPatience,
		ControlPlaneStopTimeout:  startPatience,
	}}
	p.env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none"). // The sandbox has only loopback.
		Set("service-cluster-ip-range", "10.96.0.0/16").Set("authorization-mode", "RBAC").
		Set("feature-gates", "WatchList=false"). // Streaming lists need a newer etcd than the lab's.
		Set("audit-policy-file", p.path("audit.json")).Set("audit-log-path", p.path("audit.log")).Set("audit-log-maxsize", "10000")
	return p
}

// connect makes the administrator's clients, and the operator's account and kubeconfig.
func (p *plane) connect(ctx context.Context, config *rest.Config, chart string) (err error) {
	config.QPS = -1
	p.dynamic, err = dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	binary := rest.CopyConfig(config)
	binary.ContentType = "application/vnd.kubernetes.protobuf"
	p.core, err = corev1client.NewForConfig(binary)
	if err != nil {
		return err
	}
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), rayv1.AddToScheme(kinds)); err != nil {
		return err
	}
	p.admin, err = client.New(config, client.Options{Scheme: kinds})
	if err != nil {
		return err
	}
	account, err := installRoles(ctx, p.admin, chart)
	if err != nil {
		return fmt.Errorf("installing the chart's roles: %w", err)
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 3600))}}
	reply, err := p.core.ServiceAccounts(releaseNamespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "bench",
		Contexts:       map[string]*clientcmdapi.Context{"bench": {Cluster: "bench", AuthInfo: "operator", Namespace: releaseNamespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{"bench": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"operator": {Token: reply.Status.Token}},
	}, p.path("kubeconfig"))
}

// installRoles creates the chart's ServiceAccount, roles and bindings, and returns the account's name.
func installRoles(ctx context.Context, admin client.Client, chart string) (account string, err error) {
	if err := admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: releaseNamespace}}); err != nil {
		return "", err
	}
	helm := exec.CommandContext(ctx, "helm", "template", "raykeeper", chart, "--namespace", releaseNamespace)
	helm.Stderr = os.Stderr
	text, err := helm.Output()
	if err != nil {
		return "", err
	}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return account, nil
		} else if err != nil {
			return "", err
		}
		if object.GetKind() == "ServiceAccount" {
			account = object.GetName()
		} else if object.GroupVersionKind().Group != rbacv1.GroupName {
			continue
		}
		if err := client.NewNamespacedClient(admin, cmp.Or(object.GetNamespace(), releaseNamespace)).Create(ctx, object); err != nil {
			return "", err
		}
	}
}

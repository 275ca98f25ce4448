package main

import (
	"bytes"
	"cmp"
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

func (r *run) newPlane() *envtest.Environment {
	plane := &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: []string{filepath.Join(r.chart, "crds")}, MaxTime: startPatience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: startPatience,
		ControlPlaneStopTimeout:  startPatience,
	}
	// 100,000 Pods need more than etcd's default of 2 GiB.
	plane.ControlPlane.Etcd = &envtest.Etcd{}
	plane.ControlPlane.Etcd.Configure().Set("quota-backend-bytes", "8589934592")
	plane.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none"). // The sandbox has only loopback.
		Set("service-cluster-ip-range", "10.96.0.0/16").Set("authorization-mode", "RBAC").
		Set("feature-gates", "WatchList=false"). // Streaming lists need a newer etcd than the lab's.
		Set("audit-policy-file", r.path("audit.json")).Set("audit-log-path", r.path("audit.log")).Set("audit-log-maxsize", "10000")
	return plane
}

// connect makes the administrator's clients, and the operator's account and kubeconfig.
func (r *run) connect(config *rest.Config) {
	config.QPS = -1
	binary := rest.CopyConfig(config)
	binary.ContentType = runtime.ContentTypeProtobuf
	r.dynamic, r.core = dynamic.NewForConfigOrDie(config), corev1client.NewForConfigOrDie(binary)
	r.must(rayv1.AddToScheme(scheme.Scheme))
	var err error
	r.admin, err = client.New(config, client.Options{})
	r.must(err)
	account := r.installRoles()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 3600))}}
	reply, err := r.core.ServiceAccounts(releaseNamespace).CreateToken(r.ctx, account, request, metav1.CreateOptions{})
	r.must(err)
	r.must(clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "bench",
		Contexts:       map[string]*clientcmdapi.Context{"bench": {Cluster: "bench", AuthInfo: "operator", Namespace: releaseNamespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{"bench": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"operator": {Token: reply.Status.Token}},
	}, r.path("kubeconfig")))
}

// installRoles creates the chart's ServiceAccount, roles and bindings, and returns the account's name.
func (r *run) installRoles() (account string) {
	r.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: releaseNamespace}})
	helm := exec.CommandContext(r.ctx, "helm", "template", "raykeeper", r.chart, "--namespace", releaseNamespace)
	helm.Stderr = os.Stderr
	text, err := helm.Output()
	if err != nil {
		r.must(fmt.Errorf("installing the chart's roles: %w", err))
	}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return account
		}
		r.must(err)
		if object.GetKind() == "ServiceAccount" {
			account = object.GetName()
		} else if object.GroupVersionKind().Group != rbacv1.GroupName {
			continue
		}
		r.must(client.NewNamespacedClient(r.admin, cmp.Or(object.GetNamespace(), releaseNamespace)).Create(r.ctx, object))
	}
}

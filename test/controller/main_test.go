// Package controller tests the operator from outside, against a real API server with RBAC on and
// the chart's own roles. No other part of Kubernetes runs: nothing schedules Pods, counts quotas or
// collects garbage. Run it as
//
//	bin/lab sandbox -- go test ./test/controller
package controller

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	chart            = "../../charts/raykeeper"
	releaseNamespace = "raykeeper-system"
	gcPercent        = 300
)

var (
	patience = flag.Duration("patience", 2*time.Minute, "how long to wait for one condition")
	jitter   = flag.Duration("jitter", 0, "delay some of the operator's requests, replies and events by up to this long")
)

// The API server that all tests share.
var (
	admin      client.WithWatch
	adminTyped *kubernetes.Clientset
	asOperator *rest.Config
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than cores can run at once. The command line still wins.
	if err := flag.Set("test.parallel", "24"); err != nil {
		panic(err)
	}
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped under -short: these tests need an API server")
		return
	}
	// Garbage collection takes much of the CPU at Go's default. The variables are for the API server, etcd and Helm.
	debug.SetGCPercent(gcPercent)
	if err := errors.Join(os.Setenv("GOGC", strconv.Itoa(gcPercent)), os.Setenv("GOMEMLIMIT", "3GiB")); err != nil {
		panic(err)
	}
	log.SetLogger(funcr.New(operatorLog.write, funcr.Options{}))
	klog.SetLogger(logr.Discard())
	if err := withAPIServer(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withAPIServer(m *testing.M) (err error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return errors.New("KUBEBUILDER_ASSETS is not set: run `bin/lab sandbox -- go test ./test/controller`, or pass -short")
	}
	env := &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: []string{chart + "/crds"}, MaxTime: *patience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: *patience,
		ControlPlaneStopTimeout:  *patience,
	}
	env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none"). // The sandbox has only loopback.
		Set("service-cluster-ip-range", "10.0.0.0/16").
		Set("authorization-mode", "RBAC").
		Set("enable-priority-and-fairness", "false"). // It would queue all operators as one user.
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Disable("disable-admission-plugins") // envtest turns the ServiceAccount plugin off.
	config, err := env.Start()
	if err != nil {
		return fmt.Errorf("starting the API server: %w", err)
	}
	defer func() { err = errors.Join(err, env.Stop()) }()

	config.QPS = -1
	admin, err = client.NewWithWatch(config, client.Options{})
	if err != nil {
		return err
	}
	adminTyped, err = kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := admin.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: releaseNamespace}}); err != nil {
		return err
	}
	asOperator = rest.AnonymousClientConfig(config)
	asOperator.BearerToken, err = installRoles(context.Background(), releaseNamespace)
	if err != nil {
		return fmt.Errorf("installing the chart's roles: %w", err)
	}
	m.Run()
	return nil
}

// installRoles creates the chart's ServiceAccount, roles and bindings, and returns a token of that account.
func installRoles(ctx context.Context, namespace string, options ...string) (string, error) {
	objects, err := renderChart(ctx, namespace, options)
	if err != nil {
		return "", err
	}
	var account string
	for _, object := range objects {
		if object.GetKind() == "ServiceAccount" {
			account = object.GetName()
		} else if object.GroupVersionKind().Group != rbacv1.GroupName {
			continue
		}
		if err := client.NewNamespacedClient(admin, cmp.Or(object.GetNamespace(), namespace)).Create(ctx, object); err != nil {
			return "", err
		}
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 3600))}}
	reply, err := adminTyped.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return reply.Status.Token, nil
}

// namespacePlaceholder stands for a scene's namespace in a rendered chart.
const namespacePlaceholder = "namespace-of-the-scene"

// renderings maps Helm's options to a func() ([]byte, error), since Helm costs more CPU than most tests.
var renderings sync.Map

func renderChart(ctx context.Context, namespace string, options []string) ([]*unstructured.Unstructured, error) {
	args := []string{"template", "raykeeper", chart, "--namespace", namespacePlaceholder}
	for _, option := range options {
		args = append(args, strings.ReplaceAll(option, namespace, namespacePlaceholder))
	}
	render, _ := renderings.LoadOrStore(strings.Join(args, " "), sync.OnceValues(func() ([]byte, error) {
		helm := exec.CommandContext(context.WithoutCancel(ctx), "helm", args...)
		helm.Stderr = os.Stderr
		return helm.Output()
	}))
	text, err := render.(func() ([]byte, error))()
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte(namespacePlaceholder), []byte(namespace))
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

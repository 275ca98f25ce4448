// Package plane runs etcd and the Kubernetes control plane. They end with the sandbox, so nothing here stops them.
package plane

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/raykeeper/raykeeper/lab/internal/network"
)

// The files that a user's command is told about: one in State, one in Logs.
const (
	Kubeconfig = "kubeconfig"
	AuditLog   = "audit.log"
)

// etcd listens away from its usual ports, which the user's command may want.
const (
	etcdURL     = "http://127.0.0.1:12379"
	etcdPeerURL = "http://127.0.0.1:12380"
)

const kubeconfigFormat = `{"apiVersion":"v1","kind":"Config","current-context":"lab",
"clusters":[{"name":"lab","cluster":{"server":"https://%s:6443","certificate-authority":%q}}],
"users":[{"name":"admin","user":{"client-certificate":%q,"client-key":%q}}],
"contexts":[{"name":"lab","context":{"cluster":"lab","user":"admin","namespace":"default"}}]}`

const auditPolicy = `{"apiVersion":"audit.k8s.io/v1","kind":"Policy","omitStages":["RequestReceived"],
"rules":[{"level":"Metadata","userGroups":["system:serviceaccounts"]},{"level":"None"}]}`

// Plane is a control plane.
type Plane struct {
	// Version is Kubernetes' minor version, such as 1.34.
	Version string
	// NodeGrace is how long a node may be silent before it counts as lost.
	NodeGrace time.Duration
	// Bin holds the programs, State gets keys and data, and Logs gets a log for each program.
	Bin, State, Logs string
	// Fail is called when a program ends.
	Fail func(error)

	// Client is an administrator's client. Start sets it.
	Client kubernetes.Interface

	ca, admin *identity
}

// Start starts all programs. It returns once the API server is ready.
func (p *Plane) Start(ctx context.Context) error {
	if err := p.writeFiles(); err != nil {
		return err
	}
	if err := p.connect(); err != nil {
		return err
	}
	p.start("etcd", "--data-dir="+p.path("etcd"), "--unsafe-no-fsync", "--logger=zap", "--listen-client-urls="+etcdURL,
		"--advertise-client-urls="+etcdURL, "--listen-peer-urls="+etcdPeerURL)
	p.start("kube-apiserver", p.apiServerFlags()...)
	err := until(ctx, "kube-apiserver", func(ctx context.Context) error {
		return p.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return err
	}
	shared := []string{
		"--kubeconfig=" + p.path(Kubeconfig), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000",
	}
	p.start("kube-scheduler", shared...)
	p.start("kube-controller-manager", append(shared,
		"--root-ca-file="+p.path("ca.crt"), "--service-account-private-key-file="+p.path("tokens.key"),
		"--flex-volume-plugin-dir="+p.path("plugins"),
		"--node-monitor-grace-period="+p.NodeGrace.String(), "--node-monitor-period=1s",
		// By default, lost nodes are tainted ten seconds apart, and not at all once most of a small cluster is lost.
		"--node-eviction-rate=100", "--secondary-node-eviction-rate=100", "--large-cluster-size-threshold=0")...)
	return nil
}

// AwaitControllers returns once Pods can be made in the default namespace.
func (p *Plane) AwaitControllers(ctx context.Context) error {
	return until(ctx, "kube-controller-manager", func(ctx context.Context) error {
		if _, err := p.Client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{}); err != nil {
			return err
		}
		_, err := p.Client.CoreV1().ConfigMaps("default").Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		return err
	})
}

func (p *Plane) apiServerFlags() []string {
	// Streaming lists need a newer etcd than conda-forge has. With the gate off, clients fall back without logging errors.
	gates := "WatchList=false"
	if p.Version == "1.29" {
		// The nodes need an admission policy, which is on by default from 1.30.
		gates += ",ValidatingAdmissionPolicy=true"
	}
	return []string{
		"--etcd-servers=" + etcdURL, "--bind-address=" + network.PlaneIP, "--advertise-address=" + network.PlaneIP,
		"--service-cluster-ip-range=" + network.ServiceRange, "--allow-privileged",
		"--tls-cert-file=" + p.path("server.crt"), "--tls-private-key-file=" + p.path("server.key"), "--client-ca-file=" + p.path("ca.crt"),
		"--authorization-mode=RBAC", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--disable-admission-plugins=TaintNodesByCondition",
		"--service-account-issuer=https://kubernetes.default.svc." + network.Domain, "--service-account-extend-token-expiration=false",
		"--service-account-key-file=" + p.path("tokens.key"), "--service-account-signing-key-file=" + p.path("tokens.key"),
		"--kubelet-client-certificate=" + p.path("admin.crt"), "--kubelet-client-key=" + p.path("admin.key"),
		"--kubelet-certificate-authority=" + p.path("ca.crt"), "--kubelet-preferred-address-types=InternalIP",
		"--feature-gates=" + gates, "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
		// Aggregated APIs, such as Kueue's, believe the user names that come with this certificate.
		"--proxy-client-cert-file=" + p.path("proxy.crt"), "--proxy-client-key-file=" + p.path("proxy.key"),
		"--requestheader-client-ca-file=" + p.path("proxy.crt"),
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--audit-policy-file=" + p.path("audit.json"), "--audit-log-path=" + filepath.Join(p.Logs, AuditLog), "--audit-log-maxsize=10000",
	}
}

func (p *Plane) path(name string) string { return filepath.Join(p.State, name) }

func (p *Plane) writeFiles() error {
	files, err := p.makeKeys()
	if err != nil {
		return err
	}
	files["audit.json"] = []byte(auditPolicy)
	files[Kubeconfig] = fmt.Appendf(nil, kubeconfigFormat, network.PlaneIP, p.path("ca.crt"), p.path("admin.crt"), p.path("admin.key"))
	for name, data := range files {
		if err := os.WriteFile(p.path(name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plane) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", p.path(Kubeconfig))
	if err != nil {
		return err
	}
	config.QPS, config.UserAgent = -1, "lab-node"
	config.ContentType = "application/vnd.kubernetes.protobuf"
	p.Client, err = kubernetes.NewForConfig(config)
	return err
}

func (p *Plane) start(program string, args ...string) {
	cmd := exec.Command(filepath.Join(p.Bin, program), args...)
	// The user's ETCD_* and KUBE_* variables are not meant for these programs. etcd 3.4 needs the one below on Arm.
	cmd.Env = []string{"ETCD_UNSUPPORTED_ARCH=arm64"}
	p.Supervise(program, cmd)
}

// Supervise runs a program with a log of this name, and fails the plane when it ends.
func (p *Plane) Supervise(program string, cmd *exec.Cmd) {
	go func() {
		log, err := os.Create(filepath.Join(p.Logs, program+".log"))
		if err != nil {
			p.Fail(err)
			return
		}
		defer log.Close()
		cmd.Stdout, cmd.Stderr = log, log
		end := cmp.Or(cmd.Run(), errors.New("exit status 0"))
		text, _ := os.ReadFile(log.Name())
		lines := bytes.SplitAfter(text, []byte("\n"))
		p.Fail(fmt.Errorf("%s ended: %w. The end of its log:\n%s", program, end, bytes.Join(lines[max(0, len(lines)-10):], nil)))
	}()
}

func until(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s (LAB_KEEP=1 keeps its log): %w", what, last)
	}
	return nil
}

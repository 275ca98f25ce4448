package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
)

// site is the whole API server. Its tests are no scripts, because those run in parallel and these
// change what all of them see: which operators there are. They cover what the doctor
// reads of an install. What it makes of that is tested in internal/task/doctor/install.
type site struct {
	*testing.T
	kubeconfig string
	// hidden has, by path, a name that the doctor does not see in the reply. Changing a real CRD takes many seconds.
	hidden map[string]string
}

func newSite(t *testing.T) site {
	if testing.Short() {
		t.Skip("needs an API server")
	}
	s := site{t, filepath.Join(t.TempDir(), "kubeconfig"), map[string]string{}}
	if err := startAPIServer(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(s.kubeconfig, controlPlane.KubeConfig, 0o600); err != nil {
		t.Fatal(err)
	}
	s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: ops}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: team}}")
	t.Cleanup(func() {
		s.kubectl("delete deployments,leases,rolebindings,configmaps --all -n ops")
		s.kubectl("delete deployments,leases,rolebindings --all -n team")
	})
	return s
}

func (s site) run(stdin, program string, arguments ...string) string {
	s.Helper()
	var stderr bytes.Buffer
	command := exec.Command(program, append(arguments, "--kubeconfig", s.kubeconfig)...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	output, err := command.Output()
	if err != nil {
		s.Fatalf("%s %q: %v\n%s", program, arguments, err, &stderr)
	}
	return string(output)
}

func (s site) kubectl(line string, more ...string) {
	s.Helper()
	s.run("", "kubectl", append(strings.Fields(line), more...)...)
}

func (s site) apply(manifest string) {
	s.Helper()
	s.run("---\n"+manifest, "kubectl", "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
}

// leads stands in for an operator that runs: the Deployment, if one is named, is ready and holds the Lease.
func (s site) leads(namespace, deployment string) {
	s.Helper()
	host := "laptop"
	if deployment != "" {
		host = deployment + "-5d9c-x2x4z"
		const ready = `{"status": {"replicas": 1, "readyReplicas": 1}}`
		s.kubectl("patch deployment --subresource=status -n "+namespace, deployment, "-p", ready)
	}
	now := time.Now().UTC().Format(metav1.RFC3339Micro)
	s.apply(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: ray-operator-leader, namespace: %s},
  spec: {holderIdentity: %s_1, leaseDurationSeconds: 3600, renewTime: %q}}`, namespace, host, now))
}

// install applies the chart until the test ends.
func (s site) install(namespace string, values ...string) {
	s.Helper()
	manifest := s.run("", "helm", append([]string{"template", "raykeeper", "../../charts/raykeeper", "-n", namespace}, values...)...)
	s.apply(manifest)
	s.leads(namespace, "raykeeper")
	s.Cleanup(func() { s.run(manifest, "kubectl", "delete", "--ignore-not-found", "--wait=false", "-f", "-") })
}

type readsOnly struct {
	http.RoundTripper
	site site
}

func (r readsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	writes := request.Method != http.MethodGet && !strings.HasSuffix(path, "subjectaccessreviews")
	if writes || strings.Contains(path, "secrets") {
		r.site.Errorf("the doctor sent %s %s", request.Method, path)
	}
	reply, err := r.RoundTripper.RoundTrip(request)
	if name := r.site.hidden[path]; name != "" && err == nil {
		body, err := io.ReadAll(reply.Body)
		err = errors.Join(err, reply.Body.Close())
		reply.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(name), []byte("hidden"))))
		return reply, err
	}
	return reply, err
}

// finds waits until a check of namespace team by a user ("" for the administrator) has just these
// findings, and all these words. An "unchecked" comes last if it could not check something.
func (s site) finds(user, want string, words ...string) {
	s.Helper()
	config := rest.CopyConfig(controlPlane.Config)
	config.Impersonate.UserName = user
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readsOnly{next, s} })
	for deadline := time.Now().Add(*patience); ; time.Sleep(200 * time.Millisecond) {
		report := install.Run(s.Context(), config, install.Question{Namespaces: []string{"team"}, Kinds: []string{"RayJob"}})
		var got []string
		text := fmt.Sprintln(report.Operators, report.Unchecked)
		for _, f := range report.Findings {
			got = append(got, f.Reason+map[bool]string{true: "?"}[f.Warning])
			text += fmt.Sprintln(f.String(), f.Evidence)
		}
		if len(report.Unchecked) > 0 {
			got = append(got, "unchecked")
		}
		lacking := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
		if strings.Join(got, " ") == want && !lacking {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("found %q, want %q with %q:\n%s", got, want, words, text)
		}
	}
}

func TestDoctorReadsTheCRDs(t *testing.T) {
	s := newSite(t)
	s.install("ops")
	s.finds("", "")
	s.hidden["/apis/apiextensions.k8s.io/v1/customresourcedefinitions/rayjobs.ray.io"] = "lastFailure"
	s.finds("", "CRDOutdated?", "it lacks status.lastFailure")

	// The same CRDs are no fault under KubeRay.
	s.kubectl("scale deployment raykeeper --replicas=0 -n ops")
	s.apply(kubeRay("raykeeper", "[]"))
	s.leads("ops", "kuberay-operator")
	s.finds("", "", "[KubeRay (Deployment ops/kuberay-operator)]")

	s.hidden["/apis/ray.io/v1"] = "rayjobs"
	s.finds("nobody", "CRDMissing unchecked", "which operators run: you may not list")
}

// kubeRay is a Deployment with the names and flags that KubeRay documents. Nothing runs it.
func kubeRay(account, args string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: kuberay-operator, namespace: ops}, spec: {
  selector: {matchLabels: {app: kuberay}}, template: {metadata: {labels: {app: kuberay}}, spec: {serviceAccountName: ` + account + `,
    volumes: [{name: config, configMap: {name: settings}}],
    containers: [{name: main, image: example.com/kuberay/operator:v1.7.0, command: [/manager], args: ` + args + `,
      volumeMounts: [{name: config, mountPath: /etc/kuberay}]}]}}}}`
}

func TestDoctorReadsKubeRaysSettingsAndRoles(t *testing.T) {
	s := newSite(t)
	s.leads("ops", "")
	s.finds("", "unchecked", "which namespaces", "whose credentials")

	s.kubectl("create configmap settings -n ops",
		"--from-literal=c.yaml={apiVersion: config.ray.io/v1alpha1, kind: Configuration, watchNamespace: team}")
	s.apply(kubeRay("old", "[--config=/etc/kuberay/c.yaml]"))
	s.leads("ops", "kuberay-operator")
	s.finds("", "PermissionMissing", "not bound to ServiceAccount ops/old")

	// These are fewer rights than raykeeper needs, and one comes through a group.
	s.kubectl("create role old -n team --verb=* --resource=rayclusters,rayjobs,rayservices,pods,services,jobs")
	s.kubectl("create rolebinding old -n team --role=old --serviceaccount=ops:old")
	s.kubectl("create role old -n ops --verb=* --resource=leases")
	s.kubectl("create rolebinding old -n ops --role=old --group=system:serviceaccounts:ops")
	s.finds("", "")
}

func TestDoctorReadsWhatATenantMay(t *testing.T) {
	s := newSite(t)
	s.install("team", "--set=singleNamespaceInstall=true,configuration.enabled=true,rbac.unusedFeatures={RayJob}")
	s.finds("", "KindTurnedOff")
	s.kubectl("create role tenant -n team --verb=get,list --resource=deployments,pods,leases,configmaps")
	s.kubectl("create rolebinding tenant -n team --role=tenant --user=tenant")
	s.kubectl("patch role raykeeper -n team --type=json -p", `[{"op": "remove", "path": "/rules/0"}]`)
	s.finds("tenant", "KindTurnedOff? unchecked", "the permissions of raykeeper", "whether the CRDs are up to date")
	s.kubectl("create role reviewer -n team --verb=create --resource=localsubjectaccessreviews")
	s.kubectl("create rolebinding reviewer -n team --role=reviewer --user=tenant")
	s.finds("tenant", "PermissionMissing KindTurnedOff? unchecked", "rbac.extraRules")
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const clusterChart = "../../charts/ray-cluster"

// helm runs Helm in the namespace, with these values.
func (s *scene) helm(values string, arguments ...string) {
	s.Helper()
	arguments = append(arguments, "--namespace", s.namespace, "--values=-", "--timeout", patience.String())
	_, err := run(s.Context(), values, "helm", arguments...)
	s.must(err)
}

// smallCluster makes the chart's cluster quick and cheap.
const smallCluster = `
image: {tag: ` + oldRay + `}
head:
  rayVersion: ` + oldRay + `
  rayStartParams: {include-dashboard: false, object-store-memory: 200000000, disable-usage-stats: true}
  resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {memory: 2Gi}}
worker:
  rayStartParams: {object-store-memory: 200000000}
  resources: {requests: {cpu: 500m}}
`

func TestClusterChartRuns(t *testing.T) {
	s := quick(t)
	s.helm(smallCluster, "install", "demo", clusterChart, "--wait")
	c := cluster{s, "demo-kuberay"}
	c.waitRay(1)
	s.step("suspend", c.suspend)
}

// soleInstall is for a test that installs an operator of its own. It runs alone, since it stops the
// one that all other tests share.
func soleInstall(t *testing.T) *scene {
	t.Helper()
	if !*longer || !*install {
		t.Skip("a longer test that installs the chart: it runs with -full and -install")
	}
	s := newSerialScene(t)
	t.Cleanup(s.stopOperator(operator.namespace))
	otherOperators.Store("system:serviceaccount:"+s.namespace+":raykeeper", true)
	return s
}

func (s *scene) installOperator(values string) {
	s.Helper()
	// Deleting a namespace would take the operator's Role away while it runs.
	s.Cleanup(func() { s.stopOperator(s.namespace) })
	s.helm(values, append([]string{"install", "raykeeper", chart, "--skip-crds", "--wait"}, helmValues...)...)
}

// become gives kubectl and Helm the credentials of a ServiceAccount, and no others, until the test ends.
func (s *scene) become(account string) {
	s.Helper()
	s.Setenv("KUBECONFIG", s.kubeconfigOf(account))
}

// kubeconfigOf returns a file with the credentials of a ServiceAccount, and no others.
func (s *scene) kubeconfigOf(account string) string {
	s.Helper()
	token := strings.TrimSpace(s.kubectl("create", "token", account))
	file := filepath.Join(s.TempDir(), "kubeconfig")
	s.must(os.WriteFile(file, []byte(s.kubectl("config", "view", "--minify", "--flatten")), 0o600))
	s.kubectl("config", "--kubeconfig", file, "unset", "users")
	s.kubectl("config", "--kubeconfig", file, "set-credentials", account, "--token", token)
	s.kubectl("config", "--kubeconfig", file, "set-context", "--current", "--user", account)
	return file
}

func TestOneNamespaceInstall(t *testing.T) {
	s := soleInstall(t)
	tenant := "--serviceaccount=" + s.namespace + ":tenant"
	s.kubectl("create", "serviceaccount", "tenant")
	s.kubectl("create", "rolebinding", "admin", "--clusterrole=admin", tenant)
	s.kubectl("create", "rolebinding", "installer", "--role", s.apply("../../examples/install/installer-role.yaml"), tenant)
	s.become("tenant")
	answer, _ := s.try("", "auth", "can-i", "list", "pods", "--all-namespaces")
	s.equal("may the user look beyond the namespace", strings.TrimSpace(answer), "no")

	s.step("install", func() { s.installOperator(s.read("../../examples/install/one-namespace-values.yaml")) })
	s.step("autoscale", func() {
		withSidecar := s.applyAutoscaled(sidecarV2, oldRay, named("sidecar"))
		withNative := s.applyAutoscaled(native, oldRay, named("native"))
		first, second := withSidecar.drive().tasks(1, oneCPU), withNative.drive().tasks(1, oneCPU)
		withSidecar.waitWorkers(first.waitHosts()...)
		withNative.waitWorkers(second.waitHosts()...)
	})
	const missing = `jsonpath={.items[*].status.conditions[?(@.type=="PermissionsGranted")].message}`
	s.equal("missing permissions", s.kubectl("get", "rayclusters", "-o", missing), "")
}

func TestSeveralNamespaceInstall(t *testing.T) {
	s := soleInstall(t)
	first, second, unwatched := newSerialScene(t), newSerialScene(t), newSerialScene(t)
	s.installOperator(fmt.Sprintf(`{singleNamespaceInstall: true, watchNamespace: [%s, %s], replicas: 2,
		logging: {baseDir: /logs, fileName: operator.log}, configuration: {enabled: true, defaultPodLabels: {from: chart}}}`,
		first.namespace, second.namespace))
	installHead := func(s *scene) cluster {
		s.helm(smallCluster, "install", "demo", clusterChart, "--set=worker.disabled=true")
		return cluster{s, "demo-kuberay"}
	}
	ignored := installHead(unwatched)
	s.step("run a cluster in the first namespace", func() {
		c := installHead(first)
		c.waitReady()
		s.equal("Pods with the configured label", len(c.pods("from=chart")), 1)
	})
	s.step("evict the leader, as a drain does", func() {
		s.wait("jsonpath={.status.disruptionsAllowed}=1", "poddisruptionbudget/raykeeper")
		leader, _, _ := strings.Cut(s.kubectl("get", "lease", "ray-operator-leader", "-o", "jsonpath={.spec.holderIdentity}"), "_")
		s.evict(leader)
		s.wait("delete", "pod/"+leader)
	})
	s.step("run a cluster in the second", func() { installHead(second).waitReady() })
	s.equal("Pods in the namespace that is not watched", len(ignored.pods()), 0)
}

func TestBuiltInRolesReachRay(t *testing.T) {
	s := quick(t)
	if !*install {
		t.Skip("needs the chart's default values: it runs with -install")
	}
	for role, want := range map[string]string{"view": "yes no no", "edit": "yes yes no", "admin": "yes yes no"} {
		s.kubectl("create", "rolebinding", role, "--clusterrole", role, "--user", role)
		s.eventually(func() error {
			var answers string
			for _, question := range []string{"list rayclusters", "create rayjobs", "patch rayservices --subresource=status"} {
				answer, _ := s.try("", strings.Fields("auth can-i --as "+role+" "+question)...)
				answers += answer
			}
			got := strings.Join(strings.Fields(answers), " ")
			return failIf(got != want, "may %s read, write, and write a status? Got %q, want %q", role, got, want)
		})
	}
}

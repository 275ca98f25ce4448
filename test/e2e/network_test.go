package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const policyExample = "../../examples/raycluster-network-policy.yaml"

// examplePolicy denies all but DNS, and the dashboard to Pods with the label ray-client=isolated.
func (s *scene) examplePolicy() *rayv1.NetworkPolicy {
	s.Helper()
	s.needLab()
	var object rayv1.RayCluster
	s.must(yaml.Unmarshal([]byte(s.read(policyExample)), &object))
	return object.Spec.NetworkPolicy
}

// toAPIServer is an egress rule. A policy sees the API server's own address, and not that of its Service.
func (s *scene) toAPIServer() string {
	s.Helper()
	return s.kubectl("get", "endpointslice/kubernetes", "--namespace=default", "-o",
		`go-template={to: [{ipBlock: {cidr: {{index (index .endpoints 0).addresses 0}}/32}}], ports: [{port: {{(index .ports 0).port}}}]}`)
}

// openPorts returns those of Ray's ports on a Pod that the counter's Pod can connect to. The others must drop its packets.
func (s *scene) openPorts(pod string) []string {
	s.Helper()
	arguments := []string{"exec", "-i", "counter", "--", "python", "-", s.pod(pod).Status.PodIP, "6379", "8080", "8265", "10001", "52365"}
	return strings.Fields(s.feed(s.read("testdata/knock.py"), arguments...))
}

func (c cluster) keepsStrangersOut() {
	c.s.Helper()
	c.s.step("a stranger's packets are dropped", func() {
		for _, pod := range names(c.pods()) {
			c.s.equal("ports of "+pod+" that answer a stranger", c.s.openPorts(pod), []string{})
		}
	})
}

func TestNetworkPolicyLetsWorkGoOn(t *testing.T) {
	s := fullAlone(t)
	s.needLab()
	s.needHistory()
	s.startCounter()
	c := s.applyCluster(policyExample, slices.Concat(onRay(oldRay), s.workersOnOwnNode(), stopQuickly, []edit{
		annotated(rayv1.AnnotationUpdate, rayv1.UpdateRolling, rayv1.AnnotationProtect, rayv1.ProtectBusy),
	})...)
	c.waitRay(1)
	c.keepsStrangersOut()
	s.step("a client that a rule names reaches the dashboard alone", func() {
		s.kubectl("label", "pod/counter", "ray-client=isolated")
		s.eventually(func() error {
			open := s.openPorts(c.head())
			return failIf(!slices.Equal(open, []string{"8265"}), "the ports %q answer", open)
		})
		s.kubectl("label", "pod/counter", "ray-client-")
	})
	s.step("jobs come in, and nothing goes out", func() {
		c.applyJob("submitted", rayv1.RayJobSpec{Entrypoint: "true"}).waitSucceeded()
		leak := c.applyJob("leak", rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, Entrypoint: "timeout 3 " + counted("leak")})
		s.equal("the exit code", leak.waitFailed(rayv1.ReasonAppFailed).LastFailure.ExitCode, new(int32(124)))
		s.equal("requests that got out", leak.runs(), 0)
	})
	d := c.startDriver()
	d.underTasks(c, 2, "a rolling update and a node's drain", func() {
		head, old := c.head(), names(c.workers())
		c.edit(release("second"))
		c.waitRolledOut(head, old, 1)
		c.drainOwnNode()
		c.waitWorkerCount(1)
	})
	c.keepsStrangersOut()
}

func TestNetworkPolicyLetsAutoscalersWork(t *testing.T) {
	t.Parallel()
	for _, by := range []scaler{native, sidecarV1, sidecarV2} {
		t.Run(string(by), func(t *testing.T) {
			s := full(t)
			edits := []edit{set("/spec/networkPolicy", s.examplePolicy())}
			if by != native {
				edits = append(edits, set("/spec/networkPolicy/head/egressRules/-", inline(s.toAPIServer())))
			}
			s.startCounter()
			c := s.applyAutoscaled(by, oldRay, edits...)
			d := c.drive()
			work := d.tasks(1, oneCPU)
			work.waitHosts()
			c.keepsStrangersOut()
			work.release()
			c.waitWorkers()
		})
	}
}

func TestNetworkPolicyLetsTheHistoryIn(t *testing.T) {
	s := full(t)
	spec := s.pastSpec(oldRay, "fail")
	spec.SubmissionMode, spec.RayClusterSpec.NetworkPolicy = rayv1.K8sJobMode, s.examplePolicy()
	s.applySpec("RayJob", "train", spec)
	job{s, "train"}.leavesAWholeRecord()
}

// leavesAWholeRecord follows a job of past.py that fails, and reads the history of its head and its worker.
func (j job) leavesAWholeRecord() {
	s := j.s
	s.Helper()
	j.waitFailed(rayv1.ReasonAppFailed)
	s.waitGone("rayclusters", "-l", rayv1.LabelOriginName+"="+j.name)
	details := j.remove()
	s.equal("the shortfalls", details.Shortfalls, []string(nil))
	s.equal("the failed tasks", details.FailedTaskCount, 1)
	s.wantLastCopies(details.Sessions[0], 2)
	s.holds("the worker's output", matching(s.savedLogs("rayjob/"+j.name), "*-worker-*/worker-*.out"), "the actor counts")
}

func TestNetworkPolicyLetsAServiceServe(t *testing.T) {
	s := full(t)
	policy := s.examplePolicy()
	const clients = "{ports: [{port: 8000}]}"
	r := s.applyService(oldRay, inCluster(set("/spec/networkPolicy", policy),
		set("/spec/networkPolicy/head/ingressRules/-", inline(clients)),
		set("/spec/networkPolicy/worker/ingressRules", inline("["+clients+"]")))...)
	r.changeTemplate("/code:/second")
	s.startCounter()
	r.active().keepsStrangersOut()
}

// installWithoutRoute installs an operator and a server whose Pods can send to nothing but the API server.
func (s *scene) installWithoutRoute() {
	s.Helper()
	s.needLab()
	s.feed(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: no-route}, spec: {policyTypes: [Egress],
		podSelector: {matchLabels: {app.kubernetes.io/instance: raykeeper}}, egress: [%s]}}`, s.toAPIServer()), "apply", "-f", "-")
	s.installOwnServer("", "useKubernetesProxy: true")
}

func TestProxyNeedsNoRouteToPods(t *testing.T) {
	s := soleInstall(t)
	s.installWithoutRoute()
	s.step("a job with a token, and its history", func() { s.applyPast("train", newRay, "fail").leavesAWholeRecord() })
	s.step("a service and its upgrade", func() {
		r := s.applyService(oldRay)
		r.changeTemplate("/code:/second")
		s.kubectl("delete", "rayservice", r.name)
	})
	c := s.applyAutoscaled(sidecarV2, oldRay, set("/spec/headGroupSpec/rayStartParams/include-dashboard", "true"))
	s.step("the sidecar scales for a job", func() {
		c.applyJob("scales", rayv1.RayJobSpec{Entrypoint: "true", EntrypointNumCPUs: 1}).waitSucceeded()
		c.waitAutoscaler(rayv1.ReasonGCSUnreachable, "Scaling does not depend on this")
	})
	s.step("an idle cluster is suspended", func() {
		c.annotate(rayv1.AnnotationIdleTimeout + "=4s")
		c.waitNotReady(rayv1.ReasonSuspended, "since it was idle")
	})
	s.step("what needs gRPC says so", func() {
		direct := s.applyAutoscaled(native, oldRay, named("direct"))
		direct.waitAutoscaler(rayv1.ReasonGCSUnreachable, "--use-kubernetes-proxy")
	})
}

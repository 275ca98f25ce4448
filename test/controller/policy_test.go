package controller

import (
	"net/netip"
	"strconv"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

var (
	operatorEnd = netEnd{
		namespace: releaseNamespace,
		labels:    labels.Set{rayv1.LabelAppName: "raykeeper", "app.kubernetes.io/instance": "raykeeper"},
	}
	internetEnd = netEnd{address: netip.MustParseAddr("192.0.2.1")}
	denyAll     = set("/spec/networkPolicy", inline("{}"))
)

func newPolicyScene(t *testing.T) *scene {
	t.Helper()
	s := newIdleScene(t)
	s.config.Pods.Operator = desired.OperatorPods{Namespace: operatorEnd.namespace, Labels: operatorEnd.labels}
	s.startOperator()
	return s
}

func (s *scene) networkPolicy(name string) object {
	return s.object("networking.k8s.io/v1", "NetworkPolicy", name)
}

func (c cluster) portParam(name string) int32 {
	c.s.Helper()
	var spec rayv1.RayClusterSpec
	c.read("spec", &spec)
	port, err := strconv.ParseInt(spec.HeadGroupSpec.RayStartParams[name], 10, 32)
	c.s.must(err)
	return int32(port)
}

func TestNetworkPolicyModes(t *testing.T) {
	s := newPolicyScene(t)
	c := s.createNative(denyAll)
	headEnd, workerEnd, gcs := netEndOf(c.head()), netEndOf(c.group("pool")[0]), c.portParam("port")
	neighbour := netEnd{namespace: s.namespace, labels: labels.Set{rayv1.LabelCluster: "other"}}
	falseOperator := netEnd{namespace: s.namespace, labels: operatorEnd.labels}
	falseWorker := netEnd{namespace: "elsewhere", labels: workerEnd.labels}
	for _, mode := range []rayv1.NetworkPolicyMode{rayv1.NetworkDenyAll, rayv1.NetworkDenyAllIngress, rayv1.NetworkDenyAllEgress} {
		c.edit(set("/spec/networkPolicy/mode", mode))
		c.waitReady()
		n, in, out, under := s.storedPolicies(), mode == rayv1.NetworkDenyAllEgress, mode == rayv1.NetworkDenyAllIngress, string(mode)+": "
		n.wantTCP(under+"worker to head", workerEnd, headEnd, 10002, true)
		n.wantTCP(under+"head to worker", headEnd, workerEnd, 10002, true)
		n.wantTCP(under+"worker to worker", workerEnd, workerEnd, 10002, true)
		n.wantTCP(under+"operator to dashboard", operatorEnd, headEnd, 8265, true)
		n.wantTCP(under+"operator to GCS", operatorEnd, headEnd, gcs, true)
		n.wantTCP(under+"operator to Ray Client", operatorEnd, headEnd, 10001, in)
		n.wantTCP(under+"operator to worker", operatorEnd, workerEnd, 8265, in)
		n.wantTCP(under+"the operator's neighbour to dashboard", netEnd{namespace: releaseNamespace}, headEnd, 8265, in)
		n.wantTCP(under+"the operator's labels elsewhere to dashboard", falseOperator, headEnd, 8265, in)
		n.wantTCP(under+"a worker's labels elsewhere to GCS", falseWorker, headEnd, gcs, in)
		for name, end := range map[string]netEnd{"head": headEnd, "worker": workerEnd} {
			n.wantTCP(under+"another cluster to "+name, neighbour, end, 8265, in)
			n.wantTCP(under+name+" to another cluster", end, neighbour, 8265, out)
			n.wantTCP(under+name+" to the internet", end, internetEnd, 443, out)
		}
	}
}

func TestNetworkPolicyFollowsTheSpec(t *testing.T) {
	s := newPolicyScene(t)
	foreign := s.create(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}`, nameIs("isolated-workers-cpu"))
	fetchRules := set("/spec/networkPolicy/workerGroups",
		inline(`[{groupName: fetch, egressRules: [{to: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 443}]}]}]`))
	c := cluster{s.create(s.manifest("../../examples/raycluster-network-policy.yaml"), addGroup("fetch", 1), fetchRules)}
	c.waitNotReady(rayv1.ReasonNameClash, "isolated-workers-cpu")
	c.keeps(nil)
	foreign.delete()
	c.waitReady()
	c.waitCondition(rayv1.ConditionSpecWarning, "True", "", "networkPolicy.workerGroups[0].egressRules", "DNS")

	n, fetcher := s.storedPolicies(), c.group("fetch")[0]
	headEnd, cpu, fetch, dns := netEndOf(c.head()), netEndOf(c.group("cpu")[0]), netEndOf(fetcher), netEnd{namespace: "kube-system"}
	visitor := netEnd{namespace: s.namespace, labels: labels.Set{"ray-client": "isolated"}}
	n.wantTCP("client to dashboard", visitor, headEnd, 8265, true)
	n.wantTCP("client to GCS", visitor, headEnd, 6379, false)
	n.wantTCP("operator to a GCS that it does not call", operatorEnd, headEnd, 6379, false)
	n.wantTCP("group fetch to the internet", fetch, internetEnd, 443, true)
	n.wantTCP("group cpu to the internet", cpu, internetEnd, 443, false)
	s.equal("DNS for cpu", n.allows(cpu, dns, corev1.ProtocolUDP, 53), true)
	s.equal("DNS for fetch", n.allows(fetch, dns, corev1.ProtocolUDP, 53), false)
	s.equal("updates of policies that were in order", len(s.api.requests(isWrite, mentions("networkpolicies/"))), 0)

	s.networkPolicy("isolated-head").edit(set("/spec/ingress/-", inline("{}")))
	s.eventually(func() error {
		return differ("the head is open", s.storedPolicies().allows(internetEnd, headEnd, corev1.ProtocolTCP, 8265), false)
	})

	letGo := s.kubelet.linger(fetcher)
	c.edit(remove(groups+"/1"), remove("/spec/networkPolicy/workerGroups"))
	s.waitTerminating(fetcher)
	s.waitQuiet(300 * time.Millisecond)
	s.storedPolicies().wantTCP("the internet to a Pod that is going", internetEnd, fetch, 10002, false)
	letGo()
	s.networkPolicy("isolated-workers-fetch").waitGone()

	s.stopOperator()
	c.edit(remove("/spec/networkPolicy"))
	s.startOperator()
	s.networkPolicy("isolated-head").waitGone()
	s.networkPolicy("isolated-workers-cpu").waitGone()
}

func TestNetworkPolicyLetsSubmittersIn(t *testing.T) {
	s := newPolicyScene(t)
	submitterOf := func(j rayJob) netEnd {
		var spec batchv1.JobSpec
		j.submitter().read("spec", &spec)
		return netEnd{namespace: s.namespace, labels: spec.Template.Labels}
	}
	own := s.createJob(inMode(rayv1.K8sJobMode), set("/spec/rayClusterSpec/networkPolicy", inline("{}")))
	guest, start := s.createSharedJob(inMode(rayv1.K8sJobMode), nameIs("guest"))
	shared := start()
	shared.edit(denyAll)
	shared.waitReady()
	submitters, clusters := []netEnd{submitterOf(own), submitterOf(guest)}, []cluster{own.cluster(), shared}
	n := s.storedPolicies()
	for i, submitter := range submitters {
		for k, c := range clusters {
			what := submitter.labels[rayv1.LabelOriginName] + " to " + c.name
			n.wantTCP(what+"'s dashboard", submitter, netEndOf(c.head()), c.portParam("dashboard-port"), i == k)
			n.wantTCP(what+"'s GCS", submitter, netEndOf(c.head()), 6379, false)
		}
	}
}

func TestNetworkPolicyLetsTheOperatorCheckServe(t *testing.T) {
	s := newPolicyScene(t)
	proxy := s.listenServe()
	port, err := strconv.ParseInt(proxy.params["dashboard-port"], 10, 32)
	s.must(err)
	// The head is never ready, so the operator calls neither port.
	s.kubelet.hold(rayv1.HeadGroupName, unready)
	s.createService(proxy, set("/spec/rayClusterConfig/networkPolicy", inline("{}")), remove(serviceHead+"/rayStartParams"))
	var heads []corev1.Pod
	s.eventually(func() error {
		heads = s.pods(client.MatchingLabels{rayv1.LabelNodeType: rayv1.NodeTypeHead})
		return differ("heads", len(heads), 1)
	})
	n, headEnd := s.storedPolicies(), netEndOf(heads[0])
	n.wantTCP("operator to dashboard", operatorEnd, headEnd, 8265, true)
	n.wantTCP("operator to Serve's proxy", operatorEnd, headEnd, int32(port), true)
	n.wantTCP("the internet to Serve's proxy", internetEnd, headEnd, int32(port), false)
}

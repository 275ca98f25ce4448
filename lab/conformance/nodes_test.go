package conformance

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const lostAnnotation = "lab.raykeeper.io/lost"

// applyOn creates the objects in a file of testdata, with a node's name in place of $NODE.
func (f fixture) applyOn(node, name string) {
	f.Helper()
	text, err := os.ReadFile("testdata/" + name + ".yaml")
	f.must("", err)
	f.must(f.try(strings.ReplaceAll(string(text), "$NODE", node), "create", "-f-"))
}

// addNode makes a node that no other test's Pods tolerate, and returns its name.
func (f fixture) addNode() string {
	f.Helper()
	f.needLabNodes()
	node := f.namespace
	f.applyOn(node, "node")
	f.Cleanup(func() { f.kubectl("delete", "node", node, "--ignore-not-found") })
	f.await("node/"+node, conditionPath("Ready", "status"), "True")
	return node
}

// awaitProcess waits until a process that testdata/lost.yaml has named runs, or does not.
func (f fixture) awaitProcess(name string, want bool) {
	f.Helper()
	f.eventually(fmt.Sprint(want), func() string { return fmt.Sprint(running(name + "\x00")) })
}

// logOnDisk reads the log of a Pod's first run without asking its node.
func (f fixture) logOnDisk(pod string) string {
	f.Helper()
	folder := f.get("pod/"+pod, "{.metadata.namespace}_{.metadata.name}_{.metadata.uid}")
	text, err := os.ReadFile(filepath.Join(os.Getenv("LAB_DIR"), "pods", folder, "main.0.log"))
	return f.must(string(text), err)
}

func TestEveryNodeRunsPods(t *testing.T) {
	f := setup(t)
	f.needLabNodes()
	// Each Pod has its node's name.
	nodes := []string{"lab-1", "lab-2", "lab-3"}
	for _, node := range nodes {
		f.applyOn(node, "pinned")
	}
	f.awaitReady(nodes...)
	for i, node := range nodes {
		address := f.get("node/"+node, "{.status.addresses[0].address}")
		f.equal(node+" "+address, f.get("pod/"+node, "{.spec.nodeName} {.status.hostIP}"))
		f.equal("listening", f.kubectl("logs", node, "--limit-bytes=9"))
		f.equal("["+node+"]", f.greetersByPortForward(node))
		next := nodes[(i+1)%len(nodes)]
		f.equal(next, f.sh(node, "cat < /dev/tcp/"+f.get("pod/"+next, "{.status.podIP}")+"/8000"))
	}
}

func TestNodeIsLostOnlyOnRequest(t *testing.T) {
	f := setup(t)
	f.needLabNodes()
	// This is what the node lifecycle controller writes when heartbeats come late.
	const unknown = `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`
	f.awaitOutput("is lost only when it has the annotation",
		"patch", "node/lab-1", "--subresource=status", "--patch", unknown, "--dry-run=server")
	f.awaitOutput("must be power-off or partition", "annotate", "node/lab-1", lostAnnotation+"=yes", "--dry-run=server")
}

// loseNode loses a node that has the Pods of testdata/lost.yaml, and one of the node's name that listens.
// It checks all that looks the same whichever way a node is lost.
func (f fixture) loseNode(how string) (node string) {
	node = f.addNode()
	f.applyOn(node, "lost")
	f.applyOn(node, "pinned")
	f.awaitReady("stays", "once", "evicted", "forced", node)
	const statuses = "{.status.phase} {.status.containerStatuses}"
	before, address := f.get("pod/"+node, statuses), f.get("pod/"+node, "{.status.podIP}:8000")

	f.kubectl("annotate", "node", node, lostAnnotation+"="+how)
	f.await("node/"+node, conditionPath("Ready", "status"), "Unknown")
	f.await("node/"+node, `.spec.taints[?(@.effect=="NoExecute")].key`, "node.kubernetes.io/unreachable")
	f.await("pod/"+node, conditionPath("Ready", "status"), "False")
	f.await("pod/evicted", conditionPath("DisruptionTarget", "reason"), "DeletionByTaintManager")
	f.await("pod/evicted", ".metadata.deletionGracePeriodSeconds", "1")
	f.kubectl("delete", "pod/forced", "--force")

	// Together these take longer than the evicted Pod's grace period.
	if conn, err := net.DialTimeout("tcp", address, 2*time.Second); err == nil {
		f.Errorf("a Pod on a lost node accepted a connection")
		_ = conn.Close()
	}
	if out, err := f.try("", "logs", node, "--request-timeout=2s"); err == nil {
		f.Errorf("a lost node served the log %q", out)
	}
	f.equal("Running true", f.get("pod/evicted", "{.status.phase} {"+first+".ready}"))
	f.equal(before, f.get("pod/"+node, statuses))
	return node
}

// restoreNode checks all that looks the same whichever way a node was lost.
func (f fixture) restoreNode(node string) {
	f.kubectl("annotate", "node", node, lostAnnotation+"-")
	f.eventually("[reserved]", func() string { return f.get("node/"+node, "[{.spec.taints[*].key}]") })
	f.kubectl("wait", "--for=delete", "pod/evicted", "--timeout="+patience.String())
	f.awaitProcess(node+"-evicted", false)
	f.awaitProcess(node+"-forced", false)
	f.awaitReady("stays", node)
	f.eventually("["+node+"]", greeters(f.get("pod/"+node, "{.status.podIP}:8000")))
}

func TestPowerOff(t *testing.T) {
	f := setup(t)
	node := f.loseNode("power-off")
	f.awaitProcess(node+"-stays", false)

	f.restoreNode(node)
	const last, end = "{" + first + ".lastState.terminated", "{" + first + ".state.terminated"
	f.equal("1 255 Unknown", f.get("pod/stays", "{"+first+".restartCount} "+last+".exitCode} "+last+".reason}"))
	f.equal("xx x", f.sh("stays", "echo $(< /disk/starts) $(< /memory/starts)"))
	f.await("pod/once", ".status.phase", "Failed")
	f.equal("0 255", f.get("pod/once", "{"+first+".restartCount} "+end+".exitCode}"))
}

func TestPartition(t *testing.T) {
	f := setup(t)
	node := f.loseNode("partition")
	for _, pod := range []string{"stays", "evicted", "forced"} {
		f.awaitProcess(node+"-"+pod, true)
	}
	// Nothing but the node's own probes can still reach this Pod and make its log grow.
	before := f.logOnDisk(node)
	f.eventually("true", func() string { return fmt.Sprint(len(f.logOnDisk(node)) > len(before)) })

	f.restoreNode(node)
	f.awaitReady("once")
	f.equal("0 0 0", f.get("pods", "{.items[*]"+first+".restartCount}"))
}

// TestPodsOfDeletedNodeAreCollected takes the 40 to 60 seconds that the Pod garbage collector waits.
func TestPodsOfDeletedNodeAreCollected(t *testing.T) {
	f := setup(t)
	node := f.addNode()
	f.applyOn(node, "lost")
	f.awaitReady("stays")
	f.kubectl("annotate", "node", node, lostAnnotation+"=partition")
	f.kubectl("delete", "node", node)
	f.awaitProcess(node+"-stays", false)
	f.equal("Running", f.get("pod/stays", "{.status.phase}"))

	f.kubectl("wait", "--for=delete", "pod/stays", "--timeout="+patience.String())
	f.equal("", f.kubectl("get", "node", node, "--ignore-not-found"))
}

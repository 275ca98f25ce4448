package conformance

import (
	"fmt"
	"testing"
)

const releasePatch = `--patch={"metadata":{"finalizers":null}}`

// keepUntilEnd removes, when the test ends, the finalizers that keep the last status of deleted Pods in view.
func (f fixture) keepUntilEnd(pods ...string) {
	f.Cleanup(func() { f.kubectl(append([]string{"patch", "pod", releasePatch}, pods...)...) })
}

func (f fixture) applyDisrupted() {
	f.Helper()
	f.apply("disrupted")
	f.keepUntilEnd("stubborn", "willing", "never-ran")
	f.awaitReady("stubborn")
	f.awaitOutput("trap is set", "logs", "willing")
}

// awaitEnd waits for a Pod's phase, and returns its container's exit code and reason, and the reason of any disruption.
func (f fixture) awaitEnd(pod, phase string) string {
	f.Helper()
	f.await("pod/"+pod, ".status.phase", phase)
	const end = "{" + first + ".state.terminated"
	return f.get("pod/"+pod, end+".exitCode} "+end+".reason} {"+conditionPath("DisruptionTarget", "reason")+"}")
}

func TestNodePressureEviction(t *testing.T) {
	f := setup(t)
	f.needLabNodes()
	f.applyDisrupted()
	f.kubectl("annotate", "pod", "stubborn", "lab.raykeeper.io/evict=luck")
	f.awaitOutput("must be memory or ephemeral-storage", "get", "events", "--field-selector=reason=LabRequestFailed")

	f.kubectl("annotate", "pod", "stubborn", "willing", "lab.raykeeper.io/evict=memory", "--overwrite")
	const message = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 51200Ki."
	f.equal("137 Error TerminationByKubelet", f.awaitEnd("stubborn", "Failed"))
	f.equal("Evicted "+message, f.get("pod/stubborn", "{.metadata.deletionTimestamp}{.status.reason} {.status.message}"))
	f.awaitOutput(message, "get", "events", "--field-selector=reason=Evicted,type=Warning")
	f.equal("0 Completed TerminationByKubelet", f.awaitEnd("willing", "Succeeded"))
	f.equal("", f.get("pod/willing", "{.status.reason}"))
}

func TestDeletedPodsGetTheirLastStatus(t *testing.T) {
	f := setup(t)
	f.applyDisrupted()
	f.kubectl("delete", "pods", "--all", "--wait=false")
	f.equal("137 Error", f.awaitEnd("stubborn", "Failed"))
	f.equal("0 Completed", f.awaitEnd("willing", "Succeeded"))
	f.equal("137 ContainerStatusUnknown", f.awaitEnd("never-ran", "Failed"))
	f.awaitOutput("is terminated", "logs", "never-ran")
}

func TestEvictionAPI(t *testing.T) {
	f := setup(t)
	f.applyDisrupted()
	evict := func() string {
		const eviction = `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"stubborn"}}`
		path := "/api/v1/namespaces/" + f.namespace + "/pods/stubborn/eviction"
		return fmt.Sprintln(f.try(eviction, "create", "--raw", path, "-f-"))
	}
	f.kubectl("create", "pdb", "budget", "--selector=guarded=true", "--min-available=1")
	f.await("pdb/budget", ".status.currentHealthy", "1")
	f.eventually("would violate the pod's disruption budget", evict)
	f.kubectl("delete", "pdb/budget")
	f.eventually("Success", evict)
	f.equal("137 Error EvictionByEvictionAPI", f.awaitEnd("stubborn", "Failed"))
}

func TestPreemption(t *testing.T) {
	f := setup(t)
	node := f.addNode()
	f.applyOn(node, "preemption")
	f.keepUntilEnd("victim")
	f.Cleanup(func() { f.kubectl("delete", "priorityclass", node) })
	f.awaitReady("victim")
	f.applyOn(node, "urgent")
	f.equal("137 Error PreemptionByScheduler", f.awaitEnd("victim", "Failed"))
	f.awaitReady("urgent")
}

func TestMissingVolumes(t *testing.T) {
	f := setup(t)
	f.apply("unmounted")
	for pod, reason := range map[string]string{"plain": "ContainerCreating", "with-init": "PodInitializing"} {
		f.await("pod/"+pod, conditionPath("PodReadyToStartContainers", "status"), "False")
		got := f.get("pod/"+pod, "{.status.phase} {"+first+".state}{.status.podIP}")
		f.equal(`Pending {"waiting":{"reason":"`+reason+`"}}`, got)
	}
	awaitWarning := func(volume, cause string) {
		f.Helper()
		f.awaitOutput(fmt.Sprintf("[MountVolume.SetUp failed for volume %q : %s]", volume, cause), "get", "events",
			"--field-selector=reason=FailedMount,type=Warning", "-o=jsonpath={range .items[*]}[{.message}]{end}")
	}
	awaitWarning("code", `configmap "code" not found`)
	awaitWarning("words", `secret "words" not found`)

	f.kubectl("create", "configmap", "code")
	f.kubectl("create", "secret", "generic", "words")
	f.awaitReady("plain")
	awaitWarning("code", "configmap references non-existent config key: absent")
}

func TestRestrictedPodsRun(t *testing.T) {
	f := setup(t)
	f.kubectl("label", "namespace", f.namespace, "pod-security.kubernetes.io/enforce=restricted")
	f.awaitOutput("violates PodSecurity", "create", "-f=testdata/idle.yaml", "--dry-run=server")
	f.apply("restricted")
	f.awaitReady("restricted")
	f.equal("1000", f.sh("restricted", "id -u"))
}

package e2e

import (
	"fmt"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func named(name string) edit     { return set("/metadata/name", name) }
func runsAs(account string) edit { return set(headPod+"/serviceAccountName", account) }

func TestUpgradeWithUsersAccount(t *testing.T) {
	s := full(t)
	s.kubectl("create", "serviceaccount", "shared")
	c := s.upgrade("shared", runsAs("shared"))
	s.step("recreate the account", func() {
		checkHead := c.watchHead()
		s.kubectl("delete", "serviceaccount", "shared")
		s.kubectl("create", "serviceaccount", "shared")
		c.waitAutoscaler(rayv1.ReasonAccountRecreated, "shared")
		checkHead()
	})
}

func TestUpgradeWithGeneratedAccount(t *testing.T) {
	s := full(t)
	c := s.upgrade("old")
	s.step("the account outlives its last head, and no more", func() {
		c.deleteSlowly("serviceaccount/old", "role/new", "rolebinding/new")
		s.waitEmpty()
	})
}

// upgrade replaces a cluster as a RayService does, with one that runs as the same account.
func (s *scene) upgrade(account string, oldEdits ...edit) cluster {
	old := s.applyAutoscaled(sidecarV2, oldRay, append(oldEdits, named("old"))...)
	old.waitReady()
	uid := s.uid("serviceaccount", account)
	c := s.applyAutoscaled(sidecarV2, oldRay, named("new"), runsAs(account))
	d, checkHead := c.drive(), c.watchHead()
	s.step("delete the old cluster", func() {
		old.deleteSlowly("serviceaccount/"+account, "role/old", "rolebinding/old")
		s.wait("delete", "role/old", "rolebinding/old")
	})
	s.step("the new one scales", d.grow)
	// The API server remembers a token for some seconds, so scaling alone is no proof.
	s.equal("the account's UID", s.uid("serviceaccount", account), uid)
	checkHead()
	return c
}

// deleteSlowly deletes the cluster, and checks that these objects stay while its head terminates.
func (c cluster) deleteSlowly(kept ...string) {
	s, head := c.s, "pod/"+c.head()
	s.Helper()
	s.kubectl("patch", head, "--type=merge", "-p", `{"metadata": {"finalizers": ["test.raykeeper.io/hold"]}}`)
	defer s.kubectl("patch", head, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	s.kubectl("delete", "raycluster", c.name)
	s.wait("jsonpath={.metadata.deletionTimestamp}", head)
	for _, object := range kept {
		// The garbage collector has dealt with an object once it has dropped the dead owner.
		s.eventually(func() error {
			owner := fmt.Sprintf(`jsonpath={.metadata.deletionTimestamp}{.metadata.ownerReferences[?(@.name==%q)].kind}`, c.name)
			left := s.kubectl("get", object, "-o", owner)
			return failIf(left != "", "%s is being deleted, or has its old owner: %s", object, left)
		})
	}
}

func TestUsersAccountIsBound(t *testing.T) {
	s := full(t)
	s.kubectl("create", "serviceaccount", "mine")
	s.kubectl("patch", "serviceaccount", "mine", "-p", `{"automountServiceAccountToken": false}`)
	c := s.applyAutoscaled(sidecarV2, oldRay, runsAs("mine"), set(headPod+"/automountServiceAccountToken", false))
	d, checkHead := c.drive(), c.watchHead()
	s.step("scale up", func() {
		s.equal("the bound accounts", s.kubectl("get", "rolebinding", c.name, "-o", "jsonpath={.subjects[*].name}"), "mine")
		s.kubectl("exec", c.head(), "-c", "ray", "--", "bash", "-c", "test ! -e "+credentials+"/token")
		d.grow()
	})
	s.step("delete the RoleBinding", func() {
		s.kubectl("delete", "rolebinding", c.name, "--wait=false")
		d.grow()
		c.waitAutoscaler(rayv1.ReasonAutoscaling)
	})
	checkHead()
	if s.inLab() {
		s.step("run the sidecar out of memory", func() {
			s.kubectl("annotate", "pod", c.head(), "lab.raykeeper.io/oom-kill="+rayv1.AutoscalerContainer)
			c.waitAutoscaler(rayv1.ReasonOutOfMemory, "autoscalerOptions.resources")
		})
	}
}

// stopOperator returns once the operator's Pods in that namespace are gone.
func (s *scene) stopOperator(namespace string) (restart func()) {
	s.Helper()
	kubectl := func(arguments ...string) string {
		return s.kubectl(append(arguments, "--namespace", namespace, "-l", operatorLabel)...)
	}
	count := kubectl("get", "deployments", "-o", "jsonpath={.items[0].spec.replicas}")
	kubectl("scale", "deployments", "--replicas=0")
	s.waitGone("pods", "--namespace", namespace, "-l", operatorLabel)
	return func() { kubectl("scale", "deployments", "--replicas="+count) }
}

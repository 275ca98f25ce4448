package controller

import (
	"strings"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestBothAccountsStayBoundUntilTheOldHeadIsGone(t *testing.T) {
	s := newScene(t)
	s.createAccount("mine")
	c := s.readyCluster(withSidecar)
	old := c.head()
	letGo := s.kubelet.linger(old)
	c.edit(runAs("mine"))
	s.deletePod(old)
	s.waitAllowed("mine", true, scaleDemo)
	s.waitCaughtUp()
	s.waitAllowed("demo", true, scaleDemo)
	s.account("demo").waitOwners("demo*", old.Name)

	letGo()
	next := c.waitGroup(rayv1.HeadGroupName, 1, old)[0]
	s.equal("the new head's account", next.Spec.ServiceAccountName, "mine")
	s.waitAllowed("demo", false, scaleDemo)
	s.account("demo").waitGone()
	s.binding("demo").waitOwners("demo*", old.Name, next.Name)
	s.binding("demo").disown(old.Name)
	s.waitCaughtUp()
	s.binding("demo").waitOwners("demo*", next.Name)
}

func TestSidecarObjectsGoAfterTheLastSidecar(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(withSidecar)
	old := c.head()
	letGo := s.kubelet.linger(old)
	c.edit(withNative)
	s.deletePod(old)
	s.waitCaughtUp()
	for _, o := range s.sidecarObjects("demo") {
		s.equal("deletes", s.api.requests(deletes(strings.ToLower(o.kind.Kind)+"s")).String(), "")
		o.delete()
		o.waitOwners("demo*", old.Name)
	}
	s.waitAllowed("demo", true, sidecarNeeds...)
	s.waitAllowed("default", false, scaleDemo)
	letGo()
	for _, o := range s.sidecarObjects("demo") {
		o.waitGone()
	}
	s.equal("containers of the new head", len(c.waitGroup(rayv1.HeadGroupName, 1, old)[0].Spec.Containers), 1)
}

// deleteCluster deletes what the garbage collector would, but for the objects that the head owns too.
func (s *scene) deleteCluster(c cluster) {
	s.Helper()
	c.delete()
	s.waitCaughtUp()
	for _, pod := range c.pods() {
		s.deletePod(pod)
	}
	s.service(c.name + "-head-svc").delete()
}

func TestRecreatedClusterWaitsForLeftovers(t *testing.T) {
	t.Parallel()
	for name, gone := range map[string][]string{"still controlled": nil, "owned by the head alone": {"demo"}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c := s.readyCluster(withSidecar)
			s.binding("demo").waitOwners("demo*", c.head().Name)
			s.deleteCluster(c)
			for _, o := range s.sidecarObjects("demo") {
				o.disown(gone...)
			}
			c = s.createCluster(withSidecar)
			for _, o := range s.sidecarObjects("demo") {
				c.waitNotReady(rayv1.ReasonNameClash, o.kind.Kind+` "demo" is left from an earlier cluster`)
				c.keeps(nil)
				o.delete()
			}
			c.waitReady()
			s.account("demo").waitOwners("demo*", c.head().Name)
		})
	}
}

func TestBorrowedAccountOutlivesItsCluster(t *testing.T) {
	s := newScene(t)
	first := s.readyCluster(withSidecar)
	second := s.readyCluster(withSidecar, nameIs("second"), runAs("demo"))
	account, oldHead := s.account("demo"), first.head().Name
	account.waitOwners("demo*", oldHead, "second", second.head().Name)
	s.waitAllowed("demo", true, scaleDemo, act{"patch", "ray.io", "rayclusters", "", "second"})
	uid := account.get().GetUID()

	s.deleteCluster(first)
	account.disown("demo", oldHead)
	s.role("demo").delete()
	s.binding("demo").delete()
	third := s.readyCluster(nameIs("third"), set(poolPod+"/serviceAccountName", "demo"))
	owners := []string{"second", second.head().Name, "third", third.head().Name}
	account.waitOwners(owners...)

	// The account will not be collected, so a new cluster of the first one's name cannot wait for that.
	first = s.readyCluster(withSidecar)
	account.waitOwners(append(owners, "demo*", first.head().Name)...)
	s.equal("the account", account.get().GetUID(), uid)
	s.waitQuiet(time.Second)
}

func TestBorrowedAccountIsNotDeleted(t *testing.T) {
	s := newScene(t)
	lender := s.readyCluster(withSidecar)
	borrower := s.readyCluster(withSidecar, nameIs("second"), runAs("demo"))
	account, borrowingHead := s.account("demo"), borrower.head()
	account.waitOwners("demo*", lender.head().Name, "second", borrowingHead.Name)

	lender.edit(remove("/spec/enableInTreeAutoscaling"))
	s.deletePod(lender.head())
	s.role("demo").waitGone()
	borrower.delete()
	s.waitCaughtUp()
	account.disown("second")
	s.waitCaughtUp()
	s.equal("deletes", s.api.requests(deletes("serviceaccounts")).String(), "")

	s.deletePod(borrowingHead)
	account.disown(borrowingHead.Name)
	account.waitGone()
}

// likeKubeRay gives a cluster a head, an account, a Role and a binding as KubeRay 1.7 leaves them.
// The head runs as account; the objects are called name.
func (s *scene) likeKubeRay(c cluster, name, account string) (headPod object) {
	s.Helper()
	labels := map[string]string{rayv1.LabelCluster: c.name, rayv1.LabelAppName: "kuberay", rayv1.LabelCreatedBy: "kuberay-operator"}
	meta := []edit{nameIs(name), set("/metadata/labels", labels), ownerIs(c.object)}
	if account == name {
		s.create(plainAccount, meta...)
	}
	s.create(kubeRaysRole, meta...)
	s.create(s.kubeRaysBinding(name), meta...)
	return s.create(plainPod, append(meta, nameIs(c.name+"-head-old"), set("/spec/serviceAccountName", account),
		set("/metadata/labels/ray.io~1node-type", "head"), set("/metadata/labels/ray.io~1group", rayv1.HeadGroupName),
		set("/spec/containers/-", inline(`{name: autoscaler, image: rayproject/ray}`)))...)
}

func TestKubeRaysRoleIsNarrowedOnlyAfterItsHead(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 53)
	for clusterName, name := range map[string]string{"demo": "demo", long: long[3:]} {
		t.Run(clusterName, func(t *testing.T) {
			s := newIdleScene(t)
			c := s.createCluster(withSidecar, nameIs(clusterName))
			old := s.likeKubeRay(c, name, name)
			rules := s.role(name).get().Object["rules"]
			s.startOperator()
			c.waitReady()
			for _, o := range s.sidecarObjects(name) {
				o.waitOwners(clusterName+"*", old.name)
			}
			s.waitQuiet(time.Second)
			s.equal("rules", s.role(name).get().Object["rules"], rules)

			scale := act{"patch", "ray.io", "rayclusters", "", clusterName}
			s.role(name).edit(remove("/rules/2"))
			s.waitCaughtUp()
			s.waitAllowed(name, true, scale, patchPods)

			old.delete()
			s.waitAllowed(name, false, patchPods)
			s.waitAllowed(clusterName, true, scale)
		})
	}
}

func TestKubeRaysHeadKeepsABorrowedAccountAndIsBound(t *testing.T) {
	s := newIdleScene(t)
	first := s.likeKubeRay(s.createCluster(withSidecar, nameIs("first")), "first", "first")
	old := s.likeKubeRay(s.createCluster(withSidecar), "demo", "first")
	s.waitAllowed("first", true, patchPods)
	s.startOperator()
	s.account("first").waitOwners("first*", first.name, "demo", old.name)
	s.eventually(func() error {
		subjects, _ := s.binding("demo").get().Object["subjects"].([]any)
		return differ("subjects", len(subjects), 2)
	})
}

package controller

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	plainPod     = inline(`{apiVersion: v1, kind: Pod, metadata: {name: stranger}, spec: {containers: [{name: ray, image: busybox}]}}`)
	plainService = inline(`{apiVersion: v1, kind: Service, metadata: {}, spec: {clusterIP: None}}`)
	plainIngress = inline(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {},
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	plainAccount = inline(`{apiVersion: v1, kind: ServiceAccount, metadata: {}}`)
)

var clusterLabel = set("/metadata/labels", map[string]string{rayv1.LabelCluster: "demo"})

func TestNameClashShowsAndClears(t *testing.T) {
	s := newScene(t)
	otherOwner := set("/metadata/ownerReferences", inline(`[{apiVersion: v1, kind: ConfigMap, name: a, uid: a}]`))
	for name, theirs := range map[string]object{
		"head":    s.create(plainService, nameIs("head-head-svc")),
		"demo":    s.create(plainService, nameIs("demo-head-svc"), clusterLabel),
		"serve":   s.create(plainService, nameIs("serve-serve-svc")),
		"ingress": s.create(plainIngress, nameIs("ingress-head-ingress")),
		"account": s.create(plainAccount, nameIs("account"), otherOwner),
	} {
		before := theirs.get()
		c := s.createCluster(append([]edit{nameIs(name), withSidecar, set(replicas, 0)}, everyChild...)...)
		c.waitNotReady(rayv1.ReasonNameClash, theirs.kind.Kind, theirs.name)
		s.equal("their object", theirs.get(), before)
		theirs.delete()
		c.waitReady()
		s.equal("the owner of "+theirs.name, theirs.get().GetOwnerReferences()[:1], c.ownerReference())
	}
}

func TestForeignObjectsWithOurLabelsAreNeverTouched(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(recreate)
	workers := c.group("pool")
	workerLabels := set("/metadata/labels", workers[0].Labels)
	predecessor := c.ownerReference()
	predecessor[0].UID = types.UID("00000000-0000-0000-0000-000000000000")
	foreign := []object{
		s.create(plainPod, workerLabels),
		s.create(plainPod, workerLabels, nameIs("stranger-of-old"), set("/metadata/ownerReferences", predecessor)),
		s.create(plainService, clusterLabel, nameIs("demo-serve-svc")),
		s.create(plainIngress, clusterLabel, nameIs("demo-head-ingress")),
	}
	s.api.forget()
	c.edit(set(replicas, 0), set(toDelete, []string{"stranger", "stranger-of-old"}))
	c.waitGroup("pool", 2, workers...)
	old := c.head()
	c.edit(set(headRay+"/image", newImage))
	c.waitGroup(rayv1.HeadGroupName, 1, old)
	c.edit(set("/spec/suspend", true))
	c.waitNotReady(rayv1.ReasonSuspended)

	for _, o := range foreign {
		_, err := o.find()
		s.must(err)
		s.equal("writes to "+o.name, s.api.requests(isWrite, notEvent, mentions("/"+o.name)).String(), "")
	}
}

func TestClusterManagedByAnotherGetsNoWrite(t *testing.T) {
	s := newScene(t)
	elsewhere := set("/spec/managedBy", rayv1.ManagedByMultiKueue)
	c := s.createCluster(elsewhere)
	s.createCluster(elsewhere, nameIs("demo-invalid"), set(head+"/rayStartParams/num-cpus", "x"))
	c.edit(set(replicas, 3))
	s.readyCluster(nameIs("ours"), set("/spec/managedBy", rayv1.ManagedByOperator))
	s.waitCaughtUp()
	s.equal("writes", s.api.requests(isWrite, mentions("demo")).String(), "")
}

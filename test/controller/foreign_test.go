package controller

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	plainPod     = inline(`{apiVersion: v1, kind: Pod, metadata: {name: stranger}, spec: {containers: [{name: ray, image: busybox}]}}`)
	plainService = inline(`{apiVersion: v1, kind: Service, metadata: {}, spec: {clusterIP: None}}`)
	plainIngress = inline(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	plainAccount = inline(`{apiVersion: v1, kind: ServiceAccount, metadata: {}}`)
)

var clusterLabel = set("/metadata/labels", map[string]string{rayv1.LabelCluster: "demo"})

func TestNameClashShowsAndClears(t *testing.T) {
	for name, tc := range map[string]struct {
		manifest inline
		name     string
		edits    []edit
	}{
		"head Service":     {plainService, "demo-head-svc", nil},
		"labelled Service": {plainService, "demo-head-svc", []edit{clusterLabel}},
		"serve Service":    {plainService, "demo-serve-svc", nil},
		"Ingress":          {plainIngress, "demo-head-ingress", nil},
		"ServiceAccount":   {plainAccount, "demo", []edit{set("/metadata/ownerReferences", inline(`[{apiVersion: v1, kind: ConfigMap, name: a, uid: a}]`))}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			theirs := s.create(tc.manifest, append(tc.edits, set("/metadata/name", tc.name))...)
			before := theirs.get()
			c := s.createCluster(append([]edit{set("/spec/enableInTreeAutoscaling", true)}, everyChild...)...)
			c.waitNotReady(rayv1.ReasonNameClash, theirs.kind.Kind, tc.name)
			s.equal("their object", theirs.get(), before)
			theirs.delete()
			c.waitReady()
			s.equal("owner", theirs.get().GetOwnerReferences()[:1], c.ownerReference())
		})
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
		s.create(plainPod, workerLabels, set("/metadata/name", "stranger-of-old"), set("/metadata/ownerReferences", predecessor)),
		s.create(plainService, clusterLabel, set("/metadata/name", "demo-serve-svc")),
		s.create(plainIngress, clusterLabel, set("/metadata/name", "demo-head-ingress")),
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
	c := s.createCluster(set("/spec/managedBy", rayv1.ManagedByMultiKueue))
	s.createCluster(set("/spec/managedBy", rayv1.ManagedByMultiKueue), set("/metadata/name", "demo-invalid"), set(head+"/rayStartParams/num-cpus", "x"))
	c.edit(set(replicas, 3))
	s.readyCluster(set("/metadata/name", "ours"), set("/spec/managedBy", rayv1.ManagedByOperator))
	s.waitCaughtUp()
	s.equal("writes", s.api.requests(isWrite, mentions("demo")).String(), "")
}

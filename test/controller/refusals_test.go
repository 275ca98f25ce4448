package controller

import (
	"math"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The operator meets each bad value once in its first list, and once in its watch.
func TestUndecodableClusterHarmsOnlyItself(t *testing.T) {
	const (
		inHead = "spec.headGroupSpec.template.spec.containers[0]."
		inPool = "spec.workerGroupSpecs[0].template.spec.containers[0]."

		hugePort inline = `{tcpSocket: {port: 4294967296}}`
	)
	faults := map[string]struct {
		edit  edit
		field string
	}{
		"huge-port":      {set(headRay+"/livenessProbe", hugePort), inHead + "livenessProbe.tcpSocket.port"},
		"tiny-quantity":  {set(poolRay+"/resources/limits/cpu", "1e-999999999"), inPool + "resources.limits"},
		"huge-quantity":  {set(poolRay+"/resources/limits/memory", "9e999999999"), inPool + "resources.limits"},
		"group-resource": {set(pool+"/resources/CPU", "1e-999999999"), "spec.workerGroupSpecs[0].resources"},
	}
	s := newIdleScene(t)
	listed := map[string]cluster{}
	for name, fault := range faults {
		listed[name] = s.createCluster(nameIs(name), set(replicas, 0), fault.edit)
	}
	s.startOperator()
	watched := s.readyCluster()
	before := watched.pods()
	for name, fault := range faults {
		listed[name].waitNotReady(rayv1.ReasonInvalidSpec, fault.field)
		listed[name].keeps(nil)
		watched.edit(fault.edit)
		watched.waitNotReady(rayv1.ReasonInvalidSpec, fault.field)
		for _, c := range []cluster{listed[name], watched} {
			c.edit(remove(fault.edit.Path))
			c.waitReady()
		}
	}
	watched.keeps(before)
}

// The clusters share a namespace, so a child name that is not distinct shows as a clash.
func TestAPIServerAcceptsTheChildrenOfAwkwardNames(t *testing.T) {
	s := newScene(t)
	long := strings.Repeat("x", 62)
	for name, group := range map[string]string{long[:52] + "a": "GPU_a.b", long[:52] + "b": long + "a"} {
		s.readyCluster(append([]edit{nameIs(name), set(pool+"/groupName", group), set(replicas, 1), withSidecar}, everyChild...)...)
	}
	c := s.readyCluster(set(replicas, 0), addGroup("1st", 1), addGroup(long+"a", 1), addGroup(long+"b", 1))
	s.equal("groups", labelValues(c.pods(), rayv1.LabelGroup), []string{"1st", "headgroup", long + "a", long + "b"})
}

func TestHugeClusterIsRefusedWithoutAPod(t *testing.T) {
	s := newScene(t)
	c := s.createCluster(set(replicas, math.MaxInt32), set(pool+"/maxReplicas", math.MaxInt32))
	c.waitNotReady(rayv1.ReasonInvalidSpec, "spec.workerGroupSpecs")
	s.equal("Pods created", len(s.api.requests(creates("pods"))), 0)
}

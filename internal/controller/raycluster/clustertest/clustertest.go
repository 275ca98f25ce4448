// Package clustertest builds the inputs of the features' table tests.
package clustertest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Now is the time of every pass.
var Now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// Hash is that of the present spec.
const Hash = desired.HashVersion + "present"

const base = `
metadata: {name: c, namespace: team, uid: c, generation: 1}
spec:
  rayVersion: 2.54.0
  headGroupSpec: {template: {spec: {containers: [{name: ray, image: ray}]}}}
  workerGroupSpecs: [{groupName: g, replicas: 1, template: {spec: {containers: [{name: ray, image: ray}]}}}]`

// Cluster returns the cluster "c", which has one worker in the group "g", with the fields of a YAML overlay.
func Cluster(overlay string, pods ...*corev1.Pod) feature.Cluster {
	c := feature.Cluster{RayCluster: Decode[rayv1.RayCluster](base, overlay), Pods: raypod.Groups{}, Now: Now}
	c.Options.SpecHash = Hash
	for _, pod := range pods {
		c.Pods[raypod.Group(pod)] = append(c.Pods[raypod.Group(pod)], pod)
	}
	return c
}

// Decode reads YAML documents into one value, each over the last. It panics at an unknown field.
func Decode[T any](documents ...string) *T {
	value := new(T)
	for _, document := range documents {
		if err := yaml.UnmarshalStrict([]byte(document), value); err != nil {
			panic(err)
		}
	}
	return value
}

// Overlays for Worker and Head.
const (
	// RayRuns gives the Ray container a status. It started an hour ago.
	RayRuns     = `status: {containerStatuses: [{name: ray, ready: true, state: {running: {startedAt: "2026-01-01T11:00:00Z"}}}]}`
	Unready     = `status: {conditions: []}`
	Failed      = `status: {phase: Failed, conditions: []}`
	Terminating = `metadata: {deletionTimestamp: "2026-01-01T12:00:30Z"}`
	// Overdue is a minute past the grace period.
	Overdue  = `metadata: {deletionTimestamp: "2026-01-01T11:59:00Z"}`
	Young    = `metadata: {creationTimestamp: "2026-01-01T11:59:59Z"}`
	Reserved = `
metadata: {uid: "", annotations: null}
spec: {nodeName: "", containers: []}
status: {phase: "", podIP: "", conditions: []}`
)

const readyPod = `
metadata:
  name: %[1]s
  namespace: team
  uid: %[1]s
  creationTimestamp: "2026-01-01T11:00:00Z"
  labels: {ray.io/cluster: c, ray.io/node-type: %s, ray.io/group: %s}
  annotations: {raykeeper.io/spec-hash: %q}
  ownerReferences: [{kind: RayCluster, name: c, uid: c, controller: true}]
spec: {nodeName: node, containers: [{name: ray}]}
status: {phase: Running, podIP: 10.0.0.1, conditions: [{type: Ready, status: "True"}]}`

// Head returns a ready head named "head", an hour old, with the fields of YAML overlays.
func Head(overlays ...string) *corev1.Pod {
	pod := fmt.Sprintf(readyPod, "head", rayv1.NodeTypeHead, rayv1.HeadGroupName, Hash)
	return Decode[corev1.Pod](append([]string{pod}, overlays...)...)
}

// Worker is Head for a worker of the group "g".
func Worker(name string, overlays ...string) *corev1.Pod {
	pod := fmt.Sprintf(readyPod, name, rayv1.NodeTypeWorker, "g", Hash)
	return Decode[corev1.Pod](append([]string{pod}, overlays...)...)
}

// Label is the overlay for one label.
func Label(key string, value any) string {
	return fmt.Sprintf(`metadata: {labels: {%s: "%v"}}`, key, value)
}

// Annotation is the overlay for one annotation.
func Annotation(key, value string) string {
	return fmt.Sprintf(`metadata: {annotations: {%s: %q}}`, key, value)
}

// Condition is the overlay for a cluster whose status has one condition, which is True.
func Condition(kind string) string {
	return fmt.Sprintf(`status: {conditions: [{type: %s, status: "True"}]}`, kind)
}

// Expect checks a finding. want is "" for none, or else its reason, a colon and a space, and a part of its text.
func Expect(t *testing.T, name string, got *diagnose.Finding, want string) {
	t.Helper()
	reason, phrase, _ := strings.Cut(want, ": ")
	if (got == nil) != (want == "") || (got != nil && (got.Reason != reason || !strings.Contains(got.String(), phrase))) {
		t.Errorf("%s: got %#v, want %q", name, got, want)
	}
}

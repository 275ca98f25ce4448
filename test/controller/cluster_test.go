package controller

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	baseCluster = "testdata/raycluster.yaml"
	// cases holds manifests whose first line says what is expected of them.
	cases = "../testdata/cases/"
)

// Places in baseCluster.
const (
	head     = "/spec/headGroupSpec"
	headPod  = head + "/template/spec"
	headRay  = headPod + "/containers/0"
	groups   = "/spec/workerGroupSpecs"
	pool     = groups + "/0"
	poolPod  = pool + "/template/spec"
	poolRay  = poolPod + "/containers/0"
	replicas = pool + "/replicas"
	toDelete = pool + "/scaleStrategy/workersToDelete"
)

// cluster is a handle on a RayCluster.
type cluster struct{ object }

// createCluster creates baseCluster: "demo", with two workers in the group "pool".
func (s *scene) createCluster(edits ...edit) cluster {
	s.Helper()
	return cluster{s.create(s.manifest(baseCluster), edits...)}
}

func (s *scene) readyCluster(edits ...edit) cluster {
	s.Helper()
	c := s.createCluster(edits...)
	c.waitReady()
	return c
}

func addGroup(name string, replicas int) edit {
	const template = `{spec: {containers: [{name: ray, image: rayproject/ray}]}}`
	group := fmt.Sprintf(`{groupName: %q, replicas: %d, minReplicas: 0, maxReplicas: 10, template: %s}`, name, replicas, template)
	return set(groups+"/-", inline(group))
}

func (c cluster) status() (status rayv1.RayClusterStatus) {
	c.s.Helper()
	c.read("status", &status)
	return status
}

func (s *scene) pods(options ...client.ListOption) []corev1.Pod {
	s.Helper()
	var list corev1.PodList
	s.must(s.client.List(s.Context(), &list, options...))
	return list.Items
}

// pods returns the cluster's Pods, sorted by name.
func (c cluster) pods() []corev1.Pod {
	c.s.Helper()
	return c.s.pods(client.MatchingLabels{rayv1.LabelCluster: c.name})
}

func (c cluster) group(name string) []corev1.Pod {
	c.s.Helper()
	return c.s.pods(client.MatchingLabels{rayv1.LabelCluster: c.name, rayv1.LabelGroup: name})
}

func (c cluster) head() corev1.Pod {
	c.s.Helper()
	return c.waitGroup(rayv1.HeadGroupName, 1)[0]
}

// waitGroup waits until a group has just so many Pods, none of them among those that should be gone.
func (c cluster) waitGroup(name string, count int, gone ...corev1.Pod) (pods []corev1.Pod) {
	c.s.Helper()
	c.s.eventually(func() error {
		pods = c.group(name)
		if len(pods) != count || shared(pods, gone) > 0 {
			return fmt.Errorf("group %s has %q, want %d Pods and none of %q", name, identities(pods), count, identities(gone))
		}
		return nil
	})
	return pods
}

// keeps checks that the cluster has these very Pods and no others.
func (c cluster) keeps(pods []corev1.Pod) {
	c.s.Helper()
	c.s.equal("Pods", identities(c.pods()), identities(pods))
}

func identities(pods []corev1.Pod) []string {
	var list []string
	for _, pod := range pods {
		list = append(list, pod.Name+"/"+string(pod.UID))
	}
	slices.Sort(list)
	return list
}

// shared counts the Pods that are in both lists.
func shared(a, b []corev1.Pod) int {
	others := identities(b)
	return len(slices.DeleteFunc(identities(a), func(id string) bool { return !slices.Contains(others, id) }))
}

func labelValues(pods []corev1.Pod, key string) []string {
	var values []string
	for _, pod := range pods {
		values = append(values, pod.Labels[key])
	}
	slices.Sort(values)
	return values
}

func (s *scene) service(name string) object { return s.object("v1", "Service", name) }

func (s *scene) serviceSpec(name string) (spec corev1.ServiceSpec) {
	s.Helper()
	s.service(name).read("spec", &spec)
	return spec
}

func (s *scene) deletePod(pod corev1.Pod) {
	s.Helper()
	s.must(s.client.Delete(s.Context(), &pod))
}

package rayservice

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// role is what the service's status calls a cluster.
type role int

const (
	roleActive role = iota
	rolePending
	roleCount
)

// clusterState is what was observed of the active or the pending cluster.
type clusterState struct {
	role role
	// name is empty if no cluster has the role, and cluster is nil if it does not exist.
	name    string
	cluster *apiclient.RayCluster
	source  sourceRecord
	serve   serveRecord
	pods    []corev1.Pod
	head    *corev1.Pod

	// watch is nil if the head is not to be called, and reply is nil until it has been.
	watch *watch
	reply *reply
}

func (c *clusterState) setCluster(cluster *apiclient.RayCluster) {
	c.cluster = cluster
	c.source = sourceOf(cluster)
	c.serve = readRecord[serveRecord](cluster, rayv1.AnnotationServe)
}

// setPods sorts the Pods, so that a message names the same one in each pass.
func (c *clusterState) setPods(pods []corev1.Pod) {
	c.pods, c.head = pods, nil
	slices.SortFunc(c.pods, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for i := range c.pods {
		if pod := &c.pods[i]; pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead && pod.DeletionTimestamp == nil {
			c.head = pod
		}
	}
}

func (c *clusterState) headReady() bool { return c.head != nil && diagnose.PodReady(c.head) }

func (c *clusterState) suspended() bool {
	return c.cluster != nil && ptr.Deref(c.cluster.Spec.Suspend, false)
}

// down reports whether the cluster has no head that works, or is about to lose it.
func (c *clusterState) down() bool { return !c.headReady() || c.suspended() }

// asStarted is the cluster with the ports of its running head.
func (c *clusterState) asStarted() *rayv1.RayCluster {
	return desired.AsStarted(&c.cluster.RayCluster, c.head)
}

// headProcess changes whenever Ray starts anew on the head.
func (c *clusterState) headProcess() string {
	if c.head == nil {
		return ""
	}
	return fmt.Sprint(c.head.UID, "/", diagnose.Restarts(c.head))
}

func isEndpoint(pod *corev1.Pod) bool {
	return pod.Labels[rayv1.LabelServe] == "true" && diagnose.PodReady(pod)
}

func (c *clusterState) count(matches func(*corev1.Pod) bool) (n int) {
	for i := range c.pods {
		if matches(&c.pods[i]) {
			n++
		}
	}
	return n
}

// serveStatus returns what Serve last said, or nil if it has yet to answer.
func (c *clusterState) serveStatus() *ray.ServeStatus {
	if c.reply == nil {
		return nil
	}
	return c.reply.status
}

// dashboardDown reports whether calls to the dashboard keep failing.
func (c *clusterState) dashboardDown() bool { return c.reply != nil && c.reply.lastError != "" }

// wantedRequest returns what Serve should run on the cluster, or nil if that is not known.
func (c *clusterState) wantedRequest() *deployRequest {
	if c.watch == nil {
		return nil
	}
	return c.watch.input.wanted
}

// configured reports whether Ray has accepted the wanted request, and the cluster's record says so.
func (c *clusterState) configured() bool {
	wanted := c.wantedRequest()
	return wanted != nil && c.reply != nil && c.reply.accepted.digest == wanted.digest && c.serve.Digest == wanted.digest
}

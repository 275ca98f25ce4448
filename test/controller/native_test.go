package controller

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// nativeCluster is an autoscaled cluster whose GCS is a stand-in, for faults that Ray cannot be
// made to have. Its workers have one CPU, and go as soon as they are idle.
type nativeCluster struct {
	cluster
	gcs *raytest.GCS
}

var (
	withAutoscaling = set("/spec/enableInTreeAutoscaling", true)
	withNative      = annotate(rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative)
)

// listenAsGCS starts a stand-in for the GCS at the address that every Pod has.
func (s *scene) listenAsGCS() (gcs *raytest.GCS, port string) {
	s.Helper()
	gcs, err := raytest.Listen(podIP + ":0")
	s.must(err)
	s.Cleanup(gcs.Close)
	_, port, err = net.SplitHostPort(gcs.Address())
	s.must(err)
	return gcs, port
}

func (s *scene) createNative(edits ...edit) nativeCluster {
	s.Helper()
	gcs, port := s.listenAsGCS()
	c := nativeCluster{s.readyCluster(append([]edit{
		withAutoscaling, withNative, set("/spec/autoscalerOptions", inline(`{idleTimeoutSeconds: 600}`)),
		set(head+"/rayStartParams", map[string]string{"port": port}), set(pool+"/rayStartParams", map[string]string{"num-cpus": "1"}),
	}, edits...)...), gcs}
	c.join(ray.NodeRunning, c.pods()...)
	return c
}

// join lists the Pods in the GCS as busy, or as long idle.
func (c nativeCluster) join(status ray.NodeStatus, pods ...corev1.Pod) {
	c.gcs.Update(func(state *ray.State) {
		for _, pod := range pods {
			node := ray.Node{
				ID: raytest.ID(pod.Name), Pod: pod.Name, Group: pod.Labels[rayv1.LabelGroup],
				Status: status, Total: ray.Resources{"CPU": 1},
			}
			if node.Group == rayv1.HeadGroupName {
				node.Total = nil
			} else if status == ray.NodeIdle {
				node.Available, node.IdleFor = node.Total, time.Hour
			}
			state.Nodes = append(slices.DeleteFunc(state.Nodes, func(n ray.Node) bool { return n.ID == node.ID }), node)
		}
	})
}

func (c nativeCluster) demand(count int64, resources ray.Resources) {
	c.gcs.Update(func(state *ray.State) {
		state.Demands = []ray.Demand{{Request: ray.Request{Resources: resources}, Count: count}}
	})
}

// waitRounds waits until the autoscaler has had a few more chances to act.
func (c nativeCluster) waitRounds() {
	c.s.Helper()
	before := c.gcs.Calls(raytest.GetState)
	c.s.eventually(func() error {
		if made := c.gcs.Calls(raytest.GetState) - before; made < 4 {
			return fmt.Errorf("only %d more calls to the GCS", made)
		}
		return nil
	})
}

func (c nativeCluster) waitRecorded(want int32) {
	c.s.Helper()
	c.s.eventually(func() error {
		var spec rayv1.RayClusterSpec
		c.read("spec", &spec)
		group := spec.WorkerGroupSpecs[0]
		got := []int{int(*group.Replicas), len(group.ScaleStrategy.WorkersToDelete)}
		return differ("replicas and names to delete", got, []int{int(want), 0})
	})
}

func (c cluster) waitAutoscaling(phrases ...string) {
	c.s.Helper()
	c.waitCondition(rayv1.ConditionAutoscalerReady, metav1.ConditionTrue, rayv1.ReasonAutoscaling, phrases...)
}

func writesTheCluster(r request) bool {
	return isWrite(r) && strings.HasSuffix(r.path, "/rayclusters/demo")
}

func TestNativeAddsOnceAndSettles(t *testing.T) {
	s := newScene(t)
	c := s.createNative(set(replicas, 0))
	c.waitAutoscaling()
	// Neither a lost reply nor a lagging watch may repeat a decision.
	s.api.inject(1, writesTheCluster, dropReply)
	resume := s.api.pauseWatch("pods")
	c.demand(3, ray.Resources{"CPU": 1})
	c.waitRecorded(3)
	c.waitRounds()
	resume()
	workers := c.waitGroup("pool", 3)
	c.waitReady()
	s.waitQuiet(2 * time.Second)
	s.restartOperator()
	c.waitRounds()
	c.waitRecorded(3)
	s.equal("workers", identities(c.group("pool")), identities(workers))
}

func TestNativeRemovesADrainedWorkerDespiteAFailedWrite(t *testing.T) {
	s := newScene(t)
	c := s.createNative()
	workers := c.group("pool")
	c.waitAutoscaling()
	// The node is dead once it is drained, so a failed write must not strand its Pod.
	s.api.inject(1, writesTheCluster, dropRequest)
	c.join(ray.NodeIdle, workers[0])
	s.equal("the busy worker", c.waitGroup("pool", 1, workers[0])[0].UID, workers[1].UID)
	c.waitRecorded(1)
	c.waitAutoscaling()
}

func TestNativeFollowsBoundsAndNotAnOldReplicas(t *testing.T) {
	s := newScene(t)
	c := s.createNative()
	all := c.pods()
	c.edit(set(replicas, 0))
	c.waitRecorded(2)
	s.waitEvent("ReplicasRestored", "from 0 back to 2")
	c.keeps(all)

	c.edit(set(pool+"/minReplicas", 3))
	c.waitRecorded(3)
	c.join(ray.NodeRunning, c.waitGroup("pool", 3)...)
	c.edit(set(pool+"/minReplicas", 0), set(pool+"/maxReplicas", 1))
	c.waitGroup("pool", 1)
	c.waitRecorded(1)
	drains := c.gcs.Drains()
	if len(drains) != 2 || !drains[0].Preempt || !drains[1].Preempt {
		t.Errorf("want two preemptions, got %+v", drains)
	}
}

func TestNativeSaysWhatItCannotServe(t *testing.T) {
	s := newScene(t)
	c := s.createNative()
	c.demand(1, ray.Resources{"GPU": 4})
	c.waitCondition(rayv1.ConditionAutoscalerReady, metav1.ConditionFalse, rayv1.ReasonDemandInfeasible, "4 GPUs")
	c.waitReady()
	c.edit(set("/spec/rayVersion", "2.9.0"))
	c.waitCondition(rayv1.ConditionAutoscalerReady, metav1.ConditionFalse, rayv1.ReasonNativeUnsupported, "spec.rayVersion", "sidecar")
}

func TestARunningClusterKeepsItsAutoscaler(t *testing.T) {
	s := newScene(t)
	c := s.createNative()
	all, head := c.pods(), c.head()
	c.edit(annotate(rayv1.AnnotationAutoscaler, rayv1.AutoscalerSidecar))
	c.waitAutoscaling("native autoscaler follows", "sidecar autoscaler takes over")
	c.keeps(all)
	s.equal("Roles created", len(s.api.requests(creates("roles"))), 0)
	s.deletePod(head)
	s.equal("containers of the next head", len(c.waitGroup(rayv1.HeadGroupName, 1, head)[0].Spec.Containers), 2)

	c.edit(set("/spec/enableInTreeAutoscaling", false))
	c.waitCondition(rayv1.ConditionAutoscalerReady, metav1.ConditionFalse, rayv1.ReasonHeadOutdated, "still scales")
}

func TestDefaultAutoscalerIsForNewClusters(t *testing.T) {
	s := newScene(t)
	old := s.readyCluster(withAutoscaling)
	s.config.DefaultAutoscaler = rayv1.AutoscalerNative
	s.restartOperator()
	fresh := s.readyCluster(withAutoscaling, set("/metadata/name", "fresh"))
	needsSidecar := s.readyCluster(withAutoscaling, set("/metadata/name", "custom"),
		set("/spec/autoscalerOptions", inline(`{image: mine}`)))
	nextHead := func(c cluster) string {
		head := c.head()
		s.deletePod(head)
		return c.waitGroup(rayv1.HeadGroupName, 1, head)[0].Annotations[rayv1.AnnotationAutoscaler]
	}
	s.equal("the older cluster", nextHead(old), rayv1.AutoscalerSidecar)
	s.equal("the cluster with a sidecar's option", nextHead(needsSidecar), rayv1.AutoscalerSidecar)
	s.config.DefaultAutoscaler = rayv1.AutoscalerSidecar
	s.restartOperator()
	s.equal("the new cluster, after the default changed back", nextHead(fresh), rayv1.AutoscalerNative)
}

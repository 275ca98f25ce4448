//go:build linux

package node

import (
	"context"
	"log"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/raykeeper/raykeeper/lab/internal/probe"
)

// heartbeatInterval fits twice into the controller manager's --node-monitor-grace-period.
const heartbeatInterval = 2 * time.Second

// capacity is far above the machine's, so that a Pod is unschedulable only when it is meant to be.
var capacity = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("256"),
	corev1.ResourceMemory:           resource.MustParse("1Ti"),
	corev1.ResourceEphemeralStorage: resource.MustParse("10Ti"),
	corev1.ResourcePods:             resource.MustParse("500"),
	"nvidia.com/gpu":                resource.MustParse("8"),
}

// healthy is what a kubelet reports when all is well.
var healthy = []corev1.NodeCondition{
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
	{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
}

func (n *node) sendHeartbeats(ctx context.Context) {
	for ; ctx.Err() == nil; probe.Sleep(ctx, heartbeatInterval) {
		// A conflict means that a newer Node is on its way.
		if err := n.sendHeartbeat(ctx, n.object()); err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			log.Printf("Node %s: %v", n.name, err)
		}
	}
}

// sendHeartbeat renews the Lease, and writes the status of a Node that is new or was marked not ready.
func (n *node) sendHeartbeat(ctx context.Context, object *corev1.Node) error {
	if isLost(object) {
		return nil
	}
	owner := metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Node").WithName(n.name).WithUID(object.UID)
	spec := coordinationapply.LeaseSpec().WithHolderIdentity(n.name).WithLeaseDurationSeconds(40)
	lease := coordinationapply.Lease(n.name, corev1.NamespaceNodeLease).
		WithOwnerReferences(owner).WithSpec(spec.WithRenewTime(metav1.NowMicro()))
	options := metav1.ApplyOptions{FieldManager: "kubelet", Force: true}
	if _, err := n.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(ctx, lease, options); err != nil {
		return err
	}
	address := corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: n.machine.IP.String()}
	if isReady(object) && slices.Contains(object.Status.Addresses, address) {
		return nil
	}
	return n.postStatus(ctx, object.DeepCopy(), address)
}

func (n *node) postStatus(ctx context.Context, object *corev1.Node, address corev1.NodeAddress) error {
	version, err := n.Client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	metav1.SetMetaDataLabel(&object.ObjectMeta, corev1.LabelHostname, n.name)
	metav1.SetMetaDataLabel(&object.ObjectMeta, corev1.LabelOSStable, runtime.GOOS)
	metav1.SetMetaDataLabel(&object.ObjectMeta, corev1.LabelArchStable, runtime.GOARCH)
	object.Status = corev1.NodeStatus{
		Capacity: capacity, Allocatable: capacity,
		Addresses:       []corev1.NodeAddress{address},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: port}},
		NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion: version.GitVersion, OperatingSystem: runtime.GOOS, Architecture: runtime.GOARCH,
		},
	}
	for _, c := range healthy {
		c.LastHeartbeatTime, c.LastTransitionTime = now(), now()
		object.Status.Conditions = append(object.Status.Conditions, c)
	}
	_, err = n.Client.CoreV1().Nodes().UpdateStatus(ctx, object, metav1.UpdateOptions{})
	return err
}

func isReady(object *corev1.Node) bool {
	return slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

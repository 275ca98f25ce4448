package disruption

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// removalTaints are how Karpenter and the cluster autoscaler cordon a node that they are about to remove.
var removalTaints = []string{"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}

// TrimNode returns all that the cache holds of a Node: its name, and whether it is cordoned in any of these ways.
func TrimNode(node *corev1.Node) *corev1.Node {
	removal := func(taint corev1.Taint) bool { return slices.Contains(removalTaints, taint.Key) }
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion},
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, removal)},
	}
}

// Nodes reads cordons from the cache. Nodes are watched only once a cluster is protected.
type Nodes struct {
	Watches *cache.Set
	Rights  *permissions.Optional
}

// Cordoned names the cordoned nodes, or says why it cannot.
func (n Nodes) Cordoned(ctx context.Context) (sets.Set[string], *diagnose.Finding, error) {
	unreadable := &diagnose.Finding{
		Reason: rayv1.ReasonNodesUnreadable,
		Message: "busy Pods cannot be evicted, but the operator may not read Nodes: no worker leaves a cordoned node by itself, " +
			"and a node's drain waits until the work there ends, with no timeout",
		Fix: "Give the operator a ClusterRole with get, list and watch on nodes.",
	}
	if granted, err := n.Rights.Granted(ctx); !granted {
		return nil, unreadable, err
	}
	cordoned := sets.New[string]()
	err := n.Watches.Each(ctx, &corev1.NodeList{}, func(node client.Object) {
		if node.(*corev1.Node).Spec.Unschedulable {
			cordoned.Insert(node.GetName())
		}
	}, cache.ClusterScoped, client.UnsafeDisableDeepCopy)
	if apierrors.IsForbidden(err) {
		return nil, unreadable, nil
	}
	return cordoned, nil, err
}

// Events wakes the clusters that have a Pod on a node, when that is cordoned or no longer is.
func (n Nodes) Events(clustersOn func(node string) []client.ObjectKey) source.Source {
	return n.Watches.OnceRead(&corev1.Node{}, handler.Funcs{
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q cache.Queue) {
			if e.ObjectOld.(*corev1.Node).Spec.Unschedulable == e.ObjectNew.(*corev1.Node).Spec.Unschedulable {
				return
			}
			for _, cluster := range clustersOn(e.ObjectNew.GetName()) {
				q.Add(ctrl.Request{NamespacedName: cluster})
			}
		},
	})
}

package list

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/wait"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// pods returns the Pods that run Ray. An empty name admits all, as do nil labels.
func (q Query) pods(ctx context.Context, name string, with labels.Selector) ([]found[corev1.Pod], error) {
	ours := labels.Set{rayv1.LabelIsRayNode: "yes"}
	if q.Cluster != "" {
		ours[rayv1.LabelCluster] = q.Cluster
	}
	all := labels.SelectorFromValidatedSet(ours)
	if with != nil {
		more, _ := with.Requirements()
		all = all.Add(more...)
	}
	return fetch[corev1.Pod](ctx, q, selector{corev1.SchemeGroupVersion.WithKind("Pod"), name, all})
}

// ClustersWithPods returns the RayClusters of a query in order, and the Pods that run Ray by their cluster.
func ClustersWithPods(ctx context.Context, q Query) (clusters []*rayv1.RayCluster, _ map[client.ObjectKey][]corev1.Pod, _ error) {
	objects, err := fetch[apiclient.RayCluster](ctx, q, q.rayObjects("RayCluster", q.Name))
	if err != nil || len(objects) == 0 {
		return nil, nil, err
	}
	for _, o := range objects {
		clusters = append(clusters, &o.typed.RayCluster)
	}
	q.Cluster = q.Name
	pods, err := q.pods(ctx, "", nil)
	members := map[client.ObjectKey][]corev1.Pod{}
	for _, o := range pods {
		key := client.ObjectKey{Namespace: o.typed.Namespace, Name: o.typed.Labels[rayv1.LabelCluster]}
		members[key] = append(members[key], *o.typed)
	}
	return clusters, members, err
}

func podAmounts(pod *corev1.PodSpec) []string { return amounts(rayspec.PodTotals(pod)) }

// Nodes lists the Pods that run Ray.
func Nodes(ctx context.Context, q Query) (*Table, error) {
	objects, err := q.pods(ctx, q.Name, q.Labels)
	table := &Table{
		Columns: []string{"NAMESPACE", "NAME", "CPUS", "GPUS", "TPUS", "MEMORY", "CLUSTER", "TYPE", "WORKER GROUP", "AGE", "REASON"},
		Wide:    []string{"IP", "NODE", "MESSAGE"},
	}
	for _, o := range objects {
		pod := o.typed
		var cause diagnose.Finding
		if !diagnose.PodWorks(pod) {
			cause = diagnose.Pod(pod)
		}
		o.addTo(table, slices.Concat(
			[]string{pod.Namespace, pod.Name},
			podAmounts(&pod.Spec),
			[]string{pod.Labels[rayv1.LabelCluster], pod.Labels[rayv1.LabelNodeType], pod.Labels[rayv1.LabelGroup]},
			[]string{q.age(&pod.CreationTimestamp), cause.Reason, pod.Status.PodIP, pod.Spec.NodeName, explanation(cause)},
		)...)
	}
	return table, err
}

func explanation(f diagnose.Finding) string {
	if f.Message == "" {
		return ""
	}
	return f.String()
}

// workerGroup is a group under -o json or yaml. It is no object of the API.
type workerGroup struct {
	Namespace       string `json:"namespace"`
	Cluster         string `json:"cluster"`
	Name            string `json:"name"`
	DesiredReplicas int32  `json:"desiredReplicas"`
	// ReadyReplicas is nil if the caller may not list Pods.
	ReadyReplicas *int32                 `json:"readyReplicas,omitempty"`
	Reason        string                 `json:"reason,omitempty"`
	Message       string                 `json:"message,omitempty"`
	Spec          *rayv1.WorkerGroupSpec `json:"spec"`
}

// Groups lists worker groups, with the resources of one Pod.
func Groups(ctx context.Context, q Query) (*Table, error) {
	clusters, err := fetch[apiclient.RayCluster](ctx, q, q.rayObjects("RayCluster", q.Cluster))
	if err != nil {
		return nil, err
	}
	table := &Table{
		Columns: []string{"NAMESPACE", "NAME", "MIN", "MAX", "REPLICAS", "CPUS", "GPUS", "TPUS", "MEMORY", "CLUSTER", "REASON"},
		Wide:    []string{"HOSTS", "MESSAGE"},
	}
	pods, err := q.pods(ctx, "", nil)
	podsForbidden := apierrors.IsForbidden(err)
	if podsForbidden {
		table.Warnings = []string{"you may not list Pods, so the ready replicas are not known"}
	} else if err != nil {
		return nil, err
	}
	type groupKey struct{ namespace, cluster, group string }
	members := map[groupKey][]*corev1.Pod{}
	for _, o := range pods {
		if pod := o.typed; pod.DeletionTimestamp == nil {
			key := groupKey{pod.Namespace, pod.Labels[rayv1.LabelCluster], pod.Labels[rayv1.LabelGroup]}
			members[key] = append(members[key], pod)
		}
	}
	for _, o := range clusters {
		c := &o.typed.RayCluster
		for i := range c.Spec.WorkerGroupSpecs {
			g := &c.Spec.WorkerGroupSpecs[i]
			if q.Name == "" || q.Name == g.GroupName {
				groupPods := members[groupKey{c.Namespace, c.Name, g.GroupName}]
				table.Rows = append(table.Rows, groupRow(c, g, groupPods, podsForbidden))
			}
		}
	}
	return table, nil
}

func groupRow(c *rayv1.RayCluster, g *rayv1.WorkerGroupSpec, pods []*corev1.Pod, podsForbidden bool) Row {
	view := workerGroup{Namespace: c.Namespace, Cluster: c.Name, Name: g.GroupName, DesiredReplicas: rayspec.Replicas(g), Spec: g}
	ready := "?"
	if !podsForbidden {
		view.ReadyReplicas = new(readyReplicas(g, pods))
		ready = fmt.Sprint(*view.ReadyReplicas)
	}
	switch want := int(view.DesiredReplicas) * int(rayspec.Hosts(g)); {
	case ptr.Deref(g.Suspend, false) || rayspec.Suspended(c):
		view.DesiredReplicas, view.Reason = 0, rayv1.ReasonSuspended
	case podsForbidden || *view.ReadyReplicas >= view.DesiredReplicas:
	// Only the operator knows why it has not created a Pod.
	case len(pods) < want && wait.Cause(c) != nil:
		view.Reason, view.Message = wait.Cause(c).Reason, wait.Cause(c).Message
	default:
		cause := ptr.Deref(diagnose.Group(g.GroupName, pods, want), diagnose.Finding{})
		view.Reason, view.Message = cause.Reason, explanation(cause)
	}
	view.Message = redact.Of(c).Text(view.Message)
	return Row{Name: c.Name + "/" + g.GroupName, Object: view, namespace: c.Namespace, Cells: slices.Concat(
		[]string{c.Namespace, g.GroupName, fmt.Sprint(rayspec.MinReplicas(g)), fmt.Sprint(rayspec.MaxReplicas(g))},
		[]string{fmt.Sprintf("%s/%d", ready, view.DesiredReplicas)},
		podAmounts(&g.Template.Spec),
		[]string{c.Name, view.Reason, fmt.Sprint(rayspec.Hosts(g)), view.Message},
	)}
}

// readyReplicas counts a replica of several hosts only when all of them are ready.
func readyReplicas(g *rayv1.WorkerGroupSpec, pods []*corev1.Pod) (replicas int32) {
	hosts := map[string]int32{}
	for _, pod := range pods {
		if diagnose.PodWorks(pod) {
			hosts[pod.Labels[rayv1.LabelReplicaName]]++
		}
	}
	for _, ready := range hosts {
		replicas += ready / rayspec.Hosts(g)
	}
	return replicas
}

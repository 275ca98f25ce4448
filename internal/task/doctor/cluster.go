package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// headDue is how long a new cluster may lack its head Pod before that is reported.
const headDue = time.Minute

// group is the head, a worker group, or a job's submitter.
type group struct {
	name string
	want int
	pods []*corev1.Pod
	// template is nil for a group that the spec no longer has.
	template *corev1.PodSpec
}

func (g group) ready() (n int) {
	for _, pod := range g.pods {
		if diagnose.PodWorks(pod) {
			n++
		}
	}
	return n
}

// live returns the Pods that are not being deleted.
func (g group) live() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(g.pods), raypod.Terminating)
}

// cluster makes its findings in the order of cause and effect: the head's before the workers'.
func (e *exam) cluster(ctx context.Context, node *Node, c *rayv1.RayCluster, mark int) {
	node.Ref = refTo(kindCluster, c)
	if managedElsewhere(node, c.Spec.ManagedBy) {
		return
	}
	pods, err := e.pods(ctx, c.Namespace, rayv1.LabelCluster)
	if err != nil {
		e.skip("Pods, their logs and the autoscaler", "list pods", c.Namespace, err)
		node.Health, node.State = Unknown, "its Pods cannot be read"
		e.deleting(node, c)
		e.conditions(ctx, node.Ref, c.Status.Conditions, mark)
		e.lackingPods(ctx, c, c.Status.State != rayv1.ClusterReady && c.Status.State != rayv1.ClusterSuspended)
		return
	}
	groups := groupsOf(c, pods.Items)
	head := groups[0]
	var ready, want int
	lacking := false
	for _, g := range groups {
		ready += g.ready()
		want += g.want
		lacking = lacking || len(g.pods) < g.want
		isWorkers := g.name != rayv1.HeadGroupName
		if isWorkers && g.template != nil {
			e.versions(c, head, g)
		}
		// Workers wait for a head that is not ready, which says nothing about them.
		blocked := isWorkers && head.ready() == 0
		node.Children = append(node.Children, e.group(ctx, node.Ref, g, blocked))
	}
	node.Health, node.State = healthOf(ready, want)
	if rayspec.Suspended(c) {
		node.Health, node.State = Idle, "suspended"
	}
	if e.deleting(node, c) {
		return
	}
	heads := head.live()
	if len(heads) > 1 {
		e.find(fault(node.Ref, rayv1.ReasonMultipleHeads, fmt.Sprintf("it has %d head Pods", len(heads)),
			"Delete all but the one that the workers have joined.",
			"Pods "+heads[0].Name+" and "+heads[1].Name))
	}
	if len(heads) > 0 {
		log := e.sidecar(ctx, c, heads[0], mark)
		e.demand(ctx, c, heads[0], log)
	}
	e.pastOOMKill(ctx, c, mark)
	e.conditions(ctx, node.Ref, c.Status.Conditions, mark)
	e.outdated(c)
	e.pastLoss(c, mark)
	e.statedVersion(c, head)
	e.lackingPods(ctx, c, lacking)
	unexplained := len(c.Status.Conditions) == 0 && len(e.findings) == mark
	if len(head.pods) < head.want && unexplained && e.now.Sub(c.CreationTimestamp.Time) > headDue {
		e.find(fault(node.Ref, ReasonNoHead, "it has no head Pod, and no operator has said why",
			"Read the operator's log, and check the manifest with `raykeeper validate -f FILE`.",
			"created "+e.age(c.CreationTimestamp.Time)+" ago, and its status has no condition"))
	}
}

// lackingPods looks for a refusal if Pods are lacking and no Ready condition says why, as under KubeRay.
func (e *exam) lackingPods(ctx context.Context, c *rayv1.RayCluster, lacking bool) {
	if lacking && meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionReady) == nil {
		e.refusal(ctx, kindCluster, c, c.Status.Conditions)
	}
}

// managedElsewhere reports whether another controller runs the object, and if so says so in its node.
func managedElsewhere(node *Node, managedBy *string) bool {
	if rayv1.ManagedHere(managedBy) {
		return false
	}
	node.Health, node.State = Unknown, "managed by "+*managedBy
	return true
}

func healthOf(ready, want int) (Health, string) {
	state := fmt.Sprintf("%d of %s ready", ready, diagnose.Count(want, "Pod"))
	switch {
	case ready < want:
		return Waiting, state
	case want == 0 && ready == 0:
		return Idle, "no Pods wanted"
	}
	return Healthy, state
}

// groupsOf returns the head, the spec's worker groups, and then those that only Pods name.
func groupsOf(c *rayv1.RayCluster, pods []corev1.Pod) []group {
	byGroup := map[string][]*corev1.Pod{}
	for i := range pods {
		pod := &pods[i]
		owner := metav1.GetControllerOfNoCopy(pod)
		if pod.Labels[rayv1.LabelCluster] != c.Name || owner != nil && owner.UID != c.UID {
			continue
		}
		if raypod.IsHead(pod) || pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeWorker {
			byGroup[raypod.Group(pod)] = append(byGroup[raypod.Group(pod)], pod)
		}
	}
	var groups []group
	add := func(name string, want int, template *corev1.PodSpec) {
		if rayspec.Suspended(c) || c.DeletionTimestamp != nil {
			want = 0
		}
		slices.SortFunc(byGroup[name], func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
		groups = append(groups, group{name, want, byGroup[name], template})
		delete(byGroup, name)
	}
	add(rayv1.HeadGroupName, 1, &c.Spec.HeadGroupSpec.Template.Spec)
	for i := range c.Spec.WorkerGroupSpecs {
		g := &c.Spec.WorkerGroupSpecs[i]
		add(g.GroupName, int(rayspec.Replicas(g))*int(rayspec.Hosts(g)), &g.Template.Spec)
	}
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		add(name, 0, nil)
	}
	return groups
}

// outdated warns of Pods that an edit has not reached, and says what is being done about them.
func (e *exam) outdated(c *rayv1.RayCluster) {
	upToDate := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionUpToDate)
	if upToDate == nil || upToDate.Status != metav1.ConditionFalse {
		return
	}
	fix := diagnose.FixOutdated
	evidence := []string{"that has been so for " + e.age(upToDate.LastTransitionTime.Time)}
	if upToDate.Reason != rayv1.ReasonOutdated {
		fix = fmt.Sprintf("They are being replaced. To follow that, run `raykeeper rollout status -n %s %s`.", c.Namespace, c.Name)
		evidence = append(evidence, c.Status.Reason)
	}
	e.find(warning(refTo(kindCluster, c), upToDate.Reason, upToDate.Message, fix, evidence...))
}

// pastOOMKill finds an out-of-memory kill whose Pod has since been replaced.
func (e *exam) pastOOMKill(ctx context.Context, c *rayv1.RayCluster, mark int) {
	event := e.lastEvent(ctx, kindCluster, c, func(e *corev1.Event) bool { return strings.Contains(e.Message, diagnose.OOMKilled) })
	if event != nil && !e.known(mark, rayv1.ReasonOutOfMemory) {
		const message = "a Pod ran out of memory, and has been replaced"
		f := fault(refTo(kindCluster, c), rayv1.ReasonOutOfMemory, message, diagnose.FixMemory, e.cite(event))
		f.Past = true
		e.find(f)
	}
}

// pastLoss mentions a Pod that was lately evicted, preempted or lost with its node.
func (e *exam) pastLoss(c *rayv1.RayCluster, mark int) {
	loss := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionLastPodLoss)
	if loss == nil || e.now.Sub(loss.LastTransitionTime.Time) >= recent || e.known(mark, loss.Reason) {
		return
	}
	message, _ := splitFix(loss.Message)
	f := warning(refTo(kindCluster, c), loss.Reason, message, "", "that was "+e.age(loss.LastTransitionTime.Time)+" ago")
	f.Past = true
	e.find(f)
}

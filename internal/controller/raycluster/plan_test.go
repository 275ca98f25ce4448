package raycluster

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

const presentHash = desired.HashVersion + "present"

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type podEdit func(*corev1.Pod)

// testPod is a ready Pod of the cluster "c", an hour old.
func testPod(name, group string, index int, edits ...podEdit) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(noon.Add(-time.Hour)),
			Labels: map[string]string{
				rayv1.LabelCluster: "c", rayv1.LabelNodeType: rayv1.NodeTypeWorker,
				rayv1.LabelGroup: group, rayv1.LabelReplicaIndex: strconv.Itoa(index),
			},
			Annotations:     map[string]string{rayv1.AnnotationSpecHash: presentHash},
			OwnerReferences: []metav1.OwnerReference{{UID: "c", Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: "node"},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	if group == rayv1.HeadGroupName {
		pod.Labels[rayv1.LabelNodeType] = rayv1.NodeTypeHead
	}
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

func unready(pod *corev1.Pod)  { pod.Status.Conditions = nil }
func failed(pod *corev1.Pod)   { pod.Status.Phase = corev1.PodFailed }
func leaving(pod *corev1.Pod)  { pod.DeletionTimestamp = &metav1.Time{} }
func unsent(pod *corev1.Pod)   { pod.UID, pod.Annotations, pod.Status = "", nil, corev1.PodStatus{} }
func young(pod *corev1.Pod)    { pod.CreationTimestamp = metav1.NewTime(noon.Add(-time.Second)) }
func unhashed(pod *corev1.Pod) { pod.Annotations = nil }
func outdated(pod *corev1.Pod) {
	pod.Annotations[rayv1.AnnotationSpecHash] = desired.HashVersion + "old"
}
func in(replica string) podEdit {
	return func(pod *corev1.Pod) { pod.Labels[rayv1.LabelReplicaName] = replica }
}

func describePlan(p plan) (steps []string) {
	for _, r := range p.remove {
		steps = append(steps, "delete "+r.pod.Name)
	}
	for _, c := range p.create {
		for _, pod := range c.owed {
			steps = append(steps, "repeat "+pod.Name)
		}
		if len(c.fresh) > 0 && c.group == nil {
			steps = append(steps, "create head")
		} else if len(c.fresh) > 0 {
			steps = append(steps, fmt.Sprint("create ", c.fresh))
		}
	}
	if p.stamp != nil {
		steps = append(steps, "stamp "+p.stamp.Name)
	}
	if !p.due.IsZero() {
		steps = append(steps, fmt.Sprint("wait ", p.due.Sub(noon)))
	}
	return steps
}

func TestPlan(t *testing.T) {
	type edit func(*rayv1.RayCluster, *observed)
	var (
		head   = func(edits ...podEdit) *corev1.Pod { return testPod("head", rayv1.HeadGroupName, 0, edits...) }
		worker = func(name string, index int, edits ...podEdit) *corev1.Pod { return testPod(name, "g", index, edits...) }
		pods   = func(pods ...*corev1.Pod) []*corev1.Pod { return pods }

		twoHosts   edit = func(c *rayv1.RayCluster, _ *observed) { c.Spec.WorkerGroupSpecs[0].NumOfHosts = 2 }
		autoscaled edit = func(_ *rayv1.RayCluster, o *observed) { o.autoscaled = true }
		held       edit = func(_ *rayv1.RayCluster, o *observed) { o.holds = map[string]time.Time{"g": noon.Add(time.Minute)} }
		suspend    edit = func(c *rayv1.RayCluster, _ *observed) { c.Spec.Suspend = new(true) }
		recreate   edit = func(c *rayv1.RayCluster, _ *observed) {
			c.Spec.UpgradeStrategy = &rayv1.UpgradeStrategy{Type: rayv1.UpgradeRecreate}
		}
		nameA edit = func(c *rayv1.RayCluster, _ *observed) {
			c.Spec.WorkerGroupSpecs[0].ScaleStrategy.WorkersToDelete = []string{"a", "head", "nobody"}
		}
		begun edit = func(c *rayv1.RayCluster, _ *observed) {
			c.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionSuspending, Status: metav1.ConditionTrue}}
		}
	)
	for name, tc := range map[string]struct {
		replicas int32
		edit     edit
		pods     []*corev1.Pod
		want     []string
	}{
		"new":                      {2, nil, nil, []string{"create head", "create [0 1]"}},
		"settled":                  {1, nil, pods(head(), worker("a", 0, unready)), nil},
		"lowest free index":        {3, nil, pods(head(), worker("a", 1)), []string{"create [0 2]"}},
		"terminating Pods count":   {1, nil, pods(head(leaving), worker("a", 0, leaving)), nil},
		"owed Pods keep the name":  {1, nil, pods(head(unsent), worker("a", 0, unsent)), []string{"repeat head", "repeat a"}},
		"surplus: unready first":   {1, nil, pods(head(), worker("a", 0, unready), worker("b", 1), worker("c", 2)), []string{"delete a", "delete c"}},
		"autoscaled surplus":       {0, autoscaled, pods(head(), worker("a", 0, unready), worker("b", 1, unsent)), []string{"delete b"}},
		"named is the surplus":     {1, nameA, pods(head(), worker("a", 0), worker("b", 1)), []string{"delete a"}},
		"dead":                     {1, nil, pods(head(failed), worker("a", 0, failed)), []string{"delete head", "delete a"}},
		"young dead waits":         {1, held, pods(head(), worker("a", 0, failed, young)), []string{"wait 1m0s"}},
		"old dead does not":        {1, held, pods(head(), worker("a", 0, failed)), []string{"delete a"}},
		"removed group":            {0, nil, pods(head(), testPod("x", "gone", 0)), []string{"delete x"}},
		"two heads":                {2, nil, pods(head(), testPod("twin", rayv1.HeadGroupName, 0)), nil},
		"incomplete replica":       {1, twoHosts, pods(head(), worker("a", 0, in("r"))), []string{"delete a"}},
		"dead host":                {1, twoHosts, pods(head(), worker("a", 0, in("r")), worker("b", 0, in("r"), failed)), []string{"delete b", "delete a"}},
		"half-made replica":        {1, twoHosts, pods(head(), worker("a", 0, in("r")), worker("b", 0, in("r"), unsent)), []string{"repeat b"}},
		"hosts without a replica":  {1, twoHosts, pods(head(), worker("a", 0, unhashed), worker("b", 0, unhashed)), nil},
		"numOfHosts raised":        {1, twoHosts, pods(head(), worker("a", 0)), []string{"delete a"}},
		"suspend is stored first":  {1, suspend, pods(head(), worker("a", 0)), nil},
		"suspension completes":     {1, begun, pods(head(), worker("a", 0)), []string{"delete a", "delete head"}},
		"edit without Recreate":    {1, nil, pods(head(outdated), worker("a", 0, outdated)), nil},
		"Recreate":                 {2, recreate, pods(head(outdated), worker("a", 0)), []string{"delete a", "delete head"}},
		"Recreate, the head died":  {1, recreate, pods(worker("a", 0, outdated)), []string{"delete a"}},
		"Recreate, a foreign head": {1, recreate, pods(head(unhashed), worker("a", 0, unhashed)), []string{"stamp head"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := &rayv1.RayCluster{Spec: rayv1.RayClusterSpec{WorkerGroupSpecs: []rayv1.WorkerGroupSpec{{GroupName: "g", Replicas: &tc.replicas}}}}
			seen := observed{groups: map[string][]*corev1.Pod{}, hash: presentHash}
			for _, pod := range tc.pods {
				seen.groups[groupOf(pod)] = append(seen.groups[groupOf(pod)], pod)
			}
			if tc.edit != nil {
				tc.edit(c, &seen)
			}
			if diff := cmp.Diff(tc.want, describePlan(makePlan(c, seen, noon))); diff != "" {
				t.Errorf("plan (-want +got):\n%s", diff)
			}
		})
	}
}

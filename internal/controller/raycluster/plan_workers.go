package raycluster

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// podsPerPass bounds the creates of one group in one pass, so that an edit is noticed soon.
const podsPerPass = 500

// replica is the Pods that are created and deleted together.
type replica []*corev1.Pod

func (r replica) has(test func(*corev1.Pod) bool) bool { return slices.ContainsFunc(r, test) }

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func (p *plan) planWorkers(c *rayv1.RayCluster, seen observed, now time.Time) {
	wanted := sets.New(rayv1.HeadGroupName).Insert(strayGroups(c, seen)...)
	for i := range c.Spec.WorkerGroupSpecs {
		if group := &c.Spec.WorkerGroupSpecs[i]; !ptr.Deref(group.Suspend, false) {
			wanted.Insert(group.GroupName)
			p.planGroup(group, seen, now)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(seen.groups)) {
		if !wanted.Has(group) {
			p.drop(causeNoGroup, seen.groups[group]...)
		}
	}
}

func (p *plan) planGroup(group *rayv1.WorkerGroupSpec, seen observed, now time.Time) {
	pods, hosts, target := seen.groups[group.GroupName], int(rayspec.Hosts(group)), int(rayspec.Replicas(group))
	named := sets.New(group.ScaleStrategy.WorkersToDelete...)
	var kept []replica
	for _, r := range replicasOf(pods, hosts) {
		dead := slices.IndexFunc(r, diagnose.PodDead)
		switch {
		case r.has(func(pod *corev1.Pod) bool { return named.Has(pod.Name) }):
			p.drop(causeNamed, r...)
		case len(r) != hosts || r.has(terminating):
			p.trustsAbsence = p.trustsAbsence || (len(r) < hosts && !r.has(terminating))
			p.drop(causeIncomplete, r...)
		case dead >= 0 && p.mayReplace(r[dead], seen, now):
			p.drop(causeDead, r[dead])
			p.drop(causeIncomplete, slices.Concat(r[:dead], r[dead+1:])...)
		default:
			kept = append(kept, r)
		}
	}
	if len(kept) > target {
		kept = p.shrink(kept, target, seen.autoscaled)
	}
	missing := creation{group: group}
	for _, r := range kept {
		for _, pod := range r {
			if owed(pod) {
				missing.owed = append(missing.owed, pod)
			}
		}
	}
	// Pods on their way out still count: they hold quota, and their replica's index.
	room := max(podsPerPass/hosts, 1) - (len(missing.owed)+hosts-1)/hosts
	missing.fresh = freeIndices(pods, min((target*hosts-len(pods))/hosts, room))
	if len(missing.owed)+len(missing.fresh) > 0 {
		p.create = append(p.create, missing)
	}
}

// shrink gives up the replicas that cost least to lose. An autoscaler names its own victims, since
// only Ray knows which workers are busy.
func (p *plan) shrink(replicas []replica, target int, autoscaled bool) []replica {
	slices.SortStableFunc(replicas, func(a, b replica) int {
		return cmp.Or(cmp.Compare(b.worth(), a.worth()), cmp.Compare(replicaIndex(a[0]), replicaIndex(b[0])))
	})
	for len(replicas) > target {
		last := replicas[len(replicas)-1]
		if autoscaled && !last.has(owed) {
			break
		}
		p.drop(causeSurplus, last...)
		replicas = replicas[:len(replicas)-1]
	}
	return replicas
}

func (r replica) worth() int {
	for worth, flaw := range []func(*corev1.Pod) bool{
		owed,
		diagnose.PodDead,
		func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && !diagnose.PodReady(pod) },
		func(pod *corev1.Pod) bool { return !diagnose.PodReady(pod) },
	} {
		if r.has(flaw) {
			return worth
		}
	}
	return 4
}

// replicasOf groups Pods by replica name. Pods that KubeRay made without one are taken hosts at a
// time; ours have none only if they were made as single hosts.
func replicasOf(pods []*corev1.Pod, hosts int) []replica {
	var (
		replicas = make([]replica, 0, len(pods)/hosts)
		byName   = map[string]int{}
		unnamed  []*corev1.Pod
	)
	for i, pod := range pods {
		name := pod.Labels[rayv1.LabelReplicaName]
		at, known := byName[name]
		switch {
		case known:
			replicas[at] = append(replicas[at], pod)
		case name != "":
			byName[name] = len(replicas)
			replicas = append(replicas, replica{pod})
		case hosts == 1 || owed(pod) || terminating(pod) || pod.Annotations[rayv1.AnnotationSpecHash] != "":
			replicas = append(replicas, pods[i:i+1:i+1])
		default:
			unnamed = append(unnamed, pod)
		}
	}
	for chunk := range slices.Chunk(unnamed, hosts) {
		replicas = append(replicas, chunk)
	}
	return replicas
}

func replicaIndex(pod *corev1.Pod) int {
	index, err := strconv.Atoi(pod.Labels[rayv1.LabelReplicaIndex])
	if err != nil {
		return -1
	}
	return index
}

func freeIndices(pods []*corev1.Pod, n int) []int {
	if n <= 0 {
		return nil
	}
	used := sets.New[int]()
	for _, pod := range pods {
		used.Insert(replicaIndex(pod))
	}
	var free []int
	for index := 0; len(free) < n; index++ {
		if !used.Has(index) {
			free = append(free, index)
		}
	}
	return free
}

package pods

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// podsPerPass bounds the creates of one group in one pass, so that an edit is noticed soon.
const podsPerPass = 500

// Replica is the Pods that are created and deleted together.
type Replica []*corev1.Pod

func exists(pod *corev1.Pod) bool { return !raypod.Reserved(pod) }

// Has reports whether any Pod of the replica passes the test.
func (r Replica) Has(test func(*corev1.Pod) bool) bool { return slices.ContainsFunc(r, test) }

func (p *Plan) planWorkers(seen Observed) {
	wanted := sets.New(rayv1.HeadGroupName).Insert(seen.StrayGroups()...)
	for i := range seen.Spec.WorkerGroupSpecs {
		if group := &seen.Spec.WorkerGroupSpecs[i]; !ptr.Deref(group.Suspend, false) {
			wanted.Insert(group.GroupName)
			p.planGroup(group, seen)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(seen.Pods)) {
		if !wanted.Has(group) {
			staying, _ := p.planLeaving(Replicas(seen.Pods[group], 1), seen.Moves)
			p.drop(causeNoGroup, slices.Concat(staying...)...)
		}
	}
}

func (p *Plan) planGroup(group *rayv1.WorkerGroupSpec, seen Observed) {
	pods := seen.Pods[group.GroupName]
	hosts, target := int(rayspec.Hosts(group)), int(rayspec.Replicas(group))
	named := sets.New(group.ScaleStrategy.WorkersToDelete...)
	var kept []Replica
	staying, leaving := p.planLeaving(Replicas(pods, hosts), seen.Moves)
	// Pods on their way out still take room: they hold quota, and their replica's index.
	taken := leaving * hosts
	for _, r := range staying {
		if leaving > 0 || !r.Has(func(pod *corev1.Pod) bool { return p.lingers(pod, seen.Now) }) {
			taken += len(r)
		}
		dead := slices.IndexFunc(r, diagnose.PodDead)
		switch {
		case r.Has(func(pod *corev1.Pod) bool { return named.Has(pod.Name) }):
			p.drop(causeNamed, r...)
		case len(r) != hosts || r.Has(raypod.Terminating):
			p.TrustsAbsence = p.TrustsAbsence || (len(r) < hosts && !r.Has(raypod.Terminating))
			p.drop(causeIncomplete, r...)
		case dead >= 0 && p.mayReplace(r[dead], seen):
			p.drop(causeDead, r[dead])
			p.drop(causeIncomplete, slices.Concat(r[:dead], r[dead+1:])...)
		default:
			kept = append(kept, r)
		}
	}
	if len(kept) > target {
		kept = p.shrink(kept, target, seen.AutoscalerShrinks())
	}
	missing := creation{group: group}
	for _, r := range kept {
		if r.Has(raypod.Reserved) {
			missing.reserved = append(missing.reserved, slices.DeleteFunc(slices.Clone(r), exists)...)
		}
	}
	room := ((target+seen.Moves.Surge[group.GroupName])*hosts - taken) / hosts
	perPass := max(podsPerPass/hosts, 1) - (len(missing.reserved)+hosts-1)/hosts
	missing.newReplicas = freeIndices(pods, min(target-len(kept), room, perPass))
	if len(missing.reserved)+len(missing.newReplicas) > 0 {
		p.create = append(p.create, missing)
	}
}

// shrink gives up the replicas that cost least to lose. Under an autoscaler it gives up only reserved
// ones: only Ray knows which workers are busy, so the autoscaler names them in workersToDelete.
func (p *Plan) shrink(replicas []Replica, target int, autoscaled bool) []Replica {
	slices.SortStableFunc(replicas, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(b.worth(), a.worth()), cmp.Compare(replicaIndex(a[0]), replicaIndex(b[0])))
	})
	for len(replicas) > target {
		last := replicas[len(replicas)-1]
		if autoscaled && !last.Has(raypod.Reserved) {
			break
		}
		p.drop(causeSurplus, last...)
		replicas = replicas[:len(replicas)-1]
	}
	return replicas
}

// worth ranks a replica by how far its least advanced Pod has come.
func (r Replica) worth() int {
	for worth, flaw := range []func(*corev1.Pod) bool{
		raypod.Reserved,
		diagnose.PodDead,
		func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && !diagnose.PodReady(pod) },
		func(pod *corev1.Pod) bool { return !diagnose.PodReady(pod) },
	} {
		if r.Has(flaw) {
			return worth
		}
	}
	return 4
}

// Replicas groups Pods by replica name. Pods that KubeRay made without one are taken hosts at a
// time; ours have none only if they were made as single hosts.
func Replicas(pods []*corev1.Pod, hosts int) []Replica {
	var (
		replicas = make([]Replica, 0, len(pods)/hosts)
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
			replicas = append(replicas, Replica{pod})
		case hosts == 1 || raypod.Reserved(pod) || raypod.Terminating(pod) || pod.Annotations[rayv1.AnnotationSpecHash] != "":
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

// freeIndices returns the n lowest replica indices that no Pod has.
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

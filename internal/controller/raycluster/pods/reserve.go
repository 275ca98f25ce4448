package pods

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// replicaPrefixLength leaves room in a label value for a dash and the suffix.
const replicaPrefixLength = 63 - 1 - desired.SuffixLength

// maxReserved bounds the memory of a cluster whose multi-host replicas are refused. All hosts of such
// a replica are named at once, so none is begun beside more reserved Pods than this.
const maxReserved = 5000

// reserveHead names the next head, or returns nothing if that name is taken. The first head's name
// follows from the cluster's UID, so that no two processes can each create one.
func (t *Tracker) reserveHead(template *corev1.Pod, cluster types.UID, first bool) []*corev1.Pod {
	pod := placeholder(template)
	switch {
	case template.Name != "":
		pod.Name = template.Name
	case first:
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(cluster)))
		pod.Name = template.GenerateName + rand.SafeEncodeString(digest)[:desired.SuffixLength]
	default:
		pod.Name = template.GenerateName + rand.String(desired.SuffixLength)
	}
	if !t.reserve(pod) {
		return nil
	}
	return []*corev1.Pod{pod}
}

// reserveWorkers names a replica only when its turn comes, so that a group which is refused holds no
// memory for the Pods that it wishes for.
func (t *Tracker) reserveWorkers(template *corev1.Pod, missing creation) iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		yieldAll := func(pods []*corev1.Pod) (more bool) {
			return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !yield(pod) })
		}
		if !yieldAll(missing.reserved) {
			return
		}
		if rayspec.Hosts(missing.group) > 1 && t.countReserved(clusterOf(template)) > maxReserved {
			return
		}
		for _, index := range missing.newReplicas {
			if !yieldAll(t.reserveReplica(template, missing.group, index)) {
				return
			}
		}
	}
}

// reserveReplica picks random names, since a name in workersToDelete, or one that Ray has seen die,
// must not come back.
func (t *Tracker) reserveReplica(template *corev1.Pod, group *rayv1.WorkerGroupSpec, index int) []*corev1.Pod {
	pods := make([]*corev1.Pod, rayspec.Hosts(group))
	replicaName := fmt.Sprintf("%.*s-%s", replicaPrefixLength, group.GroupName, rand.String(desired.SuffixLength))
	for host := range pods {
		pod := placeholder(template)
		pod.Labels[rayv1.LabelReplicaIndex] = strconv.Itoa(index)
		if len(pods) > 1 {
			pod.Labels[rayv1.LabelReplicaName] = replicaName
			pod.Labels[rayv1.LabelHostIndex] = strconv.Itoa(host)
		}
		for pod.Name == "" || !t.reserve(pod) {
			pod.Name = template.GenerateName + rand.String(desired.SuffixLength)
		}
		pods[host] = pod
	}
	return pods
}

// placeholder holds only a Pod's place in the cluster. The rest comes from the spec of the moment
// at which it is sent.
func placeholder(template *corev1.Pod) *corev1.Pod {
	labels := map[string]string{}
	for _, key := range []string{rayv1.LabelCluster, rayv1.LabelNodeType, rayv1.LabelGroup} {
		labels[key] = template.Labels[key]
	}
	place := metav1.ObjectMeta{Namespace: template.Namespace, Labels: labels, OwnerReferences: template.OwnerReferences}
	return &corev1.Pod{ObjectMeta: place}
}

// fillIn returns a Pod to send. It shares its spec with the template: a reply replaces that, and never writes into it.
func fillIn(reserved, template *corev1.Pod) *corev1.Pod {
	pod := new(*template)
	pod.Name, pod.Labels = reserved.Name, maps.Clone(template.Labels)
	maps.Copy(pod.Labels, reserved.Labels)
	return pod
}

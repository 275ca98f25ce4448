package raycluster

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// replicaPrefixLength leaves room in a label value for a dash and the suffix.
const replicaPrefixLength = 63 - 1 - desired.SuffixLength

// maxOwed bounds the refused Pods of a cluster beside which a multi-host replica is begun. All hosts
// of such a replica are named at once.
const maxOwed = 5000

// nameHead reserves the name of the next head. The first head's name follows from the cluster's
// UID, so that no two processes can each create one.
func (p *pass) nameHead(model *corev1.Pod, first bool) []*corev1.Pod {
	pod := placeholder(model)
	switch digest := sha256.Sum256([]byte(p.cluster.UID)); {
	case model.Name != "":
		pod.Name = model.Name
	case first:
		pod.Name = model.GenerateName + rand.SafeEncodeString(fmt.Sprintf("%x", digest))[:desired.SuffixLength]
	default:
		pod.Name = model.GenerateName + rand.String(desired.SuffixLength)
	}
	p.memory.hadHead = true
	if !p.census.owe(pod) {
		return nil
	}
	return []*corev1.Pod{pod}
}

// workerPlaces names a replica only when its turn comes, so that a group which is refused holds no
// memory for the Pods that it wishes for.
func (p *pass) workerPlaces(model *corev1.Pod, missing creation) iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		yieldAll := func(places []*corev1.Pod) (more bool) {
			return !slices.ContainsFunc(places, func(place *corev1.Pod) bool { return !yield(place) })
		}
		if !yieldAll(missing.owed) {
			return
		}
		if rayspec.Hosts(missing.group) > 1 && p.census.countOwed(client.ObjectKeyFromObject(p.cluster)) > maxOwed {
			return
		}
		for _, index := range missing.fresh {
			if !yieldAll(p.nameReplica(model, missing.group, index)) {
				return
			}
		}
	}
}

// nameReplica reserves the names of a new replica. They are random, since a name in workersToDelete,
// or one that Ray has seen die, must not come back.
func (p *pass) nameReplica(model *corev1.Pod, group *rayv1.WorkerGroupSpec, index int) []*corev1.Pod {
	pods := make([]*corev1.Pod, rayspec.Hosts(group))
	replicaName := fmt.Sprintf("%.*s-%s", replicaPrefixLength, group.GroupName, rand.String(desired.SuffixLength))
	for host := range pods {
		pod := placeholder(model)
		pod.Labels[rayv1.LabelReplicaIndex] = strconv.Itoa(index)
		if len(pods) > 1 {
			pod.Labels[rayv1.LabelReplicaName], pod.Labels[rayv1.LabelHostIndex] = replicaName, strconv.Itoa(host)
		}
		for pod.Name == "" || !p.census.owe(pod) {
			pod.Name = model.GenerateName + rand.String(desired.SuffixLength)
		}
		pods[host] = pod
	}
	return pods
}

// placeholder holds only a Pod's place in the cluster. The rest comes from the spec of the moment
// at which it is sent.
func placeholder(model *corev1.Pod) *corev1.Pod {
	labels := map[string]string{}
	for _, key := range []string{rayv1.LabelCluster, rayv1.LabelNodeType, rayv1.LabelGroup} {
		labels[key] = model.Labels[key]
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: model.Namespace, Labels: labels, OwnerReferences: model.OwnerReferences}}
}

func fillIn(place, model *corev1.Pod) *corev1.Pod {
	pod := model.DeepCopy()
	pod.Name = place.Name
	maps.Copy(pod.Labels, place.Labels)
	return pod
}

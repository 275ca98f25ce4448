package pods

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Tracker knows the Pods of each cluster: those that the watch has shown, corrected by our own
// creates and deletes that it has not shown yet. A lagging watch therefore never causes a second
// head or a surplus Pod. Its Pods are shared, and must not be changed. The zero value is ready for use.
type Tracker struct {
	mu       sync.Mutex
	clusters map[types.NamespacedName]*tracked
}

// tracked holds the Pods that carry one cluster's label.
type tracked struct {
	watched map[string]*corev1.Pod
	pending map[string]*pending
	deleted map[types.UID]bool
	loss    *loss
}

// pending is a Pod with a name that the watch has not shown. Until a create is known to have
// succeeded the Pod is reserved: it has no UID, and every attempt uses the same name.
type pending struct {
	pod *corev1.Pod
	// uncertain is set once a create may have succeeded without our hearing of it.
	uncertain bool
	// While sending, the watch may show the Pod before the create returns. seenUID is then its UID.
	sending bool
	seenUID types.UID
	since   time.Time
}

func clusterOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Labels[rayv1.LabelCluster]}
}

func (t *Tracker) with(key types.NamespacedName, do func(*tracked)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clusters == nil {
		t.clusters = map[types.NamespacedName]*tracked{}
	}
	pods := t.clusters[key]
	if pods == nil {
		pods = &tracked{watched: map[string]*corev1.Pod{}, pending: map[string]*pending{}, deleted: map[types.UID]bool{}}
		t.clusters[key] = pods
	}
	do(pods)
	if len(pods.watched)+len(pods.pending) == 0 && pods.loss == nil {
		delete(t.clusters, key)
	}
}

// Record takes an event from the watch.
func (t *Tracker) Record(pod *corev1.Pod, exists bool) {
	t.with(clusterOf(pod), func(pods *tracked) {
		pods.noteLoss(pod, time.Now())
		if old := pods.watched[pod.Name]; old != nil && (old.UID != pod.UID || !exists) {
			delete(pods.deleted, old.UID)
			delete(pods.watched, pod.Name)
		}
		if exists {
			pods.watched[pod.Name] = pod
		}
		switch p := pods.pending[pod.Name]; {
		case p == nil:
		case p.sending:
			p.seenUID = pod.UID
		case raypod.Reserved(p.pod) || p.pod.UID == pod.UID:
			delete(pods.pending, pod.Name)
		}
	})
}

// list returns the Pods of the cluster with this UID, reserved ones included, the foreign Pods that
// merely carry its label, and its latest loss.
func (t *Tracker) list(key types.NamespacedName, owner types.UID) (ours, foreign []*corev1.Pod, last *loss) {
	t.with(key, func(pods *tracked) {
		if pods.loss != nil && pods.loss.owner == owner {
			last = pods.loss
		}
		ours = make([]*corev1.Pod, 0, len(pods.watched)+len(pods.pending))
		add := func(pod *corev1.Pod) {
			if pods.deleted[pod.UID] && !raypod.Terminating(pod) {
				going := *pod
				going.DeletionTimestamp = &metav1.Time{}
				pod = &going
			}
			ours = append(ours, pod)
		}
		for _, pod := range pods.watched {
			if controlledBy(pod, owner) {
				add(pod)
			} else {
				foreign = append(foreign, pod)
			}
		}
		for name, p := range pods.pending {
			if controlledBy(p.pod, owner) {
				add(p.pod)
			} else {
				delete(pods.pending, name)
			}
		}
	})
	return ours, foreign, last
}

// Head returns a head of the cluster that the watch has shown or that we created, or nil. One that
// is past its grace period does not count.
func (t *Tracker) Head(cluster client.Object) (head *corev1.Pod) {
	owner := cluster.GetUID()
	t.with(client.ObjectKeyFromObject(cluster), func(pods *tracked) {
		for _, pod := range pods.watched {
			if raypod.IsHead(pod) && controlledBy(pod, owner) && !diagnose.Overdue(pod, time.Now()) {
				head = pod
				return
			}
		}
		for _, p := range pods.pending {
			if raypod.IsHead(p.pod) && !raypod.Reserved(p.pod) && controlledBy(p.pod, owner) {
				head = p.pod
			}
		}
	})
	return head
}

// ClustersOn returns the clusters that have a Pod on a node.
func (t *Tracker) ClustersOn(node string) (clusters []types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, pods := range t.clusters {
		for _, pod := range pods.watched {
			if pod.Spec.NodeName == node {
				clusters = append(clusters, key)
				break
			}
		}
	}
	return clusters
}

func controlledBy(object metav1.Object, owner types.UID) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return controller != nil && controller.UID == owner
}

// reserve records a Pod's name before its create is sent. It returns false if the name is taken.
func (t *Tracker) reserve(pod *corev1.Pod) (free bool) {
	t.with(clusterOf(pod), func(pods *tracked) {
		free = pods.watched[pod.Name] == nil && pods.pending[pod.Name] == nil
		if free {
			pods.pending[pod.Name] = &pending{pod: pod}
		}
	})
	return free
}

// countReserved returns how many of a cluster's Pods have a name and no more.
func (t *Tracker) countReserved(key types.NamespacedName) (n int) {
	t.with(key, func(pods *tracked) {
		for _, p := range pods.pending {
			if raypod.Reserved(p.pod) {
				n++
			}
		}
	})
	return n
}

// sending announces a create. It returns false if the Pod is no longer reserved.
func (t *Tracker) sending(pod *corev1.Pod) (stillReserved bool) {
	t.with(clusterOf(pod), func(pods *tracked) {
		if p := pods.pending[pod.Name]; p != nil && raypod.Reserved(p.pod) {
			p.sending, p.seenUID, stillReserved = true, "", true
		}
	})
	return stillReserved
}

// created records a create that succeeded.
func (t *Tracker) created(reserved, pod *corev1.Pod) {
	t.with(clusterOf(reserved), func(pods *tracked) {
		switch p := pods.pending[pod.Name]; {
		case p == nil:
		case p.seenUID == pod.UID:
			delete(pods.pending, pod.Name)
		default:
			*p = pending{pod: pod, since: time.Now()}
		}
	})
}

// failed records a create that failed. uncertain means that it may have succeeded all the same.
func (t *Tracker) failed(reserved *corev1.Pod, uncertain bool) {
	t.with(clusterOf(reserved), func(pods *tracked) {
		switch p := pods.pending[reserved.Name]; {
		case p == nil:
		case p.seenUID != "":
			delete(pods.pending, reserved.Name)
		default:
			p.sending, p.uncertain = false, p.uncertain || uncertain
		}
	})
}

// uncertain reports whether a reserved Pod may exist after all.
func (t *Tracker) uncertain(pod *corev1.Pod) (maybe bool) {
	t.with(clusterOf(pod), func(pods *tracked) {
		p := pods.pending[pod.Name]
		maybe = p != nil && p.uncertain
	})
	return maybe
}

// drop forgets a pending Pod that is known not to exist.
func (t *Tracker) drop(pod *corev1.Pod) {
	t.with(clusterOf(pod), func(pods *tracked) {
		delete(pods.pending, pod.Name)
		if pods.watched[pod.Name] == nil {
			delete(pods.deleted, pod.UID)
		}
	})
}

// deleted records a delete, so that the Pod counts as terminating at once.
func (t *Tracker) deleted(pod *corev1.Pod) {
	t.with(clusterOf(pod), func(pods *tracked) {
		if pods.watched[pod.Name] != nil || pods.pending[pod.Name] != nil {
			pods.deleted[pod.UID] = true
		}
	})
}

// unseen returns the created Pods that the watch has not shown within WatchPatience, and starts their
// wait anew. waiting reports whether any created Pod has yet to be shown.
func (t *Tracker) unseen(key types.NamespacedName, now time.Time) (late []*corev1.Pod, waiting bool) {
	t.with(key, func(pods *tracked) {
		for _, p := range pods.pending {
			if raypod.Reserved(p.pod) {
				continue
			}
			waiting = true
			if now.Sub(p.since) >= WatchPatience {
				late, p.since = append(late, p.pod), now
			}
		}
	})
	return late, waiting
}

// Forget drops what was pending for a cluster that is gone, and its last loss.
func (t *Tracker) Forget(key types.NamespacedName) {
	t.with(key, func(pods *tracked) {
		clear(pods.pending)
		pods.loss = nil
	})
}

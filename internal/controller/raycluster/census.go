package raycluster

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// census knows the Pods of each cluster: those that the watch has shown, corrected by our own
// creates and deletes that it has not shown yet. A lagging watch therefore never causes a second
// head or a surplus Pod. Its Pods are shared, and must not be changed.
type census struct {
	mu       sync.Mutex
	clusters map[types.NamespacedName]*roll
}

// roll holds the Pods that carry one cluster's label.
type roll struct {
	watched map[string]*corev1.Pod
	pending map[string]*pending
	deleted map[types.UID]bool
	loss    *loss
}

// pending is a Pod with a name that the watch has not shown. Until a create is known to have
// succeeded the Pod is owed: it has no UID, and every attempt uses the same name.
type pending struct {
	pod *corev1.Pod
	// uncertain is set once a create may have succeeded without our hearing of it.
	uncertain bool
	// While sending, the watch may show the Pod before the create returns. sighted is its UID.
	sending bool
	sighted types.UID
	since   time.Time
}

func owed(pod *corev1.Pod) bool { return pod.UID == "" }

func clusterOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Labels[rayv1.LabelCluster]}
}

func (c *census) with(key types.NamespacedName, do func(*roll)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.clusters[key]
	if r == nil {
		r = &roll{watched: map[string]*corev1.Pod{}, pending: map[string]*pending{}, deleted: map[types.UID]bool{}}
		c.clusters[key] = r
	}
	do(r)
	if len(r.watched)+len(r.pending) == 0 && r.loss == nil {
		delete(c.clusters, key)
	}
}

// watch takes an event from the watch.
func (c *census) watch(pod *corev1.Pod, exists bool) {
	c.with(clusterOf(pod), func(r *roll) {
		r.noteLoss(pod, time.Now())
		if old := r.watched[pod.Name]; old != nil && (old.UID != pod.UID || !exists) {
			delete(r.deleted, old.UID)
			delete(r.watched, pod.Name)
		}
		if exists {
			r.watched[pod.Name] = pod
		}
		switch p := r.pending[pod.Name]; {
		case p == nil:
		case p.sending:
			p.sighted = pod.UID
		case owed(p.pod) || p.pod.UID == pod.UID:
			delete(r.pending, pod.Name)
		}
	})
}

// pods returns the Pods of the cluster with this UID, owed ones included, and the strangers that
// merely carry its label.
func (c *census) pods(key types.NamespacedName, owner types.UID) (ours, strangers []*corev1.Pod) {
	c.with(key, func(r *roll) {
		ours = make([]*corev1.Pod, 0, len(r.watched)+len(r.pending))
		add := func(pod *corev1.Pod) {
			if r.deleted[pod.UID] && pod.DeletionTimestamp == nil {
				going := *pod
				going.DeletionTimestamp = &metav1.Time{}
				pod = &going
			}
			ours = append(ours, pod)
		}
		for _, pod := range r.watched {
			if controlledBy(pod, owner) {
				add(pod)
			} else {
				strangers = append(strangers, pod)
			}
		}
		for name, p := range r.pending {
			if controlledBy(p.pod, owner) {
				add(p.pod)
			} else {
				delete(r.pending, name)
			}
		}
	})
	return ours, strangers
}

// head returns a head of the cluster that the watch has shown or that we created, or nil. One that
// is past its grace period does not count.
func (c *census) head(key types.NamespacedName, owner types.UID) (head *corev1.Pod) {
	c.with(key, func(r *roll) {
		for _, pod := range r.watched {
			if isHead(pod) && controlledBy(pod, owner) && !diagnose.Overdue(pod, time.Now()) {
				head = pod
				return
			}
		}
		for _, p := range r.pending {
			if isHead(p.pod) && !owed(p.pod) && controlledBy(p.pod, owner) {
				head = p.pod
			}
		}
	})
	return head
}

func controlledBy(object metav1.Object, owner types.UID) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return controller != nil && controller.UID == owner
}

// owe reserves a Pod's name. It returns false if the name is taken.
func (c *census) owe(pod *corev1.Pod) (free bool) {
	c.with(clusterOf(pod), func(r *roll) {
		free = r.watched[pod.Name] == nil && r.pending[pod.Name] == nil
		if free {
			r.pending[pod.Name] = &pending{pod: pod}
		}
	})
	return free
}

// countOwed returns how many of a cluster's Pods have a name and no more.
func (c *census) countOwed(key types.NamespacedName) (n int) {
	c.with(key, func(r *roll) {
		for _, p := range r.pending {
			if owed(p.pod) {
				n++
			}
		}
	})
	return n
}

// sending announces a create. It returns false if the Pod is owed no more.
func (c *census) sending(pod *corev1.Pod) (stillOwed bool) {
	c.with(clusterOf(pod), func(r *roll) {
		if p := r.pending[pod.Name]; p != nil && owed(p.pod) {
			p.sending, p.sighted, stillOwed = true, "", true
		}
	})
	return stillOwed
}

// sent records the end of a create. made is nil if it failed, or may have.
func (c *census) sent(pod, made *corev1.Pod, uncertain bool, now time.Time) {
	c.with(clusterOf(pod), func(r *roll) {
		p := r.pending[pod.Name]
		switch {
		case p == nil:
		case p.sighted != "" && (made == nil || made.UID == p.sighted):
			delete(r.pending, pod.Name)
		case made != nil:
			*p = pending{pod: made, since: now}
		default:
			p.sending, p.uncertain = false, p.uncertain || uncertain
		}
	})
}

// uncertain reports whether an owed Pod may exist after all.
func (c *census) uncertain(pod *corev1.Pod) (maybe bool) {
	c.with(clusterOf(pod), func(r *roll) {
		p := r.pending[pod.Name]
		maybe = p != nil && p.uncertain
	})
	return maybe
}

// drop forgets a pending Pod that is known not to exist.
func (c *census) drop(pod *corev1.Pod) {
	c.with(clusterOf(pod), func(r *roll) {
		delete(r.pending, pod.Name)
		if r.watched[pod.Name] == nil {
			delete(r.deleted, pod.UID)
		}
	})
}

// deleted records a delete, so that the Pod counts as terminating at once.
func (c *census) deleted(pod *corev1.Pod) {
	c.with(clusterOf(pod), func(r *roll) {
		if r.watched[pod.Name] != nil || r.pending[pod.Name] != nil {
			r.deleted[pod.UID] = true
		}
	})
}

// overdue returns the created Pods that the watch has not shown within patience, and starts their
// wait anew. waiting reports whether any created Pod has yet to be shown.
func (c *census) overdue(key types.NamespacedName, now time.Time, patience time.Duration) (late []*corev1.Pod, waiting bool) {
	c.with(key, func(r *roll) {
		for _, p := range r.pending {
			if owed(p.pod) {
				continue
			}
			waiting = true
			if now.Sub(p.since) >= patience {
				late, p.since = append(late, p.pod), now
			}
		}
	})
	return late, waiting
}

// forget drops what was pending for a cluster that is gone, and its last loss.
func (c *census) forget(key types.NamespacedName) {
	c.with(key, func(r *roll) {
		clear(r.pending)
		r.loss = nil
	})
}

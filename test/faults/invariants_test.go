package faults

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// labelForeign marks what the operator must leave alone.
const labelForeign = "example.com/foreign"

func foreign(object client.Object) bool { return object.GetLabels()[labelForeign] != "" }

func isHead(pod *corev1.Pod) bool { return pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead }

func alive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed
}

// ledger is what the invariants remember of history.
type ledger struct {
	// specs holds each cluster's versions since the one that its status last answered. An operator
	// whose cache lags may act on any of them.
	specs map[types.UID][]*rayv1.RayCluster
	// serving holds the RayServices that must keep an endpoint.
	serving map[types.UID]bool
	// harmed holds the RayJobs and RayServices whose Ray the test itself has broken.
	harmed   map[types.UID]bool
	happened map[string]bool
	// submitters holds the RayJob of each id that a job on the pool has had.
	submitters map[string]types.UID
}

func newLedger() ledger {
	return ledger{
		specs: map[types.UID][]*rayv1.RayCluster{}, serving: map[types.UID]bool{}, harmed: map[types.UID]bool{},
		happened: map[string]bool{}, submitters: map[string]types.UID{},
	}
}

func (w *world) violate(format string, args ...any) {
	w.note("VIOLATION: "+format, args...)
	w.t.Errorf(format, args...)
}

// once records something that must not happen twice.
func (w *world) once(kind, name string) {
	if w.ledger.happened[kind+name] {
		w.violate("two %s of %s", kind, name)
	}
	w.ledger.happened[kind+name] = true
	tally.add(kind)
}

// checkInvariants runs after every stored change.
func (w *world) checkInvariants(old, now client.Object) {
	if old != nil && foreign(old) {
		w.violate("the foreign %T %s was touched", old, old.GetName())
	}
	if pod, isPod := old.(*corev1.Pod); isPod && isLive(pod) && alive(pod) && (now == nil || !alive(now.(*corev1.Pod))) {
		w.checkLostWork(pod)
	}
	switch object := now.(type) {
	case *rayv1.RayCluster:
		w.ledger.specs[object.UID] = slices.DeleteFunc(append(w.ledger.specs[object.UID], object), func(c *rayv1.RayCluster) bool {
			return c.Generation < object.Status.ObservedGeneration
		})
	case *corev1.Pod:
		if old == nil && !foreign(object) {
			w.checkNewPod(object)
		}
	case *rayv1.RayJob:
		w.checkJob(old, object)
	case *rayv1.RayService:
		if old != nil {
			w.checkSwitch(old.(*rayv1.RayService), object)
		}
	}
	for _, service := range all[*rayv1.RayService](w) {
		w.checkEndpoint(service)
	}
}

func (w *world) checkJob(old client.Object, job *rayv1.RayJob) {
	if old == nil && ownerOf(job) != "" {
		w.once("runs of a tick", fmt.Sprint(job.Name, " for ", ownerOf(job)))
	}
	state := job.Status.JobDeploymentStatus
	if (state == rayv1.JobDeploymentFailed || state == rayv1.JobDeploymentRetrying) && !w.ledger.harmed[job.UID] {
		w.violate("RayJob %s failed, though nothing happened to it in Ray: %s", job.Name, summary(job))
	}
	if onPool(job) {
		w.ledger.submitters[job.Status.JobID] = job.UID
		w.checkSlots(old, job)
	}
}

func (w *world) checkNewPod(pod *corev1.Pod) {
	tally.add("Pods")
	peers := slices.DeleteFunc(children[*corev1.Pod](w, ownerOf(pod)), func(peer *corev1.Pod) bool {
		// A head counts until it is gone, since it runs until then.
		return isHead(peer) != isHead(pod) || !isHead(peer) && !alive(peer)
	})
	most := 0
	for _, cluster := range w.ledger.specs[ownerOf(pod)] {
		if heads, workers := target(cluster); isHead(pod) {
			most = max(most, heads)
		} else {
			most = max(most, workers+surge(cluster))
		}
	}
	if len(peers) > most {
		w.violate("Pod %s makes %d of its kind, and the target is at most %d", pod.Name, len(peers), most)
	}
}

func target(cluster *rayv1.RayCluster) (heads, workers int) {
	if ptr.Deref(cluster.Spec.Suspend, false) || cluster.Annotations[rayv1.AnnotationSuspended] != "" {
		return 0, 0
	}
	return 1, workerCount(&cluster.Spec)
}

func (w *world) checkEndpoint(service *rayv1.RayService) {
	switch conditions := service.Status.Conditions; {
	case w.ledger.harmed[service.UID], meta.IsStatusConditionTrue(conditions, rayv1.ConditionServiceSuspending):
		delete(w.ledger.serving, service.UID)
	case w.hasEndpoint(service):
		if meta.IsStatusConditionTrue(conditions, rayv1.ConditionReady) {
			w.ledger.serving[service.UID] = true
		}
	case w.ledger.serving[service.UID]:
		delete(w.ledger.serving, service.UID)
		w.violate("RayService %s served, and has lost its last endpoint", service.Name)
	}
}

// hasEndpoint reports whether the serve Service selects a ready Pod of a cluster that has applications.
func (w *world) hasEndpoint(service *rayv1.RayService) bool {
	front, _ := w.objects["services/specs/"+w.namespace+"/"+service.Name+"-serve-svc"].(*corev1.Service)
	if front == nil || ownerOf(front) != service.UID {
		return false
	}
	return slices.ContainsFunc(all[*corev1.Pod](w), func(pod *corev1.Pod) bool {
		h := w.headOf(ownerOf(pod))
		return alive(pod) && pod.Status.Phase == corev1.PodRunning && h != nil && len(h.Deploys()) > 0 &&
			labels.SelectorFromSet(front.Spec.Selector).Matches(labels.Set(pod.Labels))
	})
}

// summary is one line about an object, for the trace.
func summary(object client.Object) string {
	var state string
	var conditions []metav1.Condition
	switch o := object.(type) {
	case nil:
		return "gone"
	case *corev1.Pod:
		state = fmt.Sprint(o.Status.Phase, " serve=", o.Labels[rayv1.LabelServe])
	case *corev1.Service:
		state = o.Spec.Selector[rayv1.LabelCluster]
	case *rayv1.RayCluster:
		heads, workers := target(o)
		state, conditions = fmt.Sprintf("observed=%d target=%d+%d", o.Status.ObservedGeneration, heads, workers), o.Status.Conditions
	case *rayv1.RayJob:
		state = fmt.Sprint(o.Status.JobDeploymentStatus, " ", o.Status.RayClusterName, " ", o.Status.JobID, " ", o.Status.JobStatus)
		conditions = o.Status.Conditions
	case *rayv1.RayService:
		active, pending := o.Status.ActiveServiceStatus, o.Status.PendingServiceStatus
		state = fmt.Sprintf("active=%s pending=%s", active.RayClusterName, pending.RayClusterName)
		conditions = o.Status.Conditions
	case *rayv1.RayCronJob:
		state, conditions = fmt.Sprint("last=", o.Status.LastScheduleTime), o.Status.Conditions
	}
	if ready := meta.FindStatusCondition(conditions, rayv1.ConditionReady); ready != nil {
		state += fmt.Sprintf(" %s (%.150s)", ready.Reason, ready.Message)
	}
	if object.GetDeletionTimestamp() != nil {
		state += fmt.Sprint(" deleting ", object.GetFinalizers())
	}
	return fmt.Sprintf("uid=%.4s generation=%d %s", object.GetUID(), object.GetGeneration(), state)
}

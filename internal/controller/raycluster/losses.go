package raycluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// lossExplains is how long after a loss a Pod that is starting is taken for its replacement.
const lossExplains = 10 * time.Minute

// loss is the latest Pod of a cluster to be disrupted or to run out of memory. The watch records it,
// since such a Pod may be gone before any pass sees it.
type loss struct {
	diagnose.Loss
	group string
	owner types.UID
}

// noteLoss keeps the later of the roll's loss and the Pod's.
func (r *roll) noteLoss(pod *corev1.Pod, now time.Time) {
	found, owner := diagnose.LossOf(pod), metav1.GetControllerOfNoCopy(pod)
	if found == nil || owner == nil || (r.loss != nil && found.At.IsZero() && r.loss.Message == found.Message) {
		return
	}
	if found.At.IsZero() {
		found.At = now
	}
	if r.loss == nil || !found.At.Before(r.loss.At) {
		r.loss = &loss{Loss: *found, group: groupOf(pod), owner: owner.UID}
	}
}

// lastLoss returns the latest loss of the cluster with this UID, or nil.
func (c *census) lastLoss(key types.NamespacedName, owner types.UID) (last *loss) {
	c.with(key, func(r *roll) {
		if r.loss != nil && r.loss.owner == owner {
			last = r.loss
		}
	})
	return last
}

func (l *loss) finding() diagnose.Finding {
	f := l.Finding
	f.Message = diagnose.Subject(l.group) + ": " + f.Message
	return f
}

// setLossCondition dates the condition by the loss itself, so that a RayJob can tell whether it met it.
func setLossCondition(conditions diagnose.Conditions, last *loss) {
	old := meta.FindStatusCondition(*conditions.List, rayv1.ConditionLastPodLoss)
	if old != nil {
		old.ObservedGeneration = conditions.Generation
	}
	if last == nil || (old != nil && last.At.Before(old.LastTransitionTime.Time)) {
		return
	}
	conditions.Show(rayv1.ConditionLastPodLoss, true, new(last.finding()))
	meta.FindStatusCondition(*conditions.List, rayv1.ConditionLastPodLoss).LastTransitionTime = metav1.NewTime(last.At).Rfc3339Copy()
}

// lossNews returns the loss that status has and old has not, or nil.
func lossNews(old, status *rayv1.RayClusterStatus) *metav1.Condition {
	was, is := meta.FindStatusCondition(old.Conditions, rayv1.ConditionLastPodLoss), meta.FindStatusCondition(status.Conditions, rayv1.ConditionLastPodLoss)
	if is == nil || (was != nil && was.Message == is.Message && was.LastTransitionTime.Equal(&is.LastTransitionTime)) {
		return nil
	}
	return is
}

package pods

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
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

// noteLoss keeps the later of the recorded loss and the Pod's.
func (t *tracked) noteLoss(pod *corev1.Pod, now time.Time) {
	found, owner := diagnose.LossOf(pod), metav1.GetControllerOfNoCopy(pod)
	if found == nil || owner == nil || (t.loss != nil && found.At.IsZero() && t.loss.Message == found.Message) {
		return
	}
	if found.At.IsZero() {
		found.At = now
	}
	if t.loss == nil || !found.At.Before(t.loss.At) {
		t.loss = &loss{Loss: *found, group: raypod.Group(pod), owner: owner.UID}
	}
}

// ShowLoss writes the condition LastPodLoss. It is dated by the loss itself, so that a RayJob can tell
// whether the loss fell within its attempt.
func (o Observed) ShowLoss(conditions diagnose.Conditions) {
	const kind = rayv1.ConditionLastPodLoss
	old := meta.FindStatusCondition(*conditions.List, kind)
	if old != nil {
		old.ObservedGeneration = conditions.Generation
	}
	if o.lastLoss == nil || (old != nil && o.lastLoss.At.Before(old.LastTransitionTime.Time)) {
		return
	}
	conditions.Show(kind, true, new(o.lastLoss.About(diagnose.Subject(o.lastLoss.group))))
	meta.FindStatusCondition(*conditions.List, kind).LastTransitionTime = metav1.NewTime(o.lastLoss.At).Rfc3339Copy()
}

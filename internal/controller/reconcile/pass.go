package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// kubeRayEvents gives the reason of a refused step's event where KubeRay's differs from the finding's.
var kubeRayEvents = map[string]string{rayv1.ReasonServiceAccountMissing: "AutoscalerServiceAccountNotFound"}

// Pass is one reconcile of one object.
type Pass struct {
	Client *apiclient.Client
	// Now is when the pass began. Plans take this time, and read no clock.
	Now time.Time
	// Blocked holds what refused the steps of this pass, in their order.
	Blocked []diagnose.Finding

	object             client.Object
	events             events.EventRecorder
	memory             *memory
	lastCopies         *lastcopy.Gate
	again              func()
	missing            []rbac.Need
	permissionsChecked bool
	due                time.Time
	reported           bool
}

// Try runs a step that something unwatched can refuse, such as a quota, and returns what blocks it.
// A refused step is tried again with back-off, under its name; until then it keeps its finding and
// makes no request. A new cause gets a warning event, whose reason is event or else the finding's own.
func (p *Pass) Try(ctx context.Context, step, event string, do func() *diagnose.Finding) *diagnose.Finding {
	finding, isNew := p.memory.retries.try(step, p.Now, do)
	p.Block(finding)
	if isNew && ctx.Err() == nil {
		p.Warn(ctx, cmp.Or(event, kubeRayEvents[finding.Reason], finding.Reason), "%s", finding)
	}
	return finding
}

// TryQuietly is Try for a step that the object can do without. Its finding blocks nothing, and gets no event.
func (p *Pass) TryQuietly(step string, do func() *diagnose.Finding) *diagnose.Finding {
	finding, _ := p.memory.retries.try(step, p.Now, do)
	return finding
}

// RetryNow ends the back-off of every step. It is for a change that may have removed what refused them.
func (p *Pass) RetryNow() { p.memory.retries.reset() }

// Block adds a finding, which may be nil, to Blocked. It is for a cause whose end brings a pass by itself.
func (p *Pass) Block(finding *diagnose.Finding) {
	if finding != nil {
		p.Blocked = append(p.Blocked, *finding)
	}
}

// Request is Try for a step that returns the API server's error. failure begins the finding's
// message, as "cannot create Service a" does, and is also the step's name.
func (p *Pass) Request(ctx context.Context, failure, event string, do func() error) *diagnose.Finding {
	return p.Try(ctx, failure, event, func() *diagnose.Finding { return diagnose.Refused(failure, do()) })
}

// Delete deletes a child once, however long the cache goes on showing it. It reports whether this call did.
// A RayCluster first gets its last copy, so the caller comes back in a later pass.
func (p *Pass) Delete(ctx context.Context, child client.Object) (deleted bool, err error) {
	if child.GetDeletionTimestamp() != nil || p.memory.deleted[child.GetUID()] {
		return false, nil
	}
	if _, isCluster := child.(*apiclient.RayCluster); isCluster && !p.Copied(ctx, child) {
		return false, nil
	}
	if err := p.Client.Remove(ctx, child); err != nil {
		return false, err
	}
	p.memory.deleted[child.GetUID()] = true
	return true, nil
}

// Stale asks the API server whether the object has changed, or gone, since the pass read it. If so, a
// watch event is on its way.
func (p *Pass) Stale(ctx context.Context) (bool, error) {
	live := children.Blank(p.object)
	if err := p.Client.Live.Get(ctx, client.ObjectKeyFromObject(p.object), live); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	return live.GetResourceVersion() != p.object.GetResourceVersion(), nil
}

// WakeAt asks for a pass at that time, or before. The zero time asks for none.
func (p *Pass) WakeAt(due time.Time) { p.due = Earliest(p.due, due) }

// Note writes a normal event on the object.
func (p *Pass) Note(ctx context.Context, reason, format string, args ...any) {
	Announce(ctx, p.events, p.object, corev1.EventTypeNormal, reason, fmt.Sprintf(format, args...))
}

// Warn writes a warning event on the object.
func (p *Pass) Warn(ctx context.Context, reason, format string, args ...any) {
	Announce(ctx, p.events, p.object, corev1.EventTypeWarning, reason, fmt.Sprintf(format, args...))
}

// Earliest returns the first of the times that is not zero, or the zero time.
func Earliest(times ...time.Time) time.Time {
	times = slices.DeleteFunc(times, time.Time.IsZero)
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

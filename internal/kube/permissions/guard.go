package permissions

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const (
	// refusedRetry replaces a controller's back-off, which grows to many minutes.
	refusedRetry = 10 * time.Second
	shownGaps    = 6
)

// Guard follows each reconcile of one kind, and tells the object which permissions it waits for.
type Guard struct {
	reconcile.Reconciler
	// Like is an object of the kind.
	Like    client.Object
	Monitor *Monitor
	Client  *apiclient.Client
	Events  events.EventRecorder

	// told maps the key of an object that lacks a permission to its *notice.
	told sync.Map
}

type notice struct {
	uid     types.UID
	finding diagnose.Finding
	// version is the object's after the last write, and inReady whether that write set Ready too.
	// Together they end the writes to a CRD that prunes conditions.
	version string
	inReady bool
}

// Reconcile implements reconcile.Reconciler.
func (g *Guard) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := g.Reconciler.Reconcile(ctx, request)
	refused := apierrors.IsForbidden(err)
	missing, checked := g.Monitor.Missing()
	if refused && len(missing) > 0 {
		log.FromContext(ctx).V(1).Info("waiting for a permission", "error", err)
		result, err = reconcile.Result{RequeueAfter: refusedRetry}, nil
	}
	object := children.Blank(g.Like)
	if g.Client.Get(ctx, request.NamespacedName, object, cache.NoWait, client.UnsafeDisableDeepCopy) != nil {
		g.told.Delete(request.NamespacedName)
		return result, err
	}
	if !checked || g.Client.Behind(object) || apiclient.Abridged(object) {
		return result, err
	}
	if failure := g.tell(ctx, object, Explain(Affecting(missing, object)), refused); err == nil && !apiclient.Overtaken(failure) && !apierrors.IsForbidden(failure) {
		err = failure
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// tell takes the cache's own object. stuck means that its controller could not do its part.
func (g *Guard) tell(ctx context.Context, object client.Object, finding *diagnose.Finding, stuck bool) error {
	key := client.ObjectKeyFromObject(object)
	_, conditions := statusOf(object)
	shown := meta.FindStatusCondition(*conditions, rayv1.ConditionPermissionsGranted)
	if finding == nil {
		g.told.Delete(key)
		if shown == nil {
			return nil
		}
		_, err := g.write(ctx, object, nil, false)
		return err
	}
	entry, _ := g.told.LoadOrStore(key, &notice{})
	last, same := entry.(*notice), shown != nil && shown.Message == diagnose.Clip(finding.String(), diagnose.MaxMessage)
	if last.uid != object.GetUID() || last.finding != *finding {
		*last = (notice{uid: object.GetUID(), finding: *finding})
		if !same {
			children.Announce(ctx, g.Events, object, corev1.EventTypeWarning, finding.Reason, finding.String())
		}
	}
	inReady := belongsInReady(meta.FindStatusCondition(*conditions, rayv1.ConditionReady), shown, stuck, same)
	if (same && !inReady) || (last.version == object.GetResourceVersion() && (last.inReady || !inReady)) {
		return nil
	}
	var err error
	last.inReady = inReady
	last.version, err = g.write(ctx, object, finding, inReady)
	return err
}

// belongsInReady reports whether Ready has to take the present finding. same means that shown has it.
func belongsInReady(ready, shown *metav1.Condition, stuck, same bool) bool {
	switch {
	case ready == nil:
		return stuck
	case ready.Status == metav1.ConditionTrue: // A cluster that runs is no less ready because the operator cannot look after it.
		return false
	case ready.Reason != rayv1.ReasonPermissionDenied:
		return stuck
	case shown == nil:
		return stuck
	default: // The controller's own account of a refusal stays, or the two would take turns.
		return !same && ready.Message == shown.Message
	}
}

func (g *Guard) write(ctx context.Context, object client.Object, finding *diagnose.Finding, inReady bool) (version string, err error) {
	object = object.DeepCopyObject().(client.Object)
	status, list := statusOf(object)
	conditions := diagnose.Conditions{List: list, Generation: object.GetGeneration(), Now: time.Now()}
	conditions.Show(rayv1.ConditionPermissionsGranted, false, finding)
	if inReady {
		conditions.NotReady(*finding)
	}
	if err := g.Client.PatchStatus(ctx, object, status); err != nil {
		return "", fmt.Errorf("storing the condition %s: %w", rayv1.ConditionPermissionsGranted, err)
	}
	return object.GetResourceVersion(), nil
}

func statusOf(object client.Object) (status any, conditions *[]metav1.Condition) {
	switch o := object.(type) {
	case *apiclient.RayCluster:
		return &o.Status, &o.Status.Conditions
	case *apiclient.RayJob:
		return &o.Status, &o.Status.Conditions
	case *apiclient.RayService:
		return &o.Status, &o.Status.Conditions
	default:
		cron := object.(*apiclient.RayCronJob)
		return &cron.Status, &cron.Status.Conditions
	}
}

// Explain names missing permissions and gives the rules to add. It returns nil for none.
func Explain(missing []rbac.Need) *diagnose.Finding {
	gaps := rbac.Gaps(missing)
	if len(gaps) == 0 {
		return nil
	}
	var lacks, rules []string
	for _, gap := range gaps[:min(len(gaps), shownGaps)] {
		lacks, rules = append(lacks, gap.String()), append(rules, gap.Rule())
	}
	if more := len(gaps) - shownGaps; more > 0 {
		lacks = append(lacks, fmt.Sprintf("use %d more that its log names", more))
	}
	return &diagnose.Finding{
		Reason:  rayv1.ReasonPermissionDenied,
		Message: "the operator may not " + strings.Join(lacks, "; nor "),
		Fix:     "Add to its role, or to the chart's rbac.extraRules: [" + strings.Join(rules, ",") + "]",
	}
}

package reconcile

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

var errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "", errors.New("no"))

// rig runs the skeleton over one object, with a scripted controller and a fake API server.
type rig[O client.Object] struct {
	*testing.T
	runner *runner[O]
	object client.Object
	// reconcile is the controller's part of the next pass.
	reconcile func(context.Context, *Pass, O) error
	missing   []rbac.Need
	conflicts bool
	writes    int
}

func (r *rig[O]) Manages(O) bool                                        { return true }
func (r *rig[O]) Release(context.Context, client.ObjectKey, O) error    { return nil }
func (r *rig[O]) Revision(O, bool) string                               { return "" }
func (r *rig[O]) LeftByKubeRay(context.Context, O) (_, _ bool, _ error) { return false, false, nil }

func (r *rig[O]) Reconcile(ctx context.Context, pass *Pass, object O) error {
	return r.reconcile(ctx, pass, object)
}

// newRig stores an object without a status. With prunes, its CRD drops whatever is written.
func newRig[O client.Object](t *testing.T, prunes bool) *rig[O] {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := apiclient.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	r := &rig[O]{T: t, object: blank[O]()}
	r.object.SetName("shop")
	patchStatus := func(ctx context.Context, c client.Client, _ string, reply client.Object, patch client.Patch,
		_ ...client.SubResourcePatchOption,
	) (err error) {
		r.writes++
		if r.conflicts {
			return apierrors.NewConflict(schema.GroupResource{}, "shop", errors.New("injected"))
		}
		if !prunes {
			err = c.Patch(ctx, r.object, patch)
		}
		reply.SetResourceVersion(r.object.GetResourceVersion())
		return err
	}
	server := fake.NewClientBuilder().WithScheme(scheme).WithObjects(r.object).
		WithInterceptorFuncs(interceptor.Funcs{SubResourcePatch: patchStatus}).Build()
	frozen := clocktesting.NewFakePassiveClock(time.Unix(1e9, 0))
	r.runner = &runner[O]{
		Shared:      Shared{Client: apiclient.NewClient(server, server), Events: &events.FakeRecorder{}, Clock: frozen},
		kind:        r,
		groupOwners: &takeover.GroupOwners{},
		missing:     func() ([]rbac.Need, bool) { return r.missing, true },
	}
	return r
}

func (r *rig[O]) pass() (ctrl.Result, error) {
	r.writes = 0
	return r.runner.Reconcile(r.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(r.object)})
}

func (r *rig[O]) message(condition string) string {
	if c := meta.FindStatusCondition(*conditionsOf(statusOf(r.object)), condition); c != nil {
		return c.Message
	}
	return ""
}

func reportStarting[O client.Object](ctx context.Context, pass *Pass, object O) error {
	status := statusOf(object.DeepCopyObject().(client.Object))
	pass.conditions(status).NotReady(diagnose.Finding{Reason: rayv1.ReasonStarting, Message: "it is starting"})
	_, err := pass.Report(ctx, status)
	return err
}

// turn is one pass: what the operator may not list, and whether the controller runs into that.
type turn struct {
	lacks     []string
	forbidden bool
}

// orders returns every sequence of n turns. On a real API server, timing picks one of them.
func orders(n int) (all [][]turn) {
	if n == 0 {
		return [][]turn{nil}
	}
	one, two := []string{"pods"}, []string{"pods", "services"}
	for _, start := range orders(n - 1) {
		for _, next := range []turn{{}, {one, false}, {one, true}, {two, false}, {two, true}} {
			all = append(all, append(slices.Clip(start), next))
		}
	}
	return all
}

// play returns how many writes the turn caused.
func (r *rig[O]) play(next turn) int {
	r.Helper()
	r.missing, r.reconcile = nil, reportStarting[O]
	for _, resource := range next.lacks {
		r.missing = append(r.missing, rbac.Need{Feature: rbac.Clusters, Verb: "list", Resource: resource, Reason: "run a cluster"})
	}
	if next.forbidden {
		r.reconcile = func(context.Context, *Pass, O) error { return errForbidden }
	}
	if _, err := r.pass(); err != nil {
		r.Fatal(err)
	}
	return r.writes
}

func TestObjectNamesWhatIsMissingAfterAnyOrderOfPasses(t *testing.T) {
	t.Run("RayCluster", checkEveryOrder[*apiclient.RayCluster])
	t.Run("RayJob", checkEveryOrder[*apiclient.RayJob])
	t.Run("RayService", checkEveryOrder[*apiclient.RayService])
	t.Run("RayCronJob", checkEveryOrder[*apiclient.RayCronJob])
}

func checkEveryOrder[O client.Object](t *testing.T) {
	r := newRig[O](t, false)
	for _, next := range slices.Concat(orders(2)...) {
		if writes := r.play(next); writes > 1 {
			t.Fatalf("%v: one pass wrote the status %d times", next, writes)
		}
		granted, ready := "", "it is starting."
		if finding := permissions.Explain(r.missing); finding != nil {
			granted = finding.String()
		}
		if next.forbidden {
			ready = granted
		}
		if got := r.message(rayv1.ConditionPermissionsGranted); got != granted {
			t.Fatalf("%v: PermissionsGranted says %q, want %q", next, got, granted)
		}
		if got := r.message(rayv1.ConditionReady); got != ready {
			t.Fatalf("%v: Ready says %q, want %q", next, got, ready)
		}
		if r.play(next) > 0 {
			t.Fatalf("%v: the same pass wrote again", next)
		}
	}
}

func TestWritesEndUnderACRDThatPrunesConditions(t *testing.T) {
	job, schedule := newRig[*apiclient.RayJob](t, true), newRig[*apiclient.RayCronJob](t, true)
	for _, next := range slices.Concat(orders(3)...) {
		for _, play := range []func(turn) int{job.play, schedule.play} {
			play(next)
			if play(next) > 0 {
				t.Fatalf("%v: the same pass wrote again", next)
			}
		}
	}
}

func TestWhenTheNextPassIsDue(t *testing.T) {
	type object = *apiclient.RayCluster
	fail := func(err error) func(context.Context, *Pass, object) error {
		return func(context.Context, *Pass, object) error { return err }
	}
	for name, tc := range map[string]struct {
		reconcile        func(context.Context, *Pass, object) error
		lacks, conflicts bool
		want             time.Duration
		wantErr          bool
	}{
		"settled":                {reconcile: reportStarting[object]},
		"a conflict":             {reconcile: reportStarting[object], conflicts: true, want: conflictRetry},
		"a missing permission":   {reconcile: fail(errForbidden), lacks: true, want: permissionRetry},
		"a 403 of another cause": {reconcile: fail(errForbidden), wantErr: true},
		"another error":          {reconcile: fail(errors.ErrUnsupported), lacks: true, wantErr: true},
		"a refused step, before a later time": {want: firstRetry, reconcile: func(ctx context.Context, pass *Pass, _ object) error {
			pass.WakeAt(pass.Now.Add(time.Hour))
			pass.Request(ctx, "cannot", "", func() error { return errForbidden })
			return nil
		}},
	} {
		r := newRig[object](t, false)
		r.reconcile, r.conflicts = tc.reconcile, tc.conflicts
		if tc.lacks {
			r.missing = []rbac.Need{{Feature: rbac.Clusters, Verb: "list", Resource: "pods"}}
		}
		if result, err := r.pass(); result.RequeueAfter != tc.want || (err != nil) != tc.wantErr {
			t.Errorf("%s: due after %v with the error %v, want %v", name, result.RequeueAfter, err, tc.want)
		}
	}
}

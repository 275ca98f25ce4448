package permissions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// turn is one pass of a controller: what the operator may not list, and whether the pass ran into it.
type turn struct {
	lacks   []string
	refused bool
}

func (t turn) needs() (needs []rbac.Need) {
	for _, resource := range t.lacks {
		needs = append(needs, rbac.Need{Feature: rbac.Clusters, Verb: "list", Resource: resource, Reason: "run a cluster"})
	}
	return needs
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

// rig guards one object, whose own controller writes nothing.
type rig struct {
	*testing.T
	guard  *Guard
	object client.Object
	writes int
}

// newRig stores an object that is starting. With prunes, its CRD drops the conditions that are written.
func newRig(t *testing.T, like client.Object, prunes bool) *rig {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := apiclient.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, object: children.Blank(like)}
	r.object.SetName("shop")
	_, conditions := statusOf(r.object)
	diagnose.Conditions{List: conditions}.NotReady(diagnose.Finding{Reason: rayv1.ReasonStarting, Message: "it is starting"})
	server := fake.NewClientBuilder().WithScheme(scheme).WithObjects(r.object).WithInterceptorFuncs(interceptor.Funcs{
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, reply client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) (err error) {
			r.writes++
			if !prunes {
				err = c.Patch(ctx, r.object, patch)
			}
			reply.SetResourceVersion(r.object.GetResourceVersion())
			return err
		},
	}).Build()
	r.guard = &Guard{Like: like, Monitor: &Monitor{checked: true}, Client: apiclient.NewClient(server, server), Events: &events.FakeRecorder{}}
	return r
}

// play returns how many writes the turn caused.
func (r *rig) play(next turn) int {
	r.Helper()
	r.guard.Monitor.missing, r.writes = next.needs(), 0
	r.guard.Reconciler = reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
		if next.refused {
			return reconcile.Result{}, apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "", errors.New("no"))
		}
		return reconcile.Result{}, nil
	})
	if _, err := r.guard.Reconcile(r.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(r.object)}); err != nil {
		r.Fatal(err)
	}
	return r.writes
}

func (r *rig) message(kind string) string {
	r.Helper()
	object := children.Blank(r.object)
	if err := r.guard.Client.Get(r.Context(), client.ObjectKeyFromObject(r.object), object); err != nil {
		r.Fatal(err)
	}
	_, conditions := statusOf(object)
	if c := meta.FindStatusCondition(*conditions, kind); c != nil && c.Status == metav1.ConditionFalse {
		return c.Message
	}
	return ""
}

func TestObjectNamesWhatIsMissingAfterAnyOrderOfPasses(t *testing.T) {
	for _, like := range []client.Object{&apiclient.RayCluster{}, &apiclient.RayJob{}, &apiclient.RayService{}, &apiclient.RayCronJob{}} {
		for _, order := range orders(3) {
			r := newRig(t, like, false)
			for i, next := range order {
				r.play(next)
				history, want := fmt.Sprintf("%T after %v", like, order[:i+1]), ""
				if finding := Explain(next.needs()); finding != nil {
					want = finding.String()
				}
				if got := r.message(rayv1.ConditionPermissionsGranted); got != want {
					t.Fatalf("%s: PermissionsGranted says %q, want %q", history, got, want)
				}
				if got := r.message(rayv1.ConditionReady); next.refused && got != want {
					t.Fatalf("%s: Ready says %q, want %q", history, got, want)
				}
				if r.play(next) > 0 {
					t.Fatalf("%s: the same pass wrote again", history)
				}
			}
		}
	}
}

func TestWritesEndUnderACRDThatPrunesConditions(t *testing.T) {
	for _, order := range orders(3) {
		r := newRig(t, &apiclient.RayCluster{}, true)
		for i, next := range order {
			r.play(next)
			if r.play(next) > 0 {
				t.Fatalf("after %v: the same pass wrote again", order[:i+1])
			}
		}
	}
}

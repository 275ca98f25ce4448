package feature

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Pass is one reconcile of a RayCluster. It adds to the skeleton's pass the ways to keep children.
type Pass struct {
	*reconcile.Pass
	Object *apiclient.RayCluster
	// Deferred lists what the pass leaves undone because KubeRay would have, as steps for takeover.Show.
	Deferred []string
}

// Defer adds to Deferred.
func (p *Pass) Defer(format string, args ...any) {
	p.Deferred = append(p.Deferred, fmt.Sprintf(format, args...))
}

// Keep creates or mends a child. It returns the child as stored, or nil if that was refused.
func (p *Pass) Keep(ctx context.Context, want client.Object) client.Object {
	return p.KeepWith(ctx, want, func() (client.Object, children.Action, error) { return children.Ensure(ctx, p.Client, want) })
}

// KeepWith is Keep with the caller's own function in place of children.Ensure.
func (p *Pass) KeepWith(ctx context.Context, want client.Object, ensure func() (client.Object, children.Action, error)) client.Object {
	var kept client.Object
	p.Request(ctx, CannotKeep(want), "", func() error {
		have, action, err := ensure()
		if err == nil {
			kept = have
			p.Announce(ctx, action, have)
		}
		return err
	})
	return kept
}

// KeepPartial is Keep for a child whose spec others complete. It reports whether the child is in order.
func (p *Pass) KeepPartial(ctx context.Context, want desired.Partial) bool {
	failure := fmt.Sprintf("%s (%s)", CannotKeep(want.Object), want.Object.GetAPIVersion())
	refusal := p.Request(ctx, failure, "", func() error {
		action, err := children.EnsurePartial(ctx, p.Client, want)
		if err == nil {
			p.Announce(ctx, action, want.Object)
		}
		return err
	})
	return refusal == nil
}

// CannotKeep begins the finding for a child that is refused.
func CannotKeep(child client.Object) string {
	return fmt.Sprintf("cannot keep %s %q", children.Kind(child), child.GetName())
}

// Prune deletes the children of the list's kind that are not wanted. A nil wanted deletes them all.
func (p *Pass) Prune(ctx context.Context, list client.ObjectList, wanted func(client.Object) bool) {
	p.EachChild(ctx, list, "cannot delete an object that the spec no longer asks for", func(child client.Object) error {
		if wanted != nil && wanted(child) {
			return nil
		}
		err := p.Client.Remove(ctx, child)
		if err == nil {
			p.AnnounceDeleted(ctx, child)
		}
		return err
	})
}

// EachChild visits the cache's own copies of the children of the list's kind that are not being deleted.
// It waits for no watch, so a kind that is not installed or not permitted costs a cluster that does not use it nothing.
func (p *Pass) EachChild(ctx context.Context, list client.ObjectList, failure string, visit func(client.Object) error) {
	step := fmt.Sprintf("%T/%s", list, list.GetObjectKind().GroupVersionKind().Kind)
	p.Try(ctx, step, "", func() *diagnose.Finding {
		if err := p.ListChildren(ctx, list, client.UnsafeDisableDeepCopy, cache.NoWait); err != nil {
			return diagnose.Refused(failure, err)
		}
		return diagnose.Refused(failure, meta.EachListItem(list, func(item runtime.Object) error {
			if child := item.(client.Object); child.GetDeletionTimestamp() == nil {
				return visit(child)
			}
			return nil
		}))
	})
}

// ListChildren lists from the cache the objects that the cluster controls.
func (p *Pass) ListChildren(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return p.Client.List(ctx, list, append(options, cache.ChildrenOf(p.Object))...)
}

// Announce writes an event for a repair or a later addition. The children of a new cluster get none.
func (p *Pass) Announce(ctx context.Context, action children.Action, child client.Object) {
	if action == children.None || p.Object.Status.ObservedGeneration <= 0 {
		return
	}
	done, kind := string(action)+"d", children.Kind(child)
	p.Note(ctx, done+kind, "%s %s %s to match the spec", strings.ToLower(done), kind, child.GetName())
}

// AnnounceDeleted writes an event for a child that was pruned.
func (p *Pass) AnnounceDeleted(ctx context.Context, child client.Object) {
	kind := children.Kind(child)
	p.Note(ctx, "Deleted"+kind, "deleted %s %s: the spec no longer asks for it", kind, child.GetName())
}

// ListOf returns an empty list of a kind that has no Go type here.
func ListOf(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

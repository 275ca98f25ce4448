// Package revision remembers the specs that a cluster's Pods were made from, and tells which Pods are outdated.
//
// Each Pod carries the hash of its spec, and a ControllerRevision holds the spec of each hash that is in use.
package revision

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "k8s.io/api/apps/v1"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Revision is a spec that the cluster has had.
type Revision struct {
	Hash string
	Spec *rayv1.RayClusterSpec
	// Generation is the cluster's when the revision was stored.
	Generation int64
}

// History holds the stored revisions by name. It may lack that of the present spec.
type History map[string]*Revision

// Store keeps one cluster's ControllerRevisions. What it remembers only spares work.
type Store struct {
	// Off is set if the install does without the permission.
	Off bool

	// present is the revision of the spec as of the last pass, once it has been stored.
	present *appsv1.ControllerRevision
	// history holds those that the last pass needed, which the cache may not show yet.
	history History
}

// Read returns the cluster's history from the cache. If that may not be read, Keep gives the cause.
func (s *Store) Read(ctx context.Context, pass *feature.Pass, presentHash string) (History, error) {
	if s.Off {
		return nil, nil
	}
	var list appsv1.ControllerRevisionList
	if err := pass.ListChildren(ctx, &list, client.UnsafeDisableDeepCopy); err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the cluster's revisions: %w", err)
	}
	if s.present != nil {
		list.Items = append(list.Items, *s.present)
	}
	if s.history == nil {
		s.history = History{}
	}
	present := desired.RevisionName(&pass.Object.RayCluster, presentHash)
	for i := range list.Items {
		if name := list.Items[i].Name; name != present && s.history[name] == nil {
			s.history.add(&list.Items[i])
		}
	}
	return s.history, nil
}

// HistoryOf returns the history that a cluster has once the operator has seen its present spec.
func HistoryOf(c *rayv1.RayCluster, stored []appsv1.ControllerRevision) History {
	present := &Revision{Hash: desired.SpecHash(&c.Spec), Spec: desired.Recorded(c), Generation: c.Generation}
	history := History{desired.BaselineName(c): present, desired.RevisionName(c, present.Hash): present}
	for i := range stored {
		if metav1.IsControlledBy(&stored[i], c) {
			history.add(&stored[i])
		}
	}
	return history
}

// add passes over a ControllerRevision that holds no spec.
func (h History) add(stored *appsv1.ControllerRevision) {
	revision := &Revision{Hash: stored.Annotations[rayv1.AnnotationSpecHash], Generation: stored.Revision}
	if json.Unmarshal(stored.Data.Raw, &revision.Spec) == nil && revision.Spec != nil {
		h[stored.Name] = revision
	}
}

// Keep stores the present spec before any Pod is made from it, and deletes the revisions that nothing needs. A cluster
// runs without them, so a refusal blocks nothing, and is returned only if it leaves Pods that cannot be judged. A passing
// failure does hold new Pods back: if the spec were edited before the next try, they would count as made from the edit.
func (s *Store) Keep(
	ctx context.Context, pass *feature.Pass, c feature.Cluster, compared Comparison,
) (unjudged *diagnose.Finding, holdsPods bool) {
	refusal := &diagnose.Finding{
		Reason:  rayv1.ReasonPermissionDenied,
		Message: "this install keeps no record of earlier specs",
		Fix:     "Take Revisions out of rbac.unusedFeatures.",
	}
	if !s.Off {
		refusal = pass.TryQuietly("revisions", func() *diagnose.Finding {
			return diagnose.Refused("cannot keep a record of the spec", s.keep(ctx, pass, c, compared))
		})
	}
	stored := s.present != nil && s.present.Name == desired.RevisionName(c.RayCluster, c.Options.SpecHash)
	holdsPods = refusal != nil && refusal.Reason == rayv1.ReasonAPIError && !stored && !c.Suspends()
	if holdsPods {
		pass.Block(refusal)
	}
	if !compared.unrecorded {
		return nil, holdsPods
	}
	return refusal, holdsPods
}

func (s *Store) keep(ctx context.Context, pass *feature.Pass, c feature.Cluster, compared Comparison) error {
	name := desired.RevisionName(c.RayCluster, c.Options.SpecHash)
	if !c.Suspends() {
		want := s.present
		if want == nil || want.Name != name {
			want = desired.Revision(c.RayCluster, name, c.Options)
		}
		if _, _, err := children.Ensure(ctx, pass.Client, want); err != nil {
			return err
		}
		s.present = want
	}
	switch {
	case compared.unrecorded:
		_, _, err := children.Ensure(ctx, pass.Client, desired.Revision(c.RayCluster, desired.BaselineName(c.RayCluster), c.Options))
		return err
	case c.Pods.Find(raypod.Reserved) != nil:
		// That Pod may turn out to exist, and to be the only one of its spec.
		return nil
	default:
		return s.prune(ctx, pass, compared.used.Clone().Insert(name))
	}
}

func (s *Store) prune(ctx context.Context, pass *feature.Pass, used sets.Set[string]) error {
	maps.DeleteFunc(s.history, func(name string, _ *Revision) bool { return !used.Has(name) })
	var list appsv1.ControllerRevisionList
	err := pass.ListChildren(ctx, &list, client.UnsafeDisableDeepCopy)
	for i := 0; err == nil && i < len(list.Items); i++ {
		if !used.Has(list.Items[i].Name) {
			_, err = pass.Delete(ctx, &list.Items[i])
		}
	}
	return err
}

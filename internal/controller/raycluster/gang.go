package raycluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// gangNote spares a pass from building a Pod of every group, which is how a gang is sized.
type gangNote struct {
	version string
	outside map[string]int
	objects []desired.Partial
}

type gangKey struct{}

// keepGang keeps the batch scheduler's objects. Pods wait for them, since they could not be scheduled.
func (p *pass) keepGang(ctx context.Context, seen observed) (podsMayStart bool) {
	kinds := gang.Kinds(p.options)
	// The gang of a cluster that is being suspended gives up its place once the Pods have gone.
	leaving := ptr.Deref(p.cluster.Spec.Suspend, false) || meta.IsStatusConditionTrue(p.cluster.Status.Conditions, rayv1.ConditionSuspending)
	if len(kinds) == 0 || (leaving && len(seen.groups) > 0) {
		return true
	}
	wanted := p.gangObjects(seen)
	podsMayStart = true
	for _, object := range wanted {
		podsMayStart = podsMayStart && p.keepPartial(ctx, object)
	}
	for _, kind := range kinds {
		p.prune(ctx, emptyListOf(kind), func(child client.Object) bool {
			return slices.ContainsFunc(wanted, func(w desired.Partial) bool {
				return w.Object.GetKind() == kind.Kind && w.Object.GetName() == child.GetName()
			})
		})
	}
	return podsMayStart
}

func (p *pass) gangObjects(seen observed) []desired.Partial {
	outside := map[string]int{}
	for group, pods := range seen.groups {
		for _, pod := range pods {
			if !owed(pod) && pod.DeletionTimestamp == nil && gang.Outside(pod, p.options) {
				outside[group]++
			}
		}
	}
	note, _ := p.memory.notes[gangKey{}].(gangNote)
	if version := p.cluster.ResourceVersion + rayspec.AutoscalerMode(p.cluster); note.version != version || !maps.Equal(note.outside, outside) {
		note = gangNote{version, outside, gang.ClusterObjects(p.cluster, outside, p.options)}
		p.memory.notes[gangKey{}] = note
	}
	return note.objects
}

// joinGang marks the model of a group's new Pods for the batch scheduler.
func (p *pass) joinGang(model *corev1.Pod) { gang.MarkPod(model, p.cluster, p.options) }

// keepPartial is keep for an object whose spec others complete.
func (p *pass) keepPartial(ctx context.Context, want desired.Partial) (kept bool) {
	kind, name := want.Object.GetKind(), want.Object.GetName()
	return !p.try(ctx, kind+"/"+name, "", func() *diagnose.Finding {
		action, err := children.EnsurePartial(ctx, p.client, want)
		if err == nil {
			p.announceChild(ctx, action, want.Object)
		}
		return diagnose.Refused(fmt.Sprintf("cannot keep %s %q (%s)", kind, name, want.Object.GetAPIVersion()), err)
	})
}

func emptyListOf(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

package raycluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// keepChildren keeps everything but the Pods. It returns false while Pods must not start: without
// their own head Service, workers would join whatever holds its name.
func (p *pass) keepChildren(ctx context.Context, seen observed) (podsMayStart bool) {
	services := desired.Services(seen.asStarted(p.cluster), p.options)
	if head := seen.head(); head != nil {
		services[0].Spec.Selector = desired.HeadSelector(head.Labels)
	}
	p.headService, _ = p.keep(ctx, services[0]).(*corev1.Service)
	podsMayStart = p.headService != nil
	for _, service := range services[1:] {
		p.keep(ctx, service)
	}
	p.prune(ctx, &corev1.ServiceList{}, func(child client.Object) bool {
		return p.stillDialled(child, seen) || slices.ContainsFunc(services, func(s *corev1.Service) bool { return s.Name == child.GetName() })
	})
	for _, keep := range []func(context.Context, observed) bool{
		p.keepExposure, p.keepRBAC, p.keepStorage, p.keepToken, p.keepTLS, p.keepNetworkPolicies, p.keepGang,
	} {
		podsMayStart = keep(ctx, seen) && podsMayStart
	}
	return podsMayStart
}

// keep returns the child as stored, or nil if the cluster does not have it as wanted.
func (p *pass) keep(ctx context.Context, want client.Object) (child client.Object) {
	kind := children.Kind(want)
	p.try(ctx, kind+"/"+want.GetName(), "", func() *diagnose.Finding {
		have, action, err := p.ensureChild(ctx, want)
		if err != nil {
			return diagnose.Refused(fmt.Sprintf("cannot keep %s %q", kind, want.GetName()), err)
		}
		child = have
		p.announceChild(ctx, action, have)
		return nil
	})
	return child
}

// keepOnly keeps the wanted children of one kind, and deletes the others. It reports whether all
// the wanted ones are in order.
func (p *pass) keepOnly(ctx context.Context, kind client.ObjectList, wanted ...client.Object) (kept bool) {
	kept = true
	for _, child := range wanted {
		kept = p.keep(ctx, child) != nil && kept
	}
	p.prune(ctx, kind, func(child client.Object) bool {
		return slices.ContainsFunc(wanted, func(w client.Object) bool { return w.GetName() == child.GetName() })
	})
	return kept
}

// prune deletes the children of one kind that are not wanted. It waits for no watch,
// so a kind that is not installed, or not permitted, costs a cluster that does not use it nothing.
func (p *pass) prune(ctx context.Context, list client.ObjectList, wanted func(client.Object) bool) {
	p.try(ctx, fmt.Sprintf("remove/%T/%s", list, list.GetObjectKind().GroupVersionKind().Kind), "", func() *diagnose.Finding {
		err := p.client.List(ctx, list, client.InNamespace(p.cluster.Namespace),
			client.MatchingFields{children.ControllerIndex: string(p.cluster.UID)}, client.UnsafeDisableDeepCopy, cache.NoWait)
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if child := item.(client.Object); child.GetDeletionTimestamp() == nil && !wanted(child) && !p.spares(child) {
					return p.removeChild(ctx, child)
				}
				return nil
			})
		}
		return diagnose.Refused("cannot delete an object that the spec no longer asks for", err)
	})
}

func (p *pass) removeChild(ctx context.Context, child client.Object) error {
	err := p.client.Remove(ctx, child)
	if err == nil {
		p.announceDeleted(ctx, child)
	}
	return err
}

func (p *pass) announceDeleted(ctx context.Context, child client.Object) {
	p.event(ctx, corev1.EventTypeNormal, "Deleted"+children.Kind(child), "deleted %s %s: the spec no longer asks for it", children.Kind(child), child.GetName())
}

// stillDialled reports whether child is a head Service from before a rename, whose name older Pods
// have on their command line.
func (p *pass) stillDialled(child client.Object, seen observed) bool {
	if service, ok := child.(*corev1.Service); !ok || service.Spec.Selector[rayv1.LabelNodeType] != rayv1.NodeTypeHead {
		return false
	}
	for _, pods := range seen.groups {
		if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			return p.headService == nil || !pod.CreationTimestamp.After(p.headService.CreationTimestamp.Time)
		}) {
			return true
		}
	}
	return false
}

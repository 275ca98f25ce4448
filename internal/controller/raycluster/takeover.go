package raycluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// takeOver records that KubeRay ran the cluster, and drops the record after an edit. If it writes,
// the next pass goes on.
func (r *reconciler) takeOver(ctx context.Context, c *apiclient.RayCluster) (wrote bool, err error) {
	switch record := takeover.Of(c, kindRayCluster); {
	case record == nil && r.leftByKubeRay(c):
		return true, takeover.Store(ctx, r.client, c, &takeover.Record{Kind: kindRayCluster, Spec: edition(&c.Spec)})
	case record != nil && record.Spec != edition(&c.Spec):
		return true, takeover.Store(ctx, r.client, c, nil)
	}
	return false, nil
}

// leftByKubeRay goes by Ready, which is in every status of ours and in none of KubeRay's. One that is
// False without status.reason was written for a missing permission, before any pass of ours.
func (r *reconciler) leftByKubeRay(c *apiclient.RayCluster) bool {
	if ready := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionReady); ready != nil && (ready.Status == metav1.ConditionTrue || c.Status.Reason != "") {
		return false
	}
	head := r.census.head(client.ObjectKeyFromObject(c), c.UID)
	return c.Status.ObservedGeneration > 0 || meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionProvisioned) != nil ||
		(head != nil && head.Annotations[rayv1.AnnotationSpecHash] == "")
}

// edition leaves out the sizes of groups: a change to those may be an autoscaler's.
func edition(spec *rayv1.RayClusterSpec) string {
	if spec.Suspend == nil {
		return desired.SpecHash(spec)
	}
	return fmt.Sprintf("%s,suspend=%t", desired.SpecHash(spec), *spec.Suspend)
}

// inherit starts the pass's list of deferred steps. KubeRay resumes a cluster only on an explicit
// false, so without one this pass's copy of the cluster stays suspended.
func (p *pass) inherit() {
	p.memory.inherited, p.memory.deferred = takeover.Of(p.cluster, kindRayCluster) != nil, slices.Clone(p.memory.verdict.deferred)
	if p.memory.inherited && p.cluster.Spec.Suspend == nil && (meta.IsStatusConditionTrue(p.cluster.Status.Conditions, rayv1.ConditionSuspended) ||
		meta.IsStatusConditionTrue(p.cluster.Status.Conditions, rayv1.ConditionSuspending)) {
		p.cluster.Spec.Suspend = new(true)
		p.postpone("resuming it")
	}
}

func (p *pass) postpone(step string) { p.memory.deferred = append(p.memory.deferred, step) }

// strayGroups returns the groups whose Pods KubeRay left running when the spec dropped them.
func strayGroups(c *rayv1.RayCluster, seen observed) []string {
	if !seen.inherited {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(seen.groups)), func(name string) bool {
		return name == rayv1.HeadGroupName || slices.ContainsFunc(c.Spec.WorkerGroupSpecs, func(g rayv1.WorkerGroupSpec) bool { return g.GroupName == name })
	})
}

func (p *pass) showDeferred(conditions diagnose.Conditions, seen observed) {
	steps := slices.Clone(p.memory.deferred)
	for _, group := range strayGroups(p.cluster, seen) {
		steps = append(steps, fmt.Sprintf("deleting the Pods of group %q, which is not in the spec", group))
	}
	takeover.Show(conditions, slices.Compact(slices.Sorted(slices.Values(steps))))
}

// ensureChild is children.Ensure, but for what KubeRay leaves alone: a Service once it exists, and an
// Ingress under the name that it cut short.
func (p *pass) ensureChild(ctx context.Context, want client.Object) (client.Object, children.Action, error) {
	if !p.memory.inherited {
		return children.Ensure(ctx, p.client, want)
	}
	switch child := want.(type) {
	case *corev1.Service:
		found, differs, err := children.AsFound(ctx, p.client, child)
		if err != nil {
			return nil, children.Update, err
		}
		want = found
		if differs {
			p.postpone("changing Service " + child.Name + " to what the spec says")
		}
	case *networkingv1.Ingress:
		var all networkingv1.IngressList
		if err := p.client.List(ctx, &all, client.InNamespace(child.Namespace), client.MatchingFields{children.ControllerIndex: string(p.cluster.UID)}); err != nil {
			return nil, children.Update, err
		}
		if len(all.Items) == 1 && all.Items[0].Name != child.Name {
			return &all.Items[0], children.None, nil
		}
	}
	return children.Ensure(ctx, p.client, want)
}

// spares reports whether a child that the spec does not ask for stays, as it would under KubeRay.
func (p *pass) spares(child client.Object) bool {
	kind := children.Kind(child)
	if !p.memory.inherited || !slices.Contains([]string{"Service", "Ingress", "Route"}, kind) {
		return false
	}
	p.postpone(fmt.Sprintf("deleting or renaming %s %s", kind, child.GetName()))
	return true
}

// usersGrant is the key, in memory.notes, of the user's own Role or RoleBinding. The cache does not hold those.
type usersGrant struct{}

// leavesGrant reports whether the sidecar's Role or RoleBinding is the user's own, which KubeRay
// uses as it is. Neither is touched then, so nobody is newly bound to a stranger's Role.
func (r *rbacPass) leavesGrant() bool {
	name, found := r.memory.notes[usersGrant{}].(string)
	if !found || !r.memory.inherited {
		return false
	}
	r.postpone("refusing " + name + ", which is not the cluster's own")
	return true
}

// foundUsersGrant notes a clash that leavesGrant is to overlook.
func (r *rbacPass) foundUsersGrant(err error) bool {
	var clash *diagnose.Clash
	if !r.memory.inherited || !errors.As(err, &clash) || clash.Controller != nil {
		return false
	}
	r.memory.notes[usersGrant{}] = clash.Kind + " " + clash.Name
	return true
}

// inheritSubjects keeps those that somebody added to KubeRay's binding.
func (r *rbacPass) inheritSubjects(ctx context.Context, want *rbacv1.RoleBinding) error {
	if !r.memory.inherited {
		return nil
	}
	var have rbacv1.RoleBinding
	if err := r.client.Fresh(ctx, client.ObjectKeyFromObject(want), &have); err != nil || have.RoleRef != want.RoleRef {
		return client.IgnoreNotFound(err)
	}
	for _, subject := range have.Subjects {
		if !slices.Contains(want.Subjects, subject) {
			want.Subjects = append(want.Subjects, subject)
			r.postpone(fmt.Sprintf("removing %s %s from RoleBinding %s", subject.Kind, subject.Name, want.Name))
		}
	}
	return nil
}

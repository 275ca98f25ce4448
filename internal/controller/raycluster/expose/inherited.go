package expose

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

// KubeRay never changes or deletes a Service, an Ingress or a Route once it exists. The functions here
// do neither while the spec is the one that KubeRay ran, since clients may depend on them as they are.

func keepService(ctx context.Context, pass *feature.Pass, c feature.Cluster, want *corev1.Service) *corev1.Service {
	kept, _ := pass.KeepWith(ctx, want, func() (client.Object, children.Action, error) {
		if !c.Inherited {
			return children.Ensure(ctx, pass.Client, want)
		}
		found, differs, err := children.AsFound(ctx, pass.Client, want)
		if err != nil {
			return nil, children.Update, err
		}
		if differs {
			pass.Defer("changing Service %s to what the spec says", want.Name)
		}
		return children.Ensure(ctx, pass.Client, found)
	}).(*corev1.Service)
	return kept
}

// keepIngress accepts an Ingress under the name that KubeRay cut short.
func keepIngress(ctx context.Context, pass *feature.Pass, c feature.Cluster, want *networkingv1.Ingress) (kept bool) {
	stored := pass.KeepWith(ctx, want, func() (client.Object, children.Action, error) {
		var all networkingv1.IngressList
		if c.Inherited {
			if err := pass.ListChildren(ctx, &all); err != nil {
				return nil, children.Update, err
			}
		}
		if len(all.Items) == 1 && all.Items[0].Name != want.Name {
			return &all.Items[0], children.None, nil
		}
		return children.Ensure(ctx, pass.Client, want)
	})
	return stored != nil
}

func prune(ctx context.Context, pass *feature.Pass, c feature.Cluster, list client.ObjectList, wanted func(client.Object) bool) {
	pass.Prune(ctx, list, func(child client.Object) bool {
		if wanted(child) {
			return true
		}
		if c.Inherited {
			pass.Defer("deleting or renaming %s %s", children.Kind(child), child.GetName())
		}
		return c.Inherited
	})
}

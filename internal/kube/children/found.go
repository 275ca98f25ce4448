package children

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// AsFound returns want with the spec and annotations of the stored Service, so that Ensure mends
// only its labels and selector. differs reports whether that spares it a change. A Service that is
// to select another cluster is not spared.
func AsFound(ctx context.Context, c *apiclient.Client, want *corev1.Service) (found *corev1.Service, differs bool, err error) {
	have, err := findService(ctx, c, client.ObjectKeyFromObject(want))
	if err != nil || have == nil || !belongs(have, want) {
		return want, false, err
	}
	if have.Spec.Selector[rayv1.LabelCluster] != want.Spec.Selector[rayv1.LabelCluster] {
		return want, false, nil
	}
	// Without our label the cache lacks it. Ensure would then create it again, and be told that its address is taken.
	if err := claim(ctx, c, have); err != nil {
		return want, false, err
	}
	found = want.DeepCopy()
	found.Annotations, found.Spec = nil, *have.Spec.DeepCopy()
	found.Spec.Selector = want.Spec.Selector

	kept, mended := found.Spec.DeepCopy(), found.Spec.DeepCopy()
	differs = !mendService(mended, want.Spec.DeepCopy())
	for _, spec := range []*corev1.ServiceSpec{kept, mended} {
		for i := range spec.Ports {
			spec.Ports[i].AppProtocol = nil // No client would notice.
		}
	}
	for key, value := range want.Annotations {
		differs = differs || have.Annotations[key] != value
	}
	return found, differs || !equality.Semantic.DeepEqual(kept, mended), nil
}

// ClaimService gives an owner's Service the label that the cache selects by. KubeRay leaves it off some.
func ClaimService(ctx context.Context, c *apiclient.Client, owner client.Object, name string) error {
	have, err := findService(ctx, c, Key(owner, name))
	if err != nil || have == nil || !metav1.IsControlledBy(have, owner) {
		return err
	}
	return claim(ctx, c, have)
}

func claim(ctx context.Context, c *apiclient.Client, have *corev1.Service) error {
	if have.Labels[rayv1.LabelCreatedBy] == rayv1.CreatedBy {
		return nil
	}
	metav1.SetMetaDataLabel(&have.ObjectMeta, rayv1.LabelCreatedBy, rayv1.CreatedBy)
	return c.Save(ctx, have)
}

// findService returns nil if even the API server has none.
func findService(ctx context.Context, c *apiclient.Client, key client.ObjectKey) (*corev1.Service, error) {
	have := &corev1.Service{}
	if err := c.Find(ctx, key, have); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return have, nil
}

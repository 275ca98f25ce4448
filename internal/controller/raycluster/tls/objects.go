package tls

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// annotationCertificate is where cert-manager records the Certificate that a Secret is for.
const annotationCertificate = "cert-manager.io/certificate-name"

// keep is Pass.Keep for an Issuer or a Certificate.
func keep(ctx context.Context, pass *feature.Pass, want *unstructured.Unstructured) (kept *unstructured.Unstructured) {
	pass.Try(ctx, want.GetKind()+"/"+want.GetName(), "", func() *diagnose.Finding {
		var err error
		kept, err = ensure(ctx, pass, want)
		f := diagnose.Refused("spec.tlsOptions: "+feature.CannotKeep(want), err)
		if f != nil && f.Reason == rayv1.ReasonAPIMissing {
			f.Fix = "Install cert-manager, or turn tlsOptions off. The operator needs no restart."
		}
		return f
	})
	return kept
}

func ensure(ctx context.Context, pass *feature.Pass, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	key, have := client.ObjectKeyFromObject(want), children.Blank(want).(*unstructured.Unstructured)
	err := pass.Client.Find(ctx, key, have)
	isNew := apierrors.IsNotFound(err)
	switch {
	case err == nil:
		// A change makes cert-manager start again, so Pods that keep coming would starve the first.
		want = desired.Amended(want, have, diagnose.IssuanceOf(have).UnderWay())
	case isNew && want.GetKind() == desired.CertificateKind.Kind:
		err = claimSecret(ctx, pass, want)
	case isNew:
		err = nil
	}
	if err != nil {
		return nil, err
	}
	kept, action, err := children.Ensure(ctx, pass.Client, want)
	switch {
	case apierrors.IsConflict(err) && !isNew:
		return have, nil // cert-manager wrote the status, and that event is on its way.
	case err != nil:
		return nil, err
	case action == children.Create: // An update gets no event, since the addresses change with every Pod.
		pass.Announce(ctx, action, kept)
	}
	return kept.(*unstructured.Unstructured), nil
}

// claimSecret makes the Secret of a new Certificate. cert-manager would overwrite anybody's.
func claimSecret(ctx context.Context, pass *feature.Pass, certificate *unstructured.Unstructured) error {
	want, have := desired.CertificateSecret(&pass.Object.RayCluster, certificate), &corev1.Secret{}
	err := pass.Client.Live.Get(ctx, client.ObjectKeyFromObject(want), have)
	if apierrors.IsNotFound(err) {
		return pass.Client.Create(ctx, want)
	}
	if err != nil {
		return err
	}
	ours := slices.ContainsFunc(have.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == pass.Object.UID })
	leftOver := len(have.OwnerReferences) == 0 && have.Annotations[annotationCertificate] == certificate.GetName()
	if ours || leftOver || children.Orphan(have, want) {
		return nil
	}
	clash := &diagnose.Clash{Kind: "Secret", Name: have.Name}
	if len(have.OwnerReferences) > 0 {
		clash.Controller = &have.OwnerReferences[0]
	}
	return clash
}

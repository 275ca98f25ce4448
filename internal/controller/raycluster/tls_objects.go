package raycluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// annotationCertificate is where cert-manager records the Certificate that a Secret is for.
const annotationCertificate = "cert-manager.io/certificate-name"

// keepIssued is keep for an Issuer or a Certificate.
func (p *pass) keepIssued(ctx context.Context, want *unstructured.Unstructured) (kept *unstructured.Unstructured) {
	p.try(ctx, want.GetKind()+"/"+want.GetName(), "", func() *diagnose.Finding {
		var err error
		kept, err = p.ensureIssued(ctx, want)
		f := diagnose.Refused(fmt.Sprintf("spec.tlsOptions: cannot keep %s %q", want.GetKind(), want.GetName()), err)
		if f != nil && f.Reason == rayv1.ReasonAPIMissing {
			f.Fix = "Install cert-manager, or turn tlsOptions off. The operator needs no restart."
		}
		return f
	})
	return kept
}

func (p *pass) ensureIssued(ctx context.Context, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	key, have := client.ObjectKeyFromObject(want), children.Blank(want).(*unstructured.Unstructured)
	err := p.client.Fresh(ctx, key, have)
	if apierrors.IsNotFound(err) {
		// One that lacks our label is in no cache, and must keep its spec all the same.
		err = p.client.Live.Get(ctx, key, have)
	}
	isNew := apierrors.IsNotFound(err)
	switch {
	case err == nil:
		// A change makes cert-manager start again, so Pods that keep coming would starve the first.
		want = desired.Amended(want, have, diagnose.IssuanceOf(have).UnderWay())
	case isNew && want.GetKind() == desired.CertificateKind.Kind:
		err = p.claimSecret(ctx, want)
	case isNew:
		err = nil
	}
	if err != nil {
		return nil, err
	}
	kept, action, err := children.Ensure(ctx, p.client, want)
	switch {
	case apierrors.IsConflict(err) && !isNew:
		return have, nil // cert-manager wrote the status, and that event is on its way.
	case err != nil:
		return nil, err
	case action == children.Create: // Addresses change with every Pod, which is no news.
		p.announceChild(ctx, action, kept)
	}
	return kept.(*unstructured.Unstructured), nil
}

// claimSecret makes the Secret of a new Certificate. cert-manager would overwrite anybody's.
func (p *pass) claimSecret(ctx context.Context, certificate *unstructured.Unstructured) error {
	want, have := desired.CertificateSecret(p.cluster, certificate), &corev1.Secret{}
	err := p.client.Live.Get(ctx, client.ObjectKeyFromObject(want), have)
	if apierrors.IsNotFound(err) {
		return p.client.Create(ctx, want)
	} else if err != nil {
		return err
	}
	ours := slices.ContainsFunc(have.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.cluster.UID })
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

// Package tls keeps the CA and the certificates of a cluster with mutual TLS. cert-manager issues them.
package tls

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Feature holds Pods back until there is a certificate to mount. Its fields are what the last pass
// found, so that each change gets one event.
type Feature struct {
	failed, unusable bool
}

// Reconcile implements feature.Feature.
func (f *Feature) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) feature.Result {
	plan := makePlan(c)
	pass.Block(plan.mismatch)
	if plan.remove {
		pass.Prune(ctx, feature.ListOf(desired.CertificateKind), nil)
		pass.Prune(ctx, feature.ListOf(desired.IssuerKind), nil)
	}
	if len(plan.nodes) == 0 {
		return feature.Result{}
	}
	var authority []diagnose.Issuance
	for _, want := range plan.authority {
		stored := keep(ctx, pass, want)
		if stored == nil {
			return feature.Result{HoldsPods: true}
		}
		authority = append(authority, diagnose.IssuanceOf(stored))
	}
	var causes []diagnose.Finding
	unusable := false
	for _, node := range plan.nodes {
		stored := keep(ctx, pass, node.want)
		if stored == nil {
			return feature.Result{HoldsPods: true}
		}
		issuance := diagnose.IssuanceOf(stored)
		if issuance.Current() {
			tellPods(ctx, pass, stored.GetName(), node.newlyCertified(stored))
		}
		usable, why := node.judge(authority, issuance, c.Now)
		unusable = unusable || !usable
		causes = append(causes, why...)
	}
	f.report(ctx, pass, diagnose.First(causes), unusable)
	return feature.Result{HoldsPods: unusable}
}

// tellPods changes an annotation, which makes the kubelet refresh a Pod's volumes before its next round.
func tellPods(ctx context.Context, pass *feature.Pass, certificate string, pods []*corev1.Pod) {
	pass.Try(ctx, "certified/"+certificate, "", func() *diagnose.Finding {
		for _, pod := range pods {
			if err := pass.Client.AnnotatePod(ctx, pod, rayv1.AnnotationCertified, pod.Status.PodIP); err != nil {
				return diagnose.Refused("cannot tell Pod "+pod.Name+" of its certificate", err)
			}
		}
		return nil
	})
}

// report asks for no retry: cert-manager's progress comes as a watch event.
func (f *Feature) report(ctx context.Context, pass *feature.Pass, cause *diagnose.Finding, unusable bool) {
	pass.Block(cause)
	failed := cause != nil && cause.Fault()
	if failed && !f.failed {
		pass.Warn(ctx, cause.Reason, "%s", cause)
	}
	if f.unusable && !unusable {
		pass.Note(ctx, "MTLSPKIReady", "cert-manager has issued the certificates of the head and the workers")
	}
	f.failed, f.unusable = failed, unusable
}

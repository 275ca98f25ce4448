package raycluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// tlsNote is the key under which memory holds what events have said of the certificates.
type tlsNote struct{}

// keepTLS keeps the cluster's CA and certificates. Pods may start once there is a certificate to
// mount; each then waits in an init container for one that names its address.
func (p *pass) keepTLS(ctx context.Context, seen observed) (podsMayStart bool) {
	wanted, stale := rayspec.WantsTLS(&p.cluster.Spec), staleTLSPod(p.cluster, seen)
	if strategy := p.cluster.Spec.UpgradeStrategy; stale != nil && (strategy == nil || strategy.Type != rayv1.UpgradeRecreate) {
		p.blocked = append(p.blocked, explainStaleTLS(p.cluster, stale))
	}
	if !wanted {
		if stale == nil {
			p.removeCertificates(ctx)
		}
		return true
	}
	var authority []diagnose.Issuance
	for _, want := range desired.Authority(p.cluster) {
		have := p.keepIssued(ctx, want)
		if have == nil {
			return false
		}
		authority = append(authority, diagnose.IssuanceOf(have))
	}
	var causes []diagnose.Finding
	podsMayStart = true
	for _, nodeType := range []string{rayv1.NodeTypeHead, rayv1.NodeTypeWorker} {
		pods := tlsPods(seen, nodeType)
		certificate := p.keepIssued(ctx, desired.NodeCertificate(p.cluster, nodeType, podAddresses(pods), p.options))
		if certificate == nil {
			return false
		}
		issuance := diagnose.IssuanceOf(certificate)
		waiting := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !awaitsCertificate(pod) })
		if issuance.Current() {
			p.handOver(ctx, certificate, waiting)
			continue
		}
		usable := issuance.Usable(p.now)
		podsMayStart = podsMayStart && usable
		if !usable || len(waiting) > 0 {
			causes = append(causes, p.issuanceCauses(append(slices.Clip(authority), issuance))...)
		}
	}
	p.reportIssuance(ctx, diagnose.First(causes), podsMayStart)
	return podsMayStart
}

func (p *pass) issuanceCauses(chain []diagnose.Issuance) (causes []diagnose.Finding) {
	for _, link := range chain {
		if !link.Current() {
			causes = append(causes, link.Cause(p.now))
		}
	}
	return causes
}

// reportIssuance needs no retry: cert-manager's progress comes as a watch event.
func (p *pass) reportIssuance(ctx context.Context, cause *diagnose.Finding, usable bool) {
	type state struct{ failed, unusable bool }
	before, _ := p.memory.notes[tlsNote{}].(state)
	now := state{failed: cause != nil && cause.Fault(), unusable: !usable}
	p.memory.notes[tlsNote{}] = now
	if cause != nil {
		p.blocked = append(p.blocked, *cause)
	}
	if now.failed && !before.failed {
		p.warn(ctx, cause.Reason, *cause)
	}
	if before.unusable && usable {
		p.event(ctx, corev1.EventTypeNormal, "MTLSPKIReady", "cert-manager has issued the certificates of the head and the workers")
	}
}

// handOver spares the Pods that a certificate now names the wait for the kubelet's next round.
func (p *pass) handOver(ctx context.Context, certificate *unstructured.Unstructured, waiting []*corev1.Pod) {
	if len(waiting) == 0 {
		return
	}
	certified := desired.CertifiedAddresses(certificate)
	p.try(ctx, "certified/"+certificate.GetName(), "", func() *diagnose.Finding {
		for _, pod := range waiting {
			address := pod.Status.PodIP
			if _, named := slices.BinarySearch(certified, address); !named || pod.Annotations[rayv1.AnnotationCertified] == address {
				continue
			}
			if err := p.client.AnnotatePod(ctx, pod, rayv1.AnnotationCertified, address); client.IgnoreNotFound(err) != nil {
				return diagnose.Refused("cannot tell Pod "+pod.Name+" of its certificate", err)
			}
		}
		return nil
	})
}

func (p *pass) removeCertificates(ctx context.Context) {
	for _, kind := range []schema.GroupVersionKind{desired.CertificateKind, desired.IssuerKind} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		p.keepOnly(ctx, list)
	}
}

// tlsPods returns the Pods of one node type that mount its certificate.
func tlsPods(seen observed, nodeType string) (pods []*corev1.Pod) {
	for _, group := range seen.groups {
		for _, pod := range group {
			if isHead(pod) == (nodeType == rayv1.NodeTypeHead) && !owed(pod) && desired.SpeaksTLS(pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

func podAddresses(pods []*corev1.Pod) (addresses []string) {
	for _, pod := range pods {
		if pod.Status.PodIP == "" || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			continue // An ended Pod has given its address back.
		}
		addresses = append(addresses, pod.Status.PodIP)
		for _, other := range pod.Status.PodIPs {
			addresses = append(addresses, other.IP)
		}
	}
	return addresses
}

func awaitsCertificate(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.PodIP != "" && pod.Status.Phase == corev1.PodPending &&
		!slices.ContainsFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.Name == desired.TLSWaitContainerName && s.State.Terminated != nil
		})
}

// staleTLSPod returns a Pod that was made under the other value of tlsOptions.enabled, or nil.
func staleTLSPod(c *rayv1.RayCluster, seen observed) *corev1.Pod {
	wanted := rayspec.WantsTLS(&c.Spec)
	for _, group := range slices.Sorted(maps.Keys(seen.groups)) {
		for _, pod := range seen.groups[group] {
			if !owed(pod) && pod.DeletionTimestamp == nil && desired.SpeaksTLS(pod) != wanted {
				return pod
			}
		}
	}
	return nil
}

func explainStaleTLS(c *rayv1.RayCluster, pod *corev1.Pod) diagnose.Finding {
	state := "on, but Pod %s runs without TLS"
	if desired.SpeaksTLS(pod) {
		state = "off, but Pod %s runs with TLS"
	}
	return diagnose.Finding{
		Reason:  rayv1.ReasonTLSMismatch,
		Message: "spec.tlsOptions is " + fmt.Sprintf(state, pod.Name) + ", and cannot talk to new Pods",
		Fix:     fmt.Sprintf("Revert the edit, or restart Ray: kubectl -n %s delete pods -l %s=%s", c.Namespace, rayv1.LabelCluster, c.Name),
	}
}

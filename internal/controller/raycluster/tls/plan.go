package tls

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

type plan struct {
	// mismatch explains a Pod that was made under the other value of tlsOptions.enabled.
	mismatch *diagnose.Finding
	// remove means that nothing needs the cluster's Issuers and Certificates.
	remove bool
	// authority holds the objects of the cluster's CA, in the order in which they are made.
	authority []*unstructured.Unstructured
	// nodes has the head's certificate, and then the one that the workers share.
	nodes []nodeCertificate
}

type nodeCertificate struct {
	want *unstructured.Unstructured
	// waiting holds the Pods that wait in an init container until the certificate names their address.
	waiting []*corev1.Pod
}

func makePlan(c feature.Cluster) (p plan) {
	wanted := rayspec.WantsTLS(&c.Spec)
	stale := c.Pods.Find(func(pod *corev1.Pod) bool {
		return !raypod.Reserved(pod) && !raypod.Terminating(pod) && desired.SpeaksTLS(pod) != wanted
	})
	if stale != nil && !c.Recreates() {
		p.mismatch = explainMismatch(c, stale)
	}
	if !wanted {
		p.remove = stale == nil
		return p
	}
	p.authority = desired.Authority(c.RayCluster)
	for _, nodeType := range []string{rayv1.NodeTypeHead, rayv1.NodeTypeWorker} {
		pods := c.Pods.Filter(func(pod *corev1.Pod) bool {
			return pod.Labels[rayv1.LabelNodeType] == nodeType && desired.SpeaksTLS(pod)
		})
		want := desired.NodeCertificate(c.RayCluster, nodeType, addresses(pods), c.Options)
		waiting := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !awaitsCertificate(pod) })
		p.nodes = append(p.nodes, nodeCertificate{want: want, waiting: waiting})
	}
	return p
}

func addresses(pods []*corev1.Pod) (all []string) {
	for _, pod := range pods {
		if pod.Status.PodIP == "" || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			continue // An ended Pod has given its address back.
		}
		all = append(all, pod.Status.PodIP)
		for _, other := range pod.Status.PodIPs {
			all = append(all, other.IP)
		}
	}
	return all
}

func awaitsCertificate(pod *corev1.Pod) bool {
	done := func(s corev1.ContainerStatus) bool {
		return s.Name == desired.TLSWaitContainerName && s.State.Terminated != nil
	}
	return !raypod.Terminating(pod) && pod.Status.PodIP != "" && pod.Status.Phase == corev1.PodPending &&
		!slices.ContainsFunc(pod.Status.InitContainerStatuses, done)
}

func explainMismatch(c feature.Cluster, pod *corev1.Pod) *diagnose.Finding {
	setting, runs := "on", "without"
	if desired.SpeaksTLS(pod) {
		setting, runs = "off", "with"
	}
	return &diagnose.Finding{
		Reason:  rayv1.ReasonTLSMismatch,
		Message: fmt.Sprintf("spec.tlsOptions is %s, but Pod %s runs %s TLS, and cannot talk to new Pods", setting, pod.Name, runs),
		Fix:     "Revert the edit, or restart Ray: " + c.RestartCommand(),
	}
}

// judge says whether there is a certificate for new Pods to mount, and which links of its chain hold
// Pods up. A renewal that no Pod waits for holds up nothing.
func (n nodeCertificate) judge(ca []diagnose.Issuance, own diagnose.Issuance, now time.Time) (usable bool, causes []diagnose.Finding) {
	usable = own.Current() || own.Usable(now)
	if own.Current() || (usable && len(n.waiting) == 0) {
		return usable, nil
	}
	for _, link := range append(slices.Clip(ca), own) {
		if !link.Current() {
			causes = append(causes, link.Cause(now))
		}
	}
	return usable, causes
}

// newlyCertified returns the waiting Pods that the stored certificate names, and that have not been told so.
func (n nodeCertificate) newlyCertified(stored *unstructured.Unstructured) (pods []*corev1.Pod) {
	if len(n.waiting) == 0 {
		return nil
	}
	certified := desired.CertifiedAddresses(stored)
	for _, pod := range n.waiting {
		_, named := slices.BinarySearch(certified, pod.Status.PodIP)
		if named && pod.Annotations[rayv1.AnnotationCertified] != pod.Status.PodIP {
			pods = append(pods, pod)
		}
	}
	return pods
}

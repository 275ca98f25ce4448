// Package network is the lab's network: a bridge for Pods, a proxy for Services, and DNS.
package network

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The lab's addresses. They exist only inside its namespaces, so they clash with nobody's.
const (
	PodRange     = "10.244.0.0/16"
	ServiceRange = "10.96.0.0/16"
	// PlaneIP is the bridge's address, at which the control plane listens.
	PlaneIP = "10.244.0.1"
	// RouterIP belongs to the namespace that answers DNS and holds all Service addresses.
	RouterIP = "10.244.0.2"
	// APIServiceIP is the address of the Service "kubernetes".
	APIServiceIP = "10.96.0.1"
	Domain       = "cluster.local"

	// planeName is the host name of the sandbox, where the control plane and the user's command run.
	planeName  = "lab"
	localHosts = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
)

// ResolvConf returns /etc/resolv.conf for a client in a Kubernetes namespace.
func ResolvConf(namespace string) string {
	return fmt.Sprintf("search %s.svc.%[2]s svc.%[2]s %[2]s\nnameserver %s\noptions ndots:5\n", namespace, Domain, RouterIP)
}

// Hostname returns the host name of a Pod.
func Hostname(pod *corev1.Pod) string {
	return cmp.Or(pod.Spec.Hostname, strings.TrimRight(pod.Name[:min(len(pod.Name), 63)], "-."))
}

// Hosts returns /etc/hosts for a Pod.
func Hosts(pod *corev1.Pod, ip string) string {
	names := Hostname(pod)
	if pod.Spec.Subdomain != "" {
		names = fmt.Sprintf("%s.%s.%s.svc.%s\t%[1]s", names, pod.Spec.Subdomain, pod.Namespace, Domain)
	}
	lines := []string{localHosts + ip + "\t" + names}
	for _, alias := range pod.Spec.HostAliases {
		lines = append(lines, alias.IP+"\t"+strings.Join(alias.Hostnames, "\t"))
	}
	return strings.Join(lines, "\n") + "\n"
}

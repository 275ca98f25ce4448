//go:build linux

package policy

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	networkinglisters "k8s.io/client-go/listers/networking/v1"

	"github.com/raykeeper/raykeeper/lab/internal/network"
)

// Firewall keeps the filters of all Pods in step with the policies, and with each other's labels.
type Firewall struct {
	policies   networkinglisters.NetworkPolicyLister
	namespaces corelisters.NamespaceLister
	pods       corelisters.PodLister

	mu      sync.Mutex
	guarded map[*network.Host]*guarded
}

type guarded struct {
	// pod is the last copy that the cache had: a deleted Pod keeps its filter until it has stopped.
	pod  *corev1.Pod
	node *network.Machine
	// applied is what the kernel has.
	applied walls
}

// Enforce follows the policies from when factory starts until the process ends.
func Enforce(factory informers.SharedInformerFactory) (*Firewall, error) {
	policies, namespaces, pods := factory.Networking().V1().NetworkPolicies(), factory.Core().V1().Namespaces(), factory.Core().V1().Pods()
	f := &Firewall{policies: policies.Lister(), namespaces: namespaces.Lister(), pods: pods.Lister(), guarded: map[*network.Host]*guarded{}}
	changed, err := network.Changes(policies.Informer(), namespaces.Informer(), pods.Informer())
	if err != nil {
		return nil, err
	}
	go func() {
		for range changed {
			f.mu.Lock()
			f.syncAll()
			f.mu.Unlock()
		}
	}()
	return f, nil
}

// Guard returns once the Pod has its filter, and the filters of the others know its address.
func (f *Firewall) Guard(host *network.Host, pod *corev1.Pod, node *network.Machine) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.guarded[host] = &guarded{pod: pod, node: node}
	if err := f.sync(host, f.syncAll()); err != nil {
		delete(f.guarded, host)
		return fmt.Errorf("enforcing its NetworkPolicies (the kernel needs its modules nf_tables and nft_ct): %w", err)
	}
	return nil
}

// Forget must come before the host is closed.
func (f *Firewall) Forget(host *network.Host) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.guarded, host)
}

func (f *Firewall) syncAll() world {
	w := f.observe()
	for host, g := range f.guarded {
		if err := f.sync(host, w); err != nil {
			log.Printf("Pod %s: enforcing its NetworkPolicies: %v", g.pod.Name, err)
		}
	}
	return w
}

// observe sorts what it finds, so that the same world gives the same rules.
func (f *Firewall) observe() world {
	// Listing everything in a cache cannot fail.
	policies, _ := f.policies.List(labels.Everything())
	namespaces, _ := f.namespaces.List(labels.Everything())
	slices.SortFunc(policies, func(a, b *networkingv1.NetworkPolicy) int { return cmp.Compare(a.UID, b.UID) })
	w := world{policies: policies, members: []member{nameServer}, namespaces: map[string]map[string]string{}}
	for _, namespace := range namespaces {
		w.namespaces[namespace.Name] = namespace.Labels
	}
	for _, host := range slices.SortedFunc(maps.Keys(f.guarded), func(a, b *network.Host) int { return a.IP.Compare(b.IP) }) {
		g := f.guarded[host]
		if latest, err := f.pods.Pods(g.pod.Namespace).Get(g.pod.Name); err == nil && latest.UID == g.pod.UID {
			g.pod = latest
		}
		w.members = append(w.members, member{g.pod, host.IP})
	}
	return w
}

// sync leaves alone a Pod that no policy has ever selected, so only policies need the kernel's filter.
func (f *Firewall) sync(host *network.Host, w world) error {
	g := f.guarded[host]
	wanted := w.wallsOf(g.pod)
	if reflect.DeepEqual(wanted, g.applied) {
		return nil
	}
	if err := install(host, g.node.IP, wanted); err != nil {
		return err
	}
	g.applied = wanted
	return nil
}

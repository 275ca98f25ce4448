package install

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/operator/leader"
)

// clockSkew is how far a holder's clock may be behind the API server's.
const clockSkew = 5 * time.Minute

type lease struct {
	*coordinationv1.Lease
	live bool
}

func (l lease) holder() string { return ptr.Deref(l.Spec.HolderIdentity, "") }

func (l lease) renewed() time.Time { return ptr.Deref(l.Spec.RenewTime, metav1.MicroTime{}).Time }

// addLeases notes which Leases are live. It reports whether one only seems expired, as it does when its
// holder's clock is behind. A second reading, given to addRenewals, then settles that.
func (s *snapshot) addLeases(items []coordinationv1.Lease, now time.Time) (doubtful bool) {
	for _, item := range items {
		found := lease{Lease: &item}
		duration := time.Duration(ptr.Deref(item.Spec.LeaseDurationSeconds, 0)) * time.Second
		overdue := now.Sub(found.renewed()) - duration
		held := found.holder() != ""
		found.live = held && overdue < 0
		doubtful = doubtful || (held && !found.live && overdue < clockSkew)
		s.leases[item.Namespace] = found
	}
	return doubtful
}

// addRenewals takes a Lease for live if it has been renewed since the first reading, whatever its times say.
func (s *snapshot) addRenewals(items []coordinationv1.Lease) {
	for _, item := range items {
		before, again := s.leases[item.Namespace], lease{Lease: &item}
		if before.Lease == nil || !before.renewed().Equal(again.renewed()) {
			again.live = again.holder() != ""
			s.leases[item.Namespace] = again
		}
	}
}

// attribute finds the operator that holds a Lease, or adds one. Only raykeeper writes on its Lease what it manages.
func (s *snapshot) attribute(held lease, find lookups) {
	host, _, _ := strings.Cut(held.holder(), "_")
	managed, isRaykeeper := leader.Manages(held.Lease)
	in := s.runningOn(host, held.Namespace)
	if in == nil {
		operator := Operator{Product: KubeRay, Namespace: held.Namespace, Holder: held.holder()}
		if isRaykeeper {
			operator.Product = Raykeeper
		}
		in = &instance{Operator: operator, config: config.Default(), settingsUnknown: true}
		in.config.LeaseNamespace = held.Namespace
		if pod, err := find.pod(host); err == nil {
			_, container := Recognize(&pod.Spec)
			s.configure(in, &pod.Spec, cmp.Or(container, besideProxies(&pod.Spec)), find)
		} else if !isRaykeeper {
			s.skip("which namespaces "+in.String()+" manages", errors.New("it runs in no Pod that you can read"))
		}
		s.instances = append(s.instances, in)
	}
	in.Holder = held.holder()
	if isRaykeeper {
		in.Product, in.Namespaces = Raykeeper, managed
		in.settingsUnknown = false
	}
}

// besideProxies guesses the main container of a live Pod, where a service mesh may have put its proxy first.
func besideProxies(pod *corev1.PodSpec) *corev1.Container {
	at := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return !strings.HasSuffix(c.Name, "-proxy") })
	return &pod.Containers[max(at, 0)]
}

// runningOn returns the operator that has, or lately had, a Pod of this host name.
func (s *snapshot) runningOn(host, leaseNamespace string) (found *instance) {
	hasHostName := func(pod corev1.Pod) bool {
		return host == cmp.Or(pod.Spec.Hostname, pod.Name) || (pod.Spec.HostNetwork && strings.HasPrefix(pod.Spec.NodeName, host))
	}
	for _, in := range s.instances {
		if in.deployment == nil || (in.config.LeaseNamespace != leaseNamespace && !in.settingsUnknown) {
			continue
		}
		if slices.ContainsFunc(in.pods, hasHostName) {
			return in
		}
		// Kubernetes cuts the stem of a generated name to this length.
		const stem = 58
		prefix := in.Name + "-"
		if strings.HasPrefix(host, prefix[:min(stem, len(prefix))]) && (found == nil || len(in.Name) > len(found.Name)) {
			found = in
		}
	}
	return found
}

package install

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/operator/leader"
)

const (
	// renewal is longer than either operator waits between two renewals of its Lease.
	renewal = 3 * time.Second
	// clockSkew is how far a holder's clock may be behind the API server's.
	clockSkew = 5 * time.Minute
)

type lease struct {
	*coordinationv1.Lease
	live bool
}

func (l lease) holder() string { return ptr.Deref(l.Spec.HolderIdentity, "") }

func (l lease) renewed() time.Time { return ptr.Deref(l.Spec.RenewTime, metav1.MicroTime{}).Time }

func (l *look) leases(ctx context.Context, s *sight, namespace string) error {
	list := func() (*coordinationv1.LeaseList, error) {
		return l.client.CoordinationV1().Leases(namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + rbac.LeaseName})
	}
	first, err := list()
	if err != nil {
		return err
	}
	s.leasesRead = append(s.leasesRead, namespace)
	doubtful := false
	for _, item := range first.Items {
		found := lease{Lease: &item}
		overdue := l.now().Sub(found.renewed()) - time.Duration(ptr.Deref(item.Spec.LeaseDurationSeconds, 0))*time.Second
		found.live = found.holder() != "" && overdue < 0
		doubtful = doubtful || (found.holder() != "" && !found.live && overdue < clockSkew)
		s.leases[item.Namespace] = found
	}
	if !doubtful {
		return nil
	}
	// A holder whose clock is behind still shows by its writes.
	select {
	case <-time.After(renewal):
	case <-ctx.Done():
	}
	second, err := list()
	if err != nil {
		return err
	}
	for _, item := range second.Items {
		if before, again := s.leases[item.Namespace], (lease{Lease: &item}); before.Lease == nil || !before.renewed().Equal(again.renewed()) {
			again.live = again.holder() != ""
			s.leases[item.Namespace] = again
		}
	}
	return nil
}

// attribute finds the install that holds a Lease, or adds one.
func (l *look) attribute(ctx context.Context, s *sight, held lease) {
	host, _, _ := strings.Cut(held.holder(), "_")
	managed, said := leader.Manages(held.Lease)
	in := s.runningOn(host, held.Namespace)
	if in == nil {
		in = &install{Operator: Operator{Product: KubeRay, Namespace: held.Namespace, Holder: held.holder()}, config: config.Default(), unknown: true}
		in.config.LeaseNamespace = held.Namespace
		if said {
			in.Product = Raykeeper
		}
		if pod, err := l.client.CoreV1().Pods(held.Namespace).Get(ctx, host, metav1.GetOptions{}); err == nil {
			_, container := recognize(&pod.Spec)
			l.configure(ctx, in, &pod.Spec, cmp.Or(container, besideProxies(&pod.Spec)))
		} else if !said {
			l.skip("which namespaces "+in.String()+" manages", errors.New("it runs in no Pod that you can read"))
		}
		s.installs = append(s.installs, in)
	}
	in.Holder = held.holder()
	if said {
		in.Product, in.Namespaces = Raykeeper, managed
		in.unknown = false
	}
}

// besideProxies guesses the main container of a live Pod, where a service mesh may have put its proxy first.
func besideProxies(pod *corev1.PodSpec) *corev1.Container {
	at := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return !strings.HasSuffix(c.Name, "-proxy") })
	return &pod.Containers[max(at, 0)]
}

// runningOn returns the install that has, or lately had, a Pod of this host name.
func (s *sight) runningOn(host, leaseNamespace string) (found *install) {
	for _, in := range s.installs {
		if in.deployment == nil || (in.config.LeaseNamespace != leaseNamespace && !in.unknown) {
			continue
		}
		if slices.ContainsFunc(in.pods, func(pod corev1.Pod) bool {
			return host == cmp.Or(pod.Spec.Hostname, pod.Name) || (pod.Spec.HostNetwork && strings.HasPrefix(pod.Spec.NodeName, host))
		}) {
			return in
		}
		// Kubernetes cuts the stem of a generated name to this length.
		const stem = 58
		if prefix := in.Name + "-"; strings.HasPrefix(host, prefix[:min(stem, len(prefix))]) && (found == nil || len(in.Name) > len(found.Name)) {
			found = in
		}
	}
	return found
}

package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// newLeaderScene is an idle scene with leader election, and the Lease in its own namespace.
func newLeaderScene(t *testing.T, options ...string) *scene {
	s := newIdleScene(t)
	s.installWithLease(options...)
	return s
}

func (s *scene) installWithLease(options ...string) {
	s.Helper()
	s.ownRoles(options...)
	s.eventually(func() error { return differ("the roles are in force", s.may("create", "pods"), true) })
	s.config.LeaderElection, s.config.LeaseNamespace = true, s.namespace
	s.serveEndpoints()
}

// replica returns a scene for one more operator with the same settings.
func (s *scene) replica() *scene {
	other := *s
	other.api, other.stopOperator = newTap(s.T), func() {}
	other.api.expectRefusals.Store(true)
	other.serveEndpoints()
	s.Cleanup(func() { other.stopOperator() })
	return &other
}

func (s *scene) otherNamespace() string {
	s.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: s.namespace + "-"}}
	s.must(admin.Create(s.Context(), namespace))
	return namespace.Name
}

// elsewhere returns a scene for an operator with the same settings, installed in another namespace.
func (s *scene) elsewhere() *scene {
	s.Helper()
	other := s.replica()
	other.namespace = s.otherNamespace()
	other.ownRoles()
	other.config.LeaseNamespace = other.namespace
	s.eventually(func() error { return differ("the roles are in force", other.may("create", "pods"), true) })
	return other
}

func (s *scene) leaseHolder() string {
	s.Helper()
	var lease coordinationv1.Lease
	key := client.ObjectKey{Namespace: s.config.LeaseNamespace, Name: rbac.LeaseName}
	s.must(client.IgnoreNotFound(admin.Get(s.Context(), key, &lease)))
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

func (s *scene) waitLeaseHolder(not ...string) (holder string) {
	s.Helper()
	s.eventually(func() error {
		holder = s.leaseHolder()
		if holder == "" || slices.Contains(not, holder) {
			return fmt.Errorf("the Lease's holder is %q", holder)
		}
		return nil
	})
	return holder
}

// waitHeldBack waits until the operator is held back from just these namespaces.
func (s *scene) waitHeldBack(namespaces ...string) {
	s.Helper()
	s.eventually(func() error {
		var got []string
		for _, line := range s.series("raykeeper_held_back") {
			_, rest, _ := strings.Cut(line, `namespace="`)
			got = append(got, strings.TrimSuffix(rest, `"} 1`))
		}
		return differ("held back from", got, namespaces)
	})
}

// wantNoWork checks that an operator which waits is ready, has changed nothing, and reads only Leases.
func (s *scene) wantNoWork() {
	s.Helper()
	s.waitEndpoint(s.config.ProbeAddr, "/readyz")
	s.waitNoRequests(time.Second, func(r request) bool { return notWatch(r) && r.resource != "leases" })
	s.equal("writes", s.api.requests(isWrite, notEvent).String(), "")
}

// waitNoRequests is waitQuiet for some requests. It ignores reads of the Pods of other tests' operators.
func (s *scene) waitNoRequests(span time.Duration, counts filter) {
	s.Helper()
	ours := func(r request) bool { return r.resource != "pods" || mentions(s.namespace)(r) }
	s.eventually(func() error {
		before := len(s.api.requests(counts, ours))
		time.Sleep(span)
		return differ("requests", s.api.requests(counts, ours)[before:].String(), "")
	})
}

// leaseKeeper holds a Lease as KubeRay does.
type leaseKeeper struct {
	s     *scene
	lease *coordinationv1.Lease
	// crash stops the renewals.
	crash func()
}

const kubeRayHolder = "kuberay-operator-5d4f_0b1c"

// kubeRayLeads renews a Lease in a namespace. With arguments, its holder has a Pod.
func (s *scene) kubeRayLeads(namespace string, arguments ...string) *leaseKeeper {
	s.Helper()
	if len(arguments) > 0 {
		s.must(admin.Create(s.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kuberay"}}))
		s.must(admin.Create(s.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kuberay-operator-5d4f"},
			Spec: corev1.PodSpec{
				ServiceAccountName: "kuberay",
				Containers:         []corev1.Container{{Name: "operator", Image: "kuberay", Args: arguments}},
			},
		}))
	}
	k := &leaseKeeper{s: s, lease: &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: rbac.LeaseName},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(kubeRayHolder), LeaseDurationSeconds: new(int32(longLease)), RenewTime: new(metav1.NowMicro()),
		},
	}}
	s.must(admin.Create(s.Context(), k.lease))
	stop, renewing := make(chan struct{}), sync.WaitGroup{}
	k.crash = sync.OnceFunc(func() { close(stop); renewing.Wait() })
	s.Cleanup(func() {
		k.crash()
		s.must(client.IgnoreNotFound(admin.Delete(context.Background(), k.lease)))
	})
	renewing.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(500 * time.Millisecond):
			}
			k.lease.Spec.RenewTime = new(metav1.NowMicro())
			if err := admin.Update(context.Background(), k.lease); err != nil {
				s.Errorf("KubeRay cannot renew its Lease: %v", err)
				return
			}
		}
	})
	return k
}

// end stops the renewals, and makes one last change.
func (k *leaseKeeper) end(change func(*coordinationv1.LeaseSpec)) {
	k.s.Helper()
	k.crash()
	change(&k.lease.Spec)
	k.s.must(admin.Update(k.s.Context(), k.lease))
}

// longLease, in seconds, cannot run out within a test, however slow the machine.
const longLease = 3600

var leaseEndings = map[string]func(*leaseKeeper){
	"released": func(k *leaseKeeper) { k.end(func(l *coordinationv1.LeaseSpec) { l.HolderIdentity = new("") }) },
	"expired": func(k *leaseKeeper) {
		k.end(func(l *coordinationv1.LeaseSpec) { l.LeaseDurationSeconds = new(int32(2)) })
	},
	"deleted": func(k *leaseKeeper) { k.crash(); k.s.must(admin.Delete(k.s.Context(), k.lease)) },
}

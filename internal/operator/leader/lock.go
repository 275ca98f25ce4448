package leader

import (
	"context"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// annotationManages, on a Lease, is "<holder> <namespace>,<namespace>", with no namespace for all. It
// names the holder because it outlasts a hand-over to KubeRay.
const annotationManages = "raykeeper.io/manages"

// lock is the elector's way to the Lease, for one term. It turns the elector's polling into waiting
// on a watch, and says on the Lease which namespaces its holder manages.
type lock struct {
	coordinationclient.LeaseInterface
	me *candidate
	// wrote is set by any write, since one that failed may still have arrived.
	wrote bool
	// since is when the Lease was acquired, or zero before that.
	since metav1.MicroTime
}

func newLock(me *candidate) *lock {
	return &lock{LeaseInterface: me.client.CoordinationV1().Leases(me.namespace), me: me}
}

func (l *lock) Leases(string) coordinationclient.LeaseInterface { return l }

func (l *lock) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	var expired string
	if l.since.IsZero() {
		expired = l.awaitTurn(ctx)
		// A standby that is stopped has not failed, and the elector would log an error as if it had.
		if seen, _ := l.me.own.seen.get(); ctx.Err() != nil && seen[l.me.namespace].holder() != "" {
			return seen[l.me.namespace].lease.DeepCopy(), nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	lease, err := l.LeaseInterface.Get(ctx, name, options)
	if err == nil && lease.ResourceVersion == expired {
		// The elector has not seen this version before, and would wait out its duration again.
		lease.Spec.HolderIdentity = nil
	}
	return lease, err
}

// awaitTurn waits while the watch shows another holder, and returns the version that ran out, if one
// did. Without a working watch it returns at once, and the elector polls.
func (l *lock) awaitTurn(ctx context.Context) (expired string) {
	for {
		seen, changed := l.me.own.seen.get()
		last := seen[l.me.namespace]
		if last.holder() == "" || last.holder() == l.me.identity {
			return ""
		}
		select {
		case <-changed:
		case <-time.After(time.Until(last.expires())):
			return last.lease.ResourceVersion
		case <-ctx.Done():
			return ""
		}
	}
}

func (l *lock) Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.write(ctx, lease, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return l.LeaseInterface.Create(ctx, lease, options)
	})
}

func (l *lock) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.write(ctx, lease, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return l.LeaseInterface.Update(ctx, lease, options)
	})
}

func (l *lock) write(ctx context.Context, lease *coordinationv1.Lease, send func(context.Context) (*coordinationv1.Lease, error)) (*coordinationv1.Lease, error) {
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationManages, l.me.identity+" "+strings.Join(l.me.managed, ","))
	// The elector read the clock before Get began to wait.
	if l.since.IsZero() {
		lease.Spec.RenewTime = new(metav1.NowMicro())
		lease.Spec.AcquireTime = lease.Spec.RenewTime
	} else {
		lease.Spec.AcquireTime = &l.since
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	written, err := send(ctx)
	l.wrote = true
	if err == nil {
		l.since = *lease.Spec.AcquireTime
	}
	return written, err
}

// release lets the next replica start at once, instead of when the Lease runs out.
func (l *lock) release(ctx context.Context) {
	if !l.wrote {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := l.LeaseInterface.Get(ctx, rbac.LeaseName, metav1.GetOptions{})
		if err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") != l.me.identity {
			return client.IgnoreNotFound(err)
		}
		lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = new(""), new(int32(1))
		delete(lease.Annotations, annotationManages)
		_, err = l.LeaseInterface.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot release the Lease, so the next leader has to wait until it runs out")
	}
}

package leader

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// Rival is an operator that leads from another namespace, and may manage what this one does.
type Rival struct {
	// Namespace and Holder are those of its Lease.
	Namespace, Holder string
	overlap           string
}

func (r Rival) message() string {
	return fmt.Sprintf("holding back: %q holds the Lease %s/%s and %s. "+
		"Stop that operator, or give the two different namespaces with --watch-namespace. "+
		"If it manages none of ours, pass --ignore-leases-in=%[2]s", r.Holder, r.Namespace, rbac.LeaseName, r.overlap)
}

// rivalFinder finds rivals by their Leases. Only one goroutine may use it at a time.
type rivalFinder struct {
	client           kubernetes.Interface
	leases           *leaseWatch
	managed, ignored []string
	disabled         bool
	// holders saves repeating a request about the same holder at each renewal.
	holders map[holderKey]*holderState
}

type holderKey struct{ namespace, holder string }

type holderState struct {
	scope *scope
	// expiredVersion is the version of the Lease that is confirmed to have run out.
	expiredVersion string
}

// start returns once the Leases that exist have been seen.
func (f *rivalFinder) start(ctx context.Context, running *sync.WaitGroup) {
	switch {
	case f.disabled:
	case len(f.managed) == 0 || f.mayListEverywhere(ctx):
		f.leases.start(ctx, running, metav1.NamespaceAll)
	default:
		for _, namespace := range f.managed {
			if !slices.Contains(f.ignored, namespace) {
				f.leases.start(ctx, running, namespace)
			}
		}
	}
}

func (f *rivalFinder) mayListEverywhere(ctx context.Context) (allowed bool) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: "list", Group: coordinationv1.GroupName, Resource: "leases", Name: rbac.LeaseName,
	}
	_ = wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (bool, error) {
		reply, err := f.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		allowed = err == nil && reply.Status.Allowed
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot find out where to look for other operators")
		}
		return err == nil || permanent(err), nil
	})
	return allowed
}

// permanent reports whether asking again would get the same error.
func permanent(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

// follow calls done with the rivals, now and whenever they may have changed, until it returns true or ctx ends.
func (f *rivalFinder) follow(ctx context.Context, done func([]Rival) bool) {
	for {
		rivals, expiries := f.find(ctx)
		if ctx.Err() != nil || done(rivals) {
			return
		}
		var due <-chan time.Time
		if len(expiries) > 0 {
			due = time.After(slices.Min(expiries))
		}
		select {
		case <-f.leases.changed:
		case <-due:
		case <-ctx.Done():
			return
		}
	}
}

// find returns the rivals, and for each the time after which its Lease may have run out.
func (f *rivalFinder) find(ctx context.Context) (rivals []Rival, expiries []time.Duration) {
	holders := map[holderKey]*holderState{}
	for _, lease := range f.leases.list() {
		key := holderKey{lease.Namespace, holderOf(lease.Lease)}
		if key.holder == "" || slices.Contains(f.ignored, key.namespace) || lease.abandoned() {
			continue
		}
		state := cmp.Or(f.holders[key], &holderState{})
		holders[key] = state
		if state.expiredVersion == lease.ResourceVersion {
			continue
		}
		if state.scope == nil || state.scope.retry {
			state.scope = new(scopeOfHolder(ctx, f.client, lease.Lease))
		}
		overlap := state.scope.overlap(f.managed)
		if overlap == "" {
			continue
		}
		remaining := lease.remaining()
		if remaining <= 0 {
			if f.confirmExpiry(ctx, lease.Lease) {
				state.expiredVersion = lease.ResourceVersion
				continue
			}
			remaining = retryPeriod
		}
		rivals = append(rivals, Rival{key.namespace, key.holder, overlap})
		expiries = append(expiries, remaining)
	}
	f.holders = holders
	return rivals, expiries
}

// confirmExpiry asks the API server, since a broken watch also shows no renewals.
func (f *rivalFinder) confirmExpiry(ctx context.Context, lease *coordinationv1.Lease) bool {
	live, err := f.client.CoordinationV1().Leases(lease.Namespace).List(ctx, metav1.ListOptions{FieldSelector: byLeaseName})
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot confirm that another operator's Lease has run out", "namespace", lease.Namespace)
		return false
	}
	if len(live.Items) > 0 && live.Items[0].ResourceVersion != lease.ResourceVersion {
		f.leases.store(&live.Items[0])
		return false
	}
	return true
}

// Package leader decides when an operator may act: it must hold the Lease, and no other may manage its namespaces.
package leader

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// The times of Kubernetes' own controllers. A leader that cannot renew stops within
// retryPeriod + renewDeadline, which is before any other may start.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
	// leaseTimeout leaves time for a second try when one request hangs.
	leaseTimeout = renewDeadline / 2
)

// candidate is one replica in the contest for the Lease.
type candidate struct {
	client    kubernetes.Interface
	namespace string
	identity  string
	managed   []string
	own       *leaseWatch
	rivals    *rivals
}

// Lead calls act whenever this replica holds the Lease and no rival holds it back. It returns when
// ctx ends, act fails or the Lease is lost.
func Lead(ctx context.Context, server *rest.Config, c config.Config, registry prometheus.Registerer, act func(context.Context) error) error {
	client, err := kubernetes.NewForConfig(server)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	me := &candidate{
		client: client, namespace: c.LeaseNamespace, identity: host + "_" + string(uuid.NewUUID()), managed: c.Namespaces,
		own: &leaseWatch{client: client},
	}
	me.rivals = &rivals{me: me, leases: &leaseWatch{client: client}, ignored: append(slices.Clone(c.IgnoreLeasesIn), c.LeaseNamespace)}
	if err := registry.Register(me.rivals); err != nil {
		return err
	}

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(log.IntoContext(ctx, log.FromContext(ctx).WithValues("lease", c.LeaseNamespace+"/"+rbac.LeaseName)))
	defer cancel()
	me.own.start(ctx, &watching, c.LeaseNamespace)
	if !slices.Contains(c.UnusedFeatures, string(rbac.HoldBack)) {
		me.rivals.start(ctx, &watching)
	}
	for {
		if err := me.term(ctx, act); err != nil || ctx.Err() != nil {
			return err
		}
		// Two raykeepers that started at once have each yielded to the other. One has to be first now.
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(retryPeriod)):
		}
	}
}

// term waits for its turn, and then acts until ctx ends or a rival appears.
func (me *candidate) term(ctx context.Context, act func(context.Context) error) error {
	lock, elected := newLock(me), make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name: rbac.LeaseName, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: me.namespace, Name: rbac.LeaseName},
			Client:    lock, LockConfig: resourcelock.ResourceLockConfig{Identity: me.identity},
		},
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(ctx context.Context) { elected <- ctx }, OnStoppedLeading: func() {}},
	})
	if err != nil || !me.rivals.await(ctx, false) {
		return err
	}
	ctx, yield := context.WithCancel(ctx)
	// The Lease is renewed until the controllers have stopped. The elector's own release is not
	// used, since it would delay the news of a lost Lease by a request that is likely to hang.
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { elector.Run(renewing) })
	running.Go(func() { me.rivals.await(ctx, true); yield() })
	running.Go(func() { me.nameLeaders(ctx) })
	stop := func() { yield(); stopRenewing(); running.Wait() }

	select {
	case <-ctx.Done():
	case leading := <-elected:
		defer context.AfterFunc(leading, yield)()
		running.Go(func() { me.record(ctx, corev1.EventTypeNormal, "LeaderElection", me.identity+" became leader") })
		err = act(ctx)
		if leading.Err() != nil {
			stop()
			return errors.Join(fmt.Errorf("lost the Lease %s/%s: it could not be renewed for %s", me.namespace, rbac.LeaseName, renewDeadline), err)
		}
	}
	stop()
	lock.release(context.WithoutCancel(ctx))
	return err
}

// nameLeaders logs whom this replica waits for.
func (me *candidate) nameLeaders(ctx context.Context) {
	var named string
	me.own.seen.await(ctx, func(seen map[string]sighting) bool {
		if holder := seen[me.namespace].holder(); holder != named && holder != "" && holder != me.identity {
			named = holder
			log.FromContext(ctx).Info("standing by: another operator holds the Lease", "holder", holder)
		}
		return false
	})
}

// record puts an event on this operator's Lease.
func (me *candidate) record(ctx context.Context, kind, reason, message string) {
	now := metav1.Now()
	subject := corev1.ObjectReference{APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: "Lease", Namespace: me.namespace, Name: rbac.LeaseName}
	if seen, _ := me.own.seen.get(); seen[me.namespace].lease != nil {
		subject.UID = seen[me.namespace].lease.UID
	}
	request, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	_, err := me.client.CoreV1().Events(me.namespace).Create(request, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: rbac.LeaseName + "."}, InvolvedObject: subject, Source: corev1.EventSource{Component: "raykeeper"},
		Type: kind, Reason: reason, Message: message, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "cannot record an event", "reason", reason)
	}
}

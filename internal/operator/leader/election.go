package leader

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// These are the times of Kubernetes' own controllers. A leader that cannot renew stops within
// retryPeriod + renewDeadline, which is before any other may start.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
	// requestTimeout leaves time for a second try when one renewal hangs.
	requestTimeout = renewDeadline / 2
)

// managerOptions leaves LeaderElectionReleaseOnCancel off. With it, a leader that cannot renew tries for
// another renewDeadline to release the Lease, and goes on acting after its successor may have begun.
func (l *ownLease) managerOptions(ctx context.Context) manager.Options {
	return manager.Options{
		LeaderElection:                      true,
		LeaderElectionID:                    rbac.LeaseName,
		LeaderElectionResourceLockInterface: l.lock(ctx),
		LeaseDuration:                       new(leaseDuration),
		RenewDeadline:                       new(renewDeadline),
		RetryPeriod:                         new(retryPeriod),
		Logger:                              log.Log.WithSink(withoutLeaseLost{log.Log.GetSink()}),
	}
}

func (l *ownLease) lock(ctx context.Context) resourcelock.Interface {
	return lock{
		LeaseLock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: l.namespace, Name: rbac.LeaseName},
			Client:     l,
			LockConfig: resourcelock.ResourceLockConfig{Identity: l.identity},
		},
		record: func(message string) { l.recordEvent(ctx, corev1.EventTypeNormal, "LeaderElection", message) },
	}
}

type lock struct {
	*resourcelock.LeaseLock
	record func(message string)
}

// RecordEvent implements resourcelock.Interface. The elector waits for it before it renews the Lease.
func (l lock) RecordEvent(what string) {
	if what == "became leader" {
		go l.record(l.Identity() + " " + what)
	}
}

// exportNotLeading sets leader_election_master_status to 0, which client-go does only when an elector is
// made or fails to renew. The alert RaykeeperNoLeader needs it from an operator that holds back, whether it has led or not.
func (l *ownLease) exportNotLeading(ctx context.Context) error {
	_, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name: rbac.LeaseName, Lock: l.lock(ctx),
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
	})
	return err
}

// isLeaseLost compares text, since controller-runtime exports no such error.
func isLeaseLost(err error) bool { return err != nil && err.Error() == "leader election lost" }

// withoutLeaseLost drops the error that a manager logs at every orderly stop. A real loss is returned by Start.
type withoutLeaseLost struct{ logr.LogSink }

func (s withoutLeaseLost) Error(err error, message string, keysAndValues ...any) {
	if !isLeaseLost(err) {
		s.LogSink.Error(err, message, keysAndValues...)
	}
}

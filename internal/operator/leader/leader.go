// Package leader decides when an operator may act.
//
// controller-runtime's manager elects one replica of an install, by a Lease in that install's
// namespace. Before the manager starts, this package holds the operator back while a rival leads: KubeRay
// or another raykeeper, whose Lease is in another namespace and who manages some of the same namespaces.
package leader

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/operator/config"
)

// Candidate is one replica of the operator.
type Candidate struct {
	lease  *ownLease
	finder *rivalFinder
	rivals atomic.Pointer[[]Rival]
}

// RunManager adds its own settings to options that set up the election, and runs that manager until ctx ends.
type RunManager func(ctx context.Context, options manager.Options) error

// NewCandidate returns a candidate for the Lease in c.LeaseNamespace. server must have no rate limit,
// or a busy operator would be late to renew.
func NewCandidate(server *rest.Config, c config.Config) (*Candidate, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	watchClient, err := kubernetes.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	server = rest.CopyConfig(server)
	server.Timeout = requestTimeout
	client, err := kubernetes.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	return &Candidate{
		lease: &ownLease{
			LeaseInterface: client.CoordinationV1().Leases(c.LeaseNamespace),
			events:         client.CoreV1().Events(c.LeaseNamespace),
			namespace:      c.LeaseNamespace,
			identity:       host + "_" + string(uuid.NewUUID()),
			managed:        c.Namespaces,
		},
		finder: &rivalFinder{
			client:   client,
			leases:   newLeaseWatch(watchClient),
			managed:  c.Namespaces,
			ignored:  append(slices.Clone(c.IgnoreLeasesIn), c.LeaseNamespace),
			disabled: slices.Contains(c.UnusedFeatures, string(rbac.HoldBack)),
		},
	}, nil
}

// Rivals returns the operators that hold this one back at present.
func (c *Candidate) Rivals() []Rival {
	if rivals := c.rivals.Load(); rivals != nil {
		return *rivals
	}
	return nil
}

// Run runs a manager whenever there is no rival, and stops it when one appears. It returns when ctx
// ends, the manager fails or the Lease is lost.
func (c *Candidate) Run(ctx context.Context, run RunManager) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("lease", c.lease.String()))

	if err := c.lease.exportNotLeading(ctx); err != nil {
		return err
	}
	c.finder.start(ctx, &watching)
	for c.holdBack(ctx) {
		if err := c.runUntilRival(ctx, run); err != nil {
			return err
		}
		if err := c.lease.exportNotLeading(ctx); err != nil {
			return err
		}
		// Two raykeepers that start at once each stop for the other. A random pause lets one go first.
		select {
		case <-time.After(rand.N(retryPeriod)):
		case <-ctx.Done():
		}
	}
	return nil
}

// holdBack waits until there is no rival. It returns false if ctx ends first.
func (c *Candidate) holdBack(ctx context.Context) bool {
	c.finder.follow(ctx, func(rivals []Rival) bool {
		c.report(ctx, rivals)
		return len(rivals) == 0
	})
	return ctx.Err() == nil
}

func (c *Candidate) runUntilRival(ctx context.Context, run RunManager) error {
	var following sync.WaitGroup
	defer following.Wait()
	term, endTerm := context.WithCancel(ctx)
	defer endTerm()
	following.Go(func() {
		c.finder.follow(term, func(rivals []Rival) bool {
			if len(rivals) == 0 {
				return false
			}
			endTerm()
			c.report(ctx, rivals)
			return true
		})
	})

	err := run(term, c.lease.managerOptions(ctx))
	if isLeaseLost(err) {
		return fmt.Errorf("lost the Lease %s: it could not be renewed for %s", c.lease, renewDeadline)
	}
	if err != nil {
		// A controller may still be running, so the Lease is left to run out.
		return err
	}
	c.lease.release(context.WithoutCancel(ctx))
	return nil
}

// report stores the rivals, and puts each change in the log and in an event.
func (c *Candidate) report(ctx context.Context, rivals []Rival) {
	before := c.Rivals()
	c.rivals.Store(&rivals)
	for _, rival := range rivals {
		if !slices.Contains(before, rival) {
			log.FromContext(ctx).Error(nil, rival.message(), "namespace", rival.Namespace, "holder", rival.Holder)
			c.lease.recordEvent(ctx, corev1.EventTypeWarning, "HeldBack", rival.message())
		}
	}
	if len(before) > 0 && len(rivals) == 0 {
		const message = "no longer holding back: no other operator leads for our namespaces"
		log.FromContext(ctx).Info(message)
		c.lease.recordEvent(ctx, corev1.EventTypeNormal, "Resumed", message)
	}
}

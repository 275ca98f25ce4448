package leader

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// clockSkew is how far behind ours a rival's clock may be. A Lease that looks older than that when
// it is first seen was left behind, and is not waited for at every start.
const clockSkew = time.Minute

var heldBackMetric = prometheus.NewDesc("raykeeper_held_back",
	"1 for each operator that keeps this one from acting, by the namespace and the holder of its Lease.", []string{"namespace", "holder"}, nil)

// rival is an operator that leads from another namespace, and may manage what we do.
type rival struct{ namespace, holder, why string }

func (r rival) String() string {
	return fmt.Sprintf("holding back: %q holds the Lease %s/%s and %s. Stop that operator, or give the two different namespaces with --watch-namespace. "+
		"If it manages none of ours, pass --ignore-leases-in=%[2]s", r.holder, r.namespace, rbac.LeaseName, r.why)
}

// rivals keeps the list of the operators that hold this one back.
type rivals struct {
	me      *candidate
	leases  *leaseWatch
	ignored []string
	active  changing[[]rival]
	// known is what was found out about the holder in each namespace. Only review uses it.
	known map[string]acquaintance
}

type acquaintance struct {
	holder string
	reach  *reach
	// expired is the version of the Lease that is known to have run out.
	expired string
}

// start returns once the present rivals are known, and keeps following them.
func (r *rivals) start(ctx context.Context, running *sync.WaitGroup) {
	for _, namespace := range r.visible(ctx) {
		r.leases.start(ctx, running, namespace)
	}
	changed, due := r.review(ctx)
	running.Go(func() {
		for {
			select {
			case <-changed:
			case <-due:
			case <-ctx.Done():
				return
			}
			changed, due = r.review(ctx)
		}
	})
}

// visible returns the namespaces to look for Leases in: all, unless our roles end at the managed ones.
func (r *rivals) visible(ctx context.Context) []string {
	everywhere := len(r.me.managed) == 0
	if !everywhere {
		question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: coordinationv1.GroupName, Resource: "leases", Name: rbac.LeaseName},
		}}
		_ = wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (bool, error) {
			request, cancel := context.WithTimeout(ctx, leaseTimeout)
			defer cancel()
			answer, err := r.me.client.AuthorizationV1().SelfSubjectAccessReviews().Create(request, question, metav1.CreateOptions{})
			everywhere = err == nil && answer.Status.Allowed
			if err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "cannot find out where to look for other operators")
			}
			return err == nil || final(err), nil
		})
	}
	if everywhere {
		return []string{metav1.NamespaceAll}
	}
	return slices.DeleteFunc(slices.Clone(r.me.managed), func(namespace string) bool { return slices.Contains(r.ignored, namespace) })
}

// review brings the list up to date, and says when to do so again.
func (r *rivals) review(ctx context.Context) (changed <-chan struct{}, due <-chan time.Time) {
	seen, changed := r.leases.seen.get()
	var (
		active []rival
		next   time.Time
		known  = map[string]acquaintance{}
	)
	for _, namespace := range slices.Sorted(maps.Keys(seen)) {
		last, a := seen[namespace], r.known[namespace]
		if last.holder() == "" || slices.Contains(r.ignored, namespace) || abandoned(last) {
			continue
		}
		if a.holder != last.holder() {
			a = acquaintance{holder: last.holder()}
		}
		if why := r.judge(ctx, last, &a); why != "" {
			active = append(active, rival{namespace, a.holder, why})
			next = children.Earliest(next, last.expires())
			if next.Before(time.Now()) {
				next = time.Now().Add(retryPeriod)
			}
		}
		known[namespace] = a
	}
	r.known = known
	r.publish(ctx, active)
	if !next.IsZero() {
		due = time.After(time.Until(next))
	}
	return changed, due
}

func abandoned(s sighting) bool {
	renewed := s.lease.Spec.RenewTime
	return s.first && renewed != nil && s.at.Sub(renewed.Time) > s.duration()+clockSkew
}

// judge returns why a Lease's holder is a rival, or "" if it is none.
func (r *rivals) judge(ctx context.Context, last sighting, a *acquaintance) string {
	if a.expired == last.lease.ResourceVersion {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	if a.reach == nil || a.reach.askAgain {
		a.reach = new(r.reachOf(ctx, last))
	}
	why := a.reach.overlap(r.me.managed)
	if why == "" || time.Now().Before(last.expires()) {
		return why
	}
	// Silence may also be that of a broken watch.
	live, err := r.me.client.CoordinationV1().Leases(last.lease.Namespace).List(ctx, metav1.ListOptions{FieldSelector: byLeaseName})
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot confirm that another operator's Lease has run out", "namespace", last.lease.Namespace)
		return why
	}
	if len(live.Items) > 0 && live.Items[0].ResourceVersion != last.lease.ResourceVersion {
		r.leases.note(&live.Items[0])
		return why
	}
	a.expired = last.lease.ResourceVersion
	return ""
}

func (r *rivals) publish(ctx context.Context, active []rival) {
	before, _ := r.active.get()
	if slices.Equal(before, active) || ctx.Err() != nil {
		return
	}
	r.active.update(func([]rival) []rival { return active })
	for _, rival := range active {
		if !slices.Contains(before, rival) {
			log.FromContext(ctx).Error(nil, rival.String(), "namespace", rival.namespace, "holder", rival.holder)
			r.me.record(ctx, corev1.EventTypeWarning, "HeldBack", rival.String())
		}
	}
	if len(active) == 0 {
		const message = "no longer holding back: no other operator leads for our namespaces"
		log.FromContext(ctx).Info(message)
		r.me.record(ctx, corev1.EventTypeNormal, "Resumed", message)
	}
}

// await waits until there is a rival, or none. It returns false if ctx ends first.
func (r *rivals) await(ctx context.Context, some bool) bool {
	return r.active.await(ctx, func(active []rival) bool { return (len(active) > 0) == some })
}

// Describe implements prometheus.Collector.
func (r *rivals) Describe(out chan<- *prometheus.Desc) { out <- heldBackMetric }

// Collect implements prometheus.Collector.
func (r *rivals) Collect(out chan<- prometheus.Metric) {
	active, _ := r.active.get()
	for _, rival := range active {
		out <- prometheus.MustNewConstMetric(heldBackMetric, prometheus.GaugeValue, 1, rival.namespace, strings.ToValidUTF8(rival.holder, "?"))
	}
}

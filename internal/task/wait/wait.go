// Package wait waits for a RayCluster, and says all the while what it is waiting for.
package wait

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// interval is the pause between two reads. Unlike a watch, polling needs only the right to get.
const interval = 500 * time.Millisecond

// Look reads the present state once. While the wait goes on, it gives the reason.
type Look func(context.Context) (done bool, reason string, err error)

// Final marks an error of a Look that waiting cannot mend.
func Final(err error) error { return finalError{err} }

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Until looks until the wait is over, and calls show with each new reason. It outlasts an API server
// that is away, but not an error that is Final, a refusal or a missing object. A timeout of 0 is none.
func Until(ctx context.Context, timeout time.Duration, show func(reason string), look Look) error {
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	last := "the API server has not answered"
	for {
		done, reason, err := look(limited)
		switch {
		case err == nil && done:
			return nil
		case errors.As(err, new(finalError)), apierrors.IsNotFound(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return err
		case err != nil && nearEnd(limited):
			reason = last
		case err != nil:
			reason = "cannot read the state: " + err.Error()
		}
		if reason != last {
			last = reason
			show(reason)
		}
		if !Pause(limited, interval) {
			break
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("stopped waiting (%w): %s", ctx.Err(), last)
	}
	return fmt.Errorf("timed out after %s: %s", timeout, last)
}

// Pause sleeps, and returns false if the context ends first.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// nearEnd reports whether a request may have failed only because the wait is ending.
func nearEnd(ctx context.Context) bool {
	deadline, limited := ctx.Deadline()
	return ctx.Err() != nil || limited && time.Until(deadline) < interval
}

// Cluster waits until a cluster is provisioned.
func Cluster(ctx context.Context, reader client.Reader, key client.ObjectKey, timeout time.Duration, show func(reason string)) error {
	return Until(ctx, timeout, show, func(ctx context.Context) (bool, string, error) {
		var cluster rayv1.RayCluster
		if err := reader.Get(ctx, key, &cluster); err != nil {
			return false, "", err
		}
		return Provisioned(&cluster)
	})
}

// Provisioned answers as a Look does, and is done once all the cluster's Pods have been ready.
func Provisioned(c *rayv1.RayCluster) (done bool, reason string, err error) {
	status, cause := &c.Status, Cause(c)
	stalled := diagnose.FirstTrue(status.Conditions, rayv1.ConditionStalled)
	// KubeRay writes no conditions when its feature gate for them is off.
	readyByState := len(status.Conditions) == 0 && status.State == rayv1.ClusterReady
	switch {
	case c.DeletionTimestamp != nil:
		return false, "", Final(errors.New("the cluster is being deleted"))
	case meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionProvisioned), readyByState:
		return true, "", nil
	case stalled != nil && stalled.ObservedGeneration == c.Generation:
		return false, "", Final(errors.New(sentence(stalled)))
	case cause == nil:
		return false, "the operator has yet to report the cluster as provisioned", nil
	case cause.Reason == rayv1.ReasonNoStatus:
		return false, cause.Message, nil
	}
	return false, fmt.Sprintf("%d of %d workers ready; %s", status.ReadyWorkerReplicas, status.DesiredWorkerReplicas, sentence(cause)), nil
}

// Unseen is the cause of an object with no status.
func Unseen() *metav1.Condition {
	const message = "no operator has reported on it yet; if this lasts, run `raykeeper doctor`"
	return &metav1.Condition{Reason: rayv1.ReasonNoStatus, Message: message}
}

// ErrInterrupted is context.Canceled in words for the person who pressed Ctrl-C.
var ErrInterrupted error = interruption{}

type interruption struct{}

func (interruption) Error() string { return "interrupted" }
func (interruption) Unwrap() error { return context.Canceled }

// Cause returns why a cluster is not ready, or nil if it is. It reads KubeRay's status too.
func Cause(c *rayv1.RayCluster) *metav1.Condition {
	list := c.Status.Conditions
	if ready := meta.FindStatusCondition(list, rayv1.ConditionReady); ready != nil {
		if ready.Status == metav1.ConditionTrue {
			return nil
		}
		return ready
	}
	if holds := diagnose.FirstTrue(list, rayv1.ConditionSuspended, rayv1.ConditionSuspending, rayv1.ConditionReplicaFailure); holds != nil {
		return holds
	}
	for _, kind := range []string{rayv1.ConditionHeadPodReady, rayv1.ConditionProvisioned} {
		if meta.IsStatusConditionFalse(list, kind) {
			return meta.FindStatusCondition(list, kind)
		}
	}
	switch {
	case c.Status.State == rayv1.ClusterSuspended:
		return &metav1.Condition{Reason: rayv1.ReasonSuspended}
	case len(list) > 0 || c.Status.State == rayv1.ClusterReady:
		return nil
	case c.Status.LastUpdateTime != nil:
		return &metav1.Condition{Reason: rayv1.ReasonStarting, Message: c.Status.Reason}
	}
	return Unseen()
}

func sentence(c *metav1.Condition) string {
	return strings.TrimSuffix(c.Reason+": "+diagnose.Quote(c.Message), ": ")
}

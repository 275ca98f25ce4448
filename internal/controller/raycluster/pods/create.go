package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

// errOvertaken means that the cache's cluster is out of date, and so a watch event is on its way.
var errOvertaken = errors.New("the cluster has changed")

// createAll creates what is missing. If the head is refused, no worker may take its quota.
func (a *applier) createAll(ctx context.Context, creations []creation) {
	var made []*corev1.Pod
	a.RefusedGroups = map[string]diagnose.Finding{}
	for _, missing := range creations {
		group, failure, event := rayv1.HeadGroupName, rayv1.ReasonFailedCreateHeadPod, "FailedToCreateHeadPod"
		if missing.group != nil {
			group, failure, event = missing.group.GroupName, rayv1.ReasonFailedCreateWorkerPod, "FailedToCreateWorkerPod"
		}
		var overtaken bool
		refusal := a.pass.Request(ctx, diagnose.Subject(group)+": cannot create a Pod", event, func() error {
			pods, err := a.createGroup(ctx, missing)
			made = append(made, pods...)
			overtaken = errors.Is(err, errOvertaken)
			if overtaken {
				return nil
			}
			return err
		})
		a.noteFailure(failure, refusal)
		if overtaken || (refusal != nil && missing.group == nil) {
			break
		}
		if refusal != nil && refusal.Reason != rayv1.ReasonAPIError {
			a.RefusedGroups[group] = *refusal
		}
	}
	announceCreated(ctx, a.pass, made)
}

func (a *applier) createGroup(ctx context.Context, missing creation) ([]*corev1.Pod, error) {
	template := a.template(missing.group)
	if err := a.checkAccount(ctx, template); err != nil {
		return nil, err
	}
	reservations, err := a.reserve(ctx, missing, template)
	if err != nil {
		return nil, err
	}
	made, err := inBatches(reservations, func(reserved *corev1.Pod) error {
		if a.dryRunFirst {
			if err := a.dryRun(ctx, reserved, template); err != nil {
				return err
			}
		}
		return a.create(ctx, reserved, template)
	})
	if _, altered := errors.AsType[*diagnose.Altered](err); altered {
		a.dryRunFirst = true
	}
	return made, err
}

// template builds the Pod of a worker group, or for nil the head, from the present spec.
func (a *applier) template(group *rayv1.WorkerGroupSpec) (pod *corev1.Pod) {
	if group != nil {
		pod = desired.WorkerPod(a.seen.AsStarted(), group, a.seen.Options)
	} else {
		pod = desired.HeadPod(a.seen.RayCluster, a.seen.Options)
	}
	if group == nil && countsFailedStarts(a.seen) && a.failedStarts > 0 {
		pod.Annotations[rayv1.AnnotationFailedStarts] = strconv.Itoa(a.failedStarts)
	}
	gang.MarkPod(pod, a.seen.RayCluster, a.seen.Options)
	return pod
}

func (a *applier) checkAccount(ctx context.Context, template *corev1.Pod) error {
	name := template.Spec.ServiceAccountName
	generated := raypod.IsHead(template) && desired.ServiceAccount(a.seen.RayCluster) != nil
	if name == "" || name == "default" || generated {
		return nil
	}
	return children.ConfirmAccount(ctx, a.pass.Client, children.Key(template, name))
}

// reserve yields the Pods to create: first those that have names, then new ones.
func (a *applier) reserve(ctx context.Context, missing creation, template *corev1.Pod) (iter.Seq[*corev1.Pod], error) {
	if missing.group != nil {
		return a.Tracker.reserveWorkers(template, missing), nil
	}
	if len(missing.newReplicas) == 0 {
		return slices.Values(missing.reserved), nil
	}
	first := !a.hadHead && a.seen.Status.ObservedGeneration <= 0
	if !first {
		// Users delete a head to apply an edit, and the two changes arrive by different watches, in either order.
		if stale, err := a.pass.Stale(ctx); stale || err != nil {
			return nil, cmp.Or(err, errOvertaken)
		}
		if found, err := HeadExists(ctx, a.pass, a.seen); found || err != nil {
			return slices.Values(missing.reserved), err
		}
	}
	a.hadHead = true
	return slices.Values(a.Tracker.reserveHead(template, a.seen.UID, first)), nil
}

func (a *applier) create(ctx context.Context, reserved, template *corev1.Pod) error {
	if !a.Tracker.sending(reserved) {
		return nil
	}
	pod := fillIn(reserved, template)
	err := a.pass.Client.Create(ctx, pod)
	if apierrors.IsAlreadyExists(err) {
		pod = &corev1.Pod{}
		err = a.pass.Client.Live.Get(ctx, client.ObjectKeyFromObject(reserved), pod)
		if err != nil {
			a.Tracker.failed(reserved, true)
			return fmt.Errorf("looking for Pod %s, which is said to exist: %w", reserved.Name, err)
		}
		if !controlledBy(pod, a.seen.UID) || (clusterOf(pod) != clusterOf(reserved) && !a.Tracker.uncertain(reserved)) {
			a.Tracker.drop(reserved)
			return children.Clash(pod)
		}
	}
	if err != nil {
		a.Tracker.failed(reserved, !surelyRefused(err))
		return err
	}
	if alteration := altered(reserved, pod); alteration != nil {
		return errors.Join(alteration, a.discard(ctx, reserved, pod))
	}
	a.Tracker.created(reserved, raypod.Trim(pod))
	return nil
}

// surelyRefused reports whether a failed write is known to have stored nothing.
func surelyRefused(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code >= http.StatusBadRequest && status.Status().Code < http.StatusRequestTimeout
}

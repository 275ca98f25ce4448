package raycluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// errOvertaken means that the cache's cluster is out of date, and so a watch event is on its way.
var errOvertaken = errors.New("the cluster has changed")

// createPods creates what is missing. If the head is refused, no worker may take its quota.
func (p *pass) createPods(ctx context.Context, creations []creation, seen observed) {
	var made []*corev1.Pod
	p.refusedGroups = map[string]diagnose.Finding{}
	for _, missing := range creations {
		group, failure := rayv1.HeadGroupName, rayv1.ReasonFailedCreateHeadPod
		if missing.group != nil {
			group, failure = missing.group.GroupName, rayv1.ReasonFailedCreateWorkerPod
		}
		var overtaken bool
		blocked := p.try(ctx, "create/"+group, failure, func() *diagnose.Finding {
			pods, err := p.createGroup(ctx, missing, seen)
			made = append(made, pods...)
			overtaken = errors.Is(err, errOvertaken)
			if overtaken {
				return nil
			}
			return diagnose.Refused(diagnose.Subject(group)+": cannot create a Pod", err)
		})
		if overtaken || (blocked && missing.group == nil) {
			break
		} else if blocked && p.blocked[len(p.blocked)-1].Reason != rayv1.ReasonAPIError {
			p.refusedGroups[group] = p.blocked[len(p.blocked)-1]
		}
	}
	p.announceCreated(ctx, made)
}

func (p *pass) createGroup(ctx context.Context, missing creation, seen observed) ([]*corev1.Pod, error) {
	var model *corev1.Pod
	if missing.group == nil {
		model = desired.HeadPod(p.cluster, p.options)
		if countsFailedStarts(p.cluster) && p.memory.failedStarts > 0 {
			model.Annotations[rayv1.AnnotationFailedStarts] = strconv.Itoa(p.memory.failedStarts)
		}
	} else {
		model = desired.WorkerPod(seen.asStarted(p.cluster), missing.group, p.options)
	}
	p.joinGang(model)
	if err := p.checkAccount(ctx, model); err != nil {
		return nil, err
	}
	places, err := p.placesFor(ctx, missing, model)
	if err != nil {
		return nil, err
	}
	suspicious := p.memory.displacing
	made, err := inBatches(places, func(place *corev1.Pod) error {
		if suspicious {
			if err := p.checkAdmission(ctx, place, model); err != nil {
				return err
			}
		}
		return p.createPod(ctx, place, model)
	})
	if _, altered := errors.AsType[*diagnose.Altered](err); altered {
		p.memory.displacing = true
	}
	return made, err
}

// placesFor yields the Pods to create: first those that have names, then new ones.
func (p *pass) placesFor(ctx context.Context, missing creation, model *corev1.Pod) (iter.Seq[*corev1.Pod], error) {
	if missing.group != nil {
		return p.workerPlaces(model, missing), nil
	}
	if len(missing.fresh) == 0 {
		return slices.Values(missing.owed), nil
	}
	first := !p.memory.hadHead && p.cluster.Status.ObservedGeneration <= 0
	if !first {
		if err := p.checkCurrent(ctx); err != nil {
			return nil, err
		}
		if found, err := p.headExists(ctx); found || err != nil {
			return slices.Values(missing.owed), err
		}
	}
	return slices.Values(p.nameHead(model, first)), nil
}

// checkAccount looks up a ServiceAccount that the user named, since the admission plugin that
// would refuse the Pod can be off.
func (p *pass) checkAccount(ctx context.Context, model *corev1.Pod) error {
	key := client.ObjectKey{Namespace: model.Namespace, Name: model.Spec.ServiceAccountName}
	if key.Name == "" || key.Name == "default" || (isHead(model) && desired.ServiceAccount(p.cluster) != nil) {
		return nil
	}
	err := p.client.Live.Get(ctx, key, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return &diagnose.MissingAccount{Namespace: key.Namespace, Name: key.Name}
	}
	return err
}

// checkCurrent asks the API server itself. Users delete a head to apply an edit, and the two
// changes arrive by different watches, in either order.
func (p *pass) checkCurrent(ctx context.Context) error {
	var live apiclient.RayCluster
	err := p.client.Live.Get(ctx, client.ObjectKeyFromObject(p.object), &live)
	if client.IgnoreNotFound(err) == nil && live.ResourceVersion != p.object.ResourceVersion {
		return errOvertaken
	}
	return err
}

func (p *pass) createPod(ctx context.Context, place, model *corev1.Pod) error {
	if !p.census.sending(place) {
		return nil
	}
	pod := fillIn(place, model)
	err := p.client.Create(ctx, pod)
	if apierrors.IsAlreadyExists(err) {
		pod = &corev1.Pod{}
		err = p.client.Live.Get(ctx, client.ObjectKeyFromObject(place), pod)
		if err != nil {
			p.census.sent(place, nil, true, p.clock.Now())
			return fmt.Errorf("looking for Pod %s, which is said to exist: %w", place.Name, err)
		}
		if !controlledBy(pod, p.cluster.UID) || (clusterOf(pod) != clusterOf(place) && !p.census.uncertain(place)) {
			p.census.drop(place)
			return &diagnose.Clash{Kind: "Pod", Name: pod.Name, Controller: metav1.GetControllerOf(pod)}
		}
	}
	if err != nil {
		p.census.sent(place, nil, !surelyRefused(err), p.clock.Now())
		return err
	}
	if altered := displaced(place, pod); altered != nil {
		return errors.Join(altered, p.discard(ctx, place, pod))
	}
	p.census.sent(place, TrimPod(pod), false, p.clock.Now())
	return nil
}

// discard deletes a Pod that admission has displaced. If that fails, the next create finds it again.
func (p *pass) discard(ctx context.Context, place, pod *corev1.Pod) error {
	if err := p.client.Remove(ctx, pod); err != nil {
		p.census.sent(place, nil, true, p.clock.Now())
		return err
	}
	p.census.drop(place)
	p.census.deleted(pod)
	return nil
}

// surelyRefused reports whether a failed write is known to have stored nothing.
func surelyRefused(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code >= http.StatusBadRequest && status.Status().Code < http.StatusRequestTimeout
}

package rayjob

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// writeMetadata writes the job's own metadata. Its errors end the pass, since later steps depend on it.
func (p *pass) writeMetadata(ctx context.Context, plan plan) error {
	var changes []apiclient.Change
	switch held := slices.Contains(p.job.Finalizers, rayv1.FinalizerJob); {
	case held && plan.letItGo:
		rest := slices.DeleteFunc(slices.Clone(p.job.Finalizers), func(name string) bool { return name == rayv1.FinalizerJob })
		changes = append(changes, apiclient.Change{Path: "/metadata/finalizers", Value: rest})
	case !held && p.job.DeletionTimestamp == nil && plan.status.RayClusterName != "" && !finished(plan.status.JobDeploymentStatus):
		changes = append(changes, apiclient.Change{Path: "/metadata/finalizers", Value: append(slices.Clone(p.job.Finalizers), rayv1.FinalizerJob)})
	}
	annotations := map[string]string{}
	maps.Copy(annotations, p.job.Annotations)
	if plan.bind != nil {
		text, _ := json.Marshal(plan.bind) // Strings and numbers always encode.
		annotations[rayv1.AnnotationAttempt] = string(text)
	}
	if text, due := dueRecord(p.job); due && !plan.removeSelf {
		annotations[rayv1.AnnotationRecord] = text
	}
	if !maps.Equal(annotations, p.job.Annotations) {
		changes = append(changes, apiclient.Change{Path: "/metadata/annotations", Value: annotations})
	}
	if len(changes) == 0 {
		return nil
	}
	p.job.Annotations = annotations
	return p.client.PatchFields(ctx, p.object, changes...)
}

// apply acts on the job's children. A failed action becomes a finding, and is tried again with back-off.
func (p *pass) apply(ctx context.Context, plan plan) {
	mayStart := p.keepGang(ctx, plan)
	if plan.createCluster && mayStart {
		p.create(ctx, "RayCluster", &apiclient.RayCluster{RayCluster: *p.newCluster()})
	}
	if plan.launch && p.mode() == rayv1.SidecarMode {
		p.try(ctx, "FailedToUpdateHeadPod", "cannot signal the submitter sidecar", func() error {
			return p.client.AnnotatePod(ctx, p.head, rayv1.AnnotationSubmit, p.attempt.Session)
		})
	} else if plan.launch && mayStart {
		p.create(ctx, "RayJobSubmitter", p.newSubmitter())
	}
	if plan.keepService {
		p.keepHeadService(ctx)
	}
	if plan.adoptCluster {
		p.adopt(ctx, "RayCluster", p.clusterObject)
	}
	p.applyToSubmitter(ctx, plan)
	if plan.removeService {
		p.remove(ctx, "Service", p.service)
	}
	if plan.removeCluster {
		p.remove(ctx, "RayCluster", p.clusterObject)
	}
	if plan.suspendWorkers {
		p.suspendWorkers(ctx)
	}
	if plan.removeSelf {
		p.remove(ctx, "RayJob", p.object)
	}
	p.removeStrays(ctx)
}

func (p *pass) applyToSubmitter(ctx context.Context, plan plan) {
	switch s := p.submitter; {
	case plan.adoptSubmitter:
		p.adopt(ctx, "RayJobSubmitter", s.orphan)
	case plan.removeOrphan:
		p.remove(ctx, "RayJobSubmitter", s.orphan)
	case plan.removeSubmitter:
		p.remove(ctx, "RayJobSubmitter", s.job)
	case plan.dismissSubmitter:
		p.try(ctx, "FailedToUpdateRayJobSubmitter", "cannot tell the submitter to end", func() (err error) {
			for _, pod := range s.pods {
				if _, told := pod.Annotations[rayv1.AnnotationDismissed]; !told {
					err = errors.Join(err, p.client.AnnotatePod(ctx, pod, rayv1.AnnotationDismissed, "true"))
				}
			}
			return err
		})
	case plan.retireSubmitter && s.job.Labels[rayv1.LabelRetired] == "":
		p.retireSubmitter(ctx)
	}
}

// retireSubmitter only saves memory, so a failure is not worth an event or a retry of its own.
func (p *pass) retireSubmitter(ctx context.Context) {
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "labels": {%q: "true"}}}`, p.submitter.job.UID, rayv1.LabelRetired)
	if err := p.client.Patch(ctx, p.submitter.job.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); err != nil {
		log.FromContext(ctx).V(1).Info("cannot label the submitter's Job", "error", err)
	}
}

func (p *pass) adopt(ctx context.Context, noun string, orphan client.Object) {
	name := children.Kind(orphan) + " " + orphan.GetName()
	p.try(ctx, "FailedToAdopt"+noun, "cannot adopt "+name, func() error {
		adopted, err := children.Adopt(ctx, p.client, p.object, orphan)
		if adopted > 0 {
			p.announce(ctx, corev1.EventTypeNormal, "Adopted"+noun, "adopted "+name+", which had no owner")
		}
		return err
	})
}

func (p *pass) try(ctx context.Context, event, attempt string, do func() error) {
	finding, news := p.memory.Retries.Try(event, p.now, func() *diagnose.Finding { return diagnose.Refused(attempt, do()) })
	if finding == nil {
		return
	}
	p.blocked = append(p.blocked, *finding)
	if news && ctx.Err() == nil {
		p.announce(ctx, corev1.EventTypeWarning, event, finding.String())
	}
}

// create makes or mends a child. noun is its name in KubeRay's event reasons.
func (p *pass) create(ctx context.Context, noun string, want client.Object) {
	name := children.Kind(want) + " " + want.GetName()
	p.try(ctx, "FailedToCreate"+noun, "cannot create "+name, func() error {
		_, action, err := children.Ensure(ctx, p.client, want)
		if err == nil && action == children.Create && noun != "Service" {
			p.announce(ctx, corev1.EventTypeNormal, "Created"+noun, "created "+name)
		}
		return err
	})
}

func (p *pass) remove(ctx context.Context, noun string, object client.Object) {
	if object.GetDeletionTimestamp() != nil || p.memory.Removed[object.GetUID()] {
		return
	}
	name := children.Kind(object) + " " + object.GetName()
	p.try(ctx, "FailedToDelete"+noun, "cannot delete "+name, func() error {
		err := p.client.Remove(ctx, object)
		p.memory.Removed[object.GetUID()] = err == nil
		if err == nil && noun != "Service" {
			p.announce(ctx, corev1.EventTypeNormal, "Deleted"+noun, "deleted "+name)
		}
		return err
	})
}

func (p *pass) suspendWorkers(ctx context.Context) {
	var changes []apiclient.Change
	for i, group := range p.cluster.Spec.WorkerGroupSpecs {
		if !ptr.Deref(group.Suspend, false) {
			changes = append(changes, apiclient.Change{Path: fmt.Sprintf("/spec/workerGroupSpecs/%d/suspend", i), Value: true})
		}
	}
	if len(changes) == 0 {
		return
	}
	p.try(ctx, "FailedToUpdateRayCluster", "cannot suspend the workers of RayCluster "+p.cluster.Name, func() error {
		_, err := p.client.PatchSpec(ctx, p.clusterObject, changes...)
		if err == nil {
			p.announce(ctx, corev1.EventTypeNormal, "UpdatedRayCluster", "suspended the workers of RayCluster "+p.cluster.Name)
		}
		return err
	})
}

// removeStrays deletes a cluster of an earlier attempt, whose create landed after its teardown.
func (p *pass) removeStrays(ctx context.Context) {
	var clusters apiclient.List[apiclient.RayCluster, *apiclient.RayCluster]
	p.try(ctx, "FailedToListRayClusters", "cannot list the job's clusters", func() error {
		return p.client.List(ctx, &clusters, client.InNamespace(p.job.Namespace),
			client.MatchingFields{children.ControllerIndex: string(p.job.UID)}, client.UnsafeDisableDeepCopy)
	})
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; cluster.Name != p.job.Status.RayClusterName && p.job.Status.JobDeploymentStatus != "" && p.statusIsCurrent(ctx) {
			p.remove(ctx, "RayCluster", cluster)
		}
	}
}

// statusIsCurrent asks the API server: to a stale job, its next attempt's cluster looks like a stray.
func (p *pass) statusIsCurrent(ctx context.Context) bool {
	var live apiclient.RayJob
	return p.client.Live.Get(ctx, client.ObjectKeyFromObject(p.job), &live) == nil && live.Status.RayClusterName == p.job.Status.RayClusterName
}

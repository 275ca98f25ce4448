package rayjob

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// writer makes the requests of one plan. One that is refused becomes a finding of the pass, and is
// tried again with back-off.
type writer struct {
	pass    *reconcile.Pass
	job     *apiclient.RayJob
	options desired.Options
}

// apply carries out a plan. proceed is false if no status may be stored afterwards: the job is going,
// or its metadata, on which the new status relies, could not be written.
func (w writer) apply(ctx context.Context, seen observation, plan plan) (proceed bool, err error) {
	mayCreate := w.applyPodGroup(ctx, plan.podGroup)
	if plan.createCluster && mayCreate {
		w.create(ctx, &apiclient.RayCluster{RayCluster: *seen.newCluster(w.options)})
	}
	if plan.launchSubmitter && seen.mode() == rayv1.SidecarMode {
		w.pass.Request(ctx, "cannot signal the submitter sidecar", "FailedToUpdateHeadPod", func() error {
			return w.pass.Client.AnnotatePod(ctx, seen.head, rayv1.AnnotationSubmit, seen.attempt.Session)
		})
	} else if plan.launchSubmitter && mayCreate {
		w.create(ctx, seen.newSubmitter(w.options))
	}
	if plan.keepService {
		w.keepService(ctx, seen)
	}
	if plan.adoptCluster {
		w.adopt(ctx, seen.storedCluster)
	}
	w.applySubmitter(ctx, seen.submitter, plan)
	if (plan.removeSelf || plan.removeFinalizer) && !w.clusterCopied(ctx, seen) {
		plan.removeSelf, plan.removeFinalizer = false, false
	}
	w.applyRemovals(ctx, seen, plan)

	err = w.writeMetadata(ctx, plan)
	return err == nil && !plan.removeFinalizer && !plan.removeSelf, apiclient.IgnoreOvertaken(err)
}

// clusterCopied reports whether the job may go, and so take its own cluster with it.
func (w writer) clusterCopied(ctx context.Context, seen observation) bool {
	return !seen.ownedCluster || seen.storedCluster.DeletionTimestamp != nil || w.pass.Copied(ctx, seen.storedCluster)
}

// applyPodGroup reports whether the group's members may be created.
func (w writer) applyPodGroup(ctx context.Context, plan podGroupPlan) (mayCreate bool) {
	if plan.action == leavePodGroup {
		return true
	}
	want := plan.want.Object
	if plan.action != ensurePodGroup {
		have := children.Blank(want)
		if w.pass.Client.Fresh(ctx, client.ObjectKeyFromObject(want), have) != nil || !metav1.IsControlledBy(have, w.job) {
			return true
		}
		if plan.action == removePodGroup {
			w.remove(ctx, have)
			return true
		}
	}
	failure := fmt.Sprintf("cannot keep PodGroup %s (%s)", want.GetName(), want.GetAPIVersion())
	refusal := w.pass.Request(ctx, failure, "FailedToCreatePodGroup", func() error {
		_, err := children.EnsurePartial(ctx, w.pass.Client, plan.want)
		return err
	})
	return refusal == nil
}

// keepService creates or updates the job's head Service. KubeRay's keeps its spec.
func (w writer) keepService(ctx context.Context, seen observation) {
	want := desired.JobHeadService(seen.job, seen.cluster, w.options)
	if seen.inherited != nil {
		refusal := w.pass.Request(ctx, "cannot read Service "+want.Name, "FailedToGetService", func() (err error) {
			want, _, err = children.AsFound(ctx, w.pass.Client, want)
			return err
		})
		if refusal != nil {
			return
		}
	}
	w.create(ctx, want)
}

func (w writer) applySubmitter(ctx context.Context, s submitter, plan plan) {
	switch {
	case plan.adoptSubmitter:
		w.adopt(ctx, s.orphan)
	case plan.removeOrphan:
		w.remove(ctx, s.orphan)
	case plan.removeSubmitter:
		w.remove(ctx, s.job)
	case plan.dismissSubmitter:
		w.pass.Request(ctx, "cannot tell the submitter to end", "FailedToUpdateRayJobSubmitter", func() (err error) {
			for _, pod := range s.pods {
				if !metav1.HasAnnotation(pod.ObjectMeta, rayv1.AnnotationDismissed) {
					err = errors.Join(err, w.pass.Client.AnnotatePod(ctx, pod, rayv1.AnnotationDismissed, "true"))
				}
			}
			return err
		})
	case plan.retireSubmitter && s.job.Labels[rayv1.LabelRetired] == "":
		// The label only saves memory, so a failure is not worth an event or a retry of its own.
		patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "labels": {%q: "true"}}}`, s.job.UID, rayv1.LabelRetired)
		if err := w.pass.Client.Patch(ctx, s.job.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); err != nil {
			log.FromContext(ctx).V(1).Info("cannot label the submitter's Job", "error", err)
		}
	}
}

func (w writer) applyRemovals(ctx context.Context, seen observation, plan plan) {
	if plan.removeService {
		w.remove(ctx, seen.service)
	}
	if plan.removeCluster {
		w.remove(ctx, seen.storedCluster)
	}
	if plan.suspendWorkers {
		w.suspendWorkers(ctx, seen.storedCluster)
	}
	if plan.removeSelf {
		w.remove(ctx, w.job)
	}
	for _, stray := range seen.strayClusters {
		w.remove(ctx, stray)
	}
}

func (w writer) suspendWorkers(ctx context.Context, cluster *apiclient.RayCluster) {
	var changes []apiclient.Change
	for i, group := range cluster.Spec.WorkerGroupSpecs {
		if !ptr.Deref(group.Suspend, false) {
			changes = append(changes, apiclient.Change{Path: fmt.Sprintf("/spec/workerGroupSpecs/%d/suspend", i), Value: true})
		}
	}
	if len(changes) == 0 {
		return
	}
	w.pass.Request(ctx, "cannot suspend the workers of RayCluster "+cluster.Name, "FailedToUpdateRayCluster", func() error {
		_, err := w.pass.Client.PatchSpec(ctx, cluster, changes...)
		if err == nil {
			w.pass.Note(ctx, "UpdatedRayCluster", "suspended the workers of RayCluster %s", cluster.Name)
		}
		return err
	})
}

// writeMetadata also updates the pass's copy of the job, which a second plan may read.
func (w writer) writeMetadata(ctx context.Context, plan plan) error {
	var changes []apiclient.Change
	if finalizers := wantedFinalizers(&w.job.RayJob, plan); !slices.Equal(finalizers, w.job.Finalizers) {
		changes = append(changes, apiclient.Change{Path: "/metadata/finalizers", Value: finalizers})
	}
	if annotations := wantedAnnotations(&w.job.RayJob, plan); !maps.Equal(annotations, w.job.Annotations) {
		changes = append(changes, apiclient.Change{Path: "/metadata/annotations", Value: annotations})
		w.job.Annotations = annotations
	}
	if len(changes) == 0 {
		return nil
	}
	return w.pass.Client.PatchFields(ctx, w.job, changes...)
}

// create makes a child, or updates the one that exists. A Service gets no event unless that fails.
func (w writer) create(ctx context.Context, want client.Object) {
	noun, name := describe(want)
	w.pass.Request(ctx, "cannot create "+name, "FailedToCreate"+noun, func() error {
		_, action, err := children.Ensure(ctx, w.pass.Client, want)
		if err == nil && action == children.Create && noun != "Service" {
			w.pass.Note(ctx, "Created"+noun, "created %s", name)
		}
		return err
	})
}

func (w writer) adopt(ctx context.Context, orphan client.Object) {
	noun, name := describe(orphan)
	w.pass.Request(ctx, "cannot adopt "+name, "FailedToAdopt"+noun, func() error {
		adopted, err := children.Adopt(ctx, w.pass.Client, w.job, orphan)
		if adopted > 0 {
			w.pass.Note(ctx, "Adopted"+noun, "adopted %s, which had no owner", name)
		}
		return err
	})
}

func (w writer) remove(ctx context.Context, object client.Object) {
	noun, name := describe(object)
	w.pass.Request(ctx, "cannot delete "+name, "FailedToDelete"+noun, func() error {
		deleted, err := w.pass.Delete(ctx, object)
		if deleted && noun != "Service" {
			w.pass.Note(ctx, "Deleted"+noun, "deleted %s", name)
		}
		return err
	})
}

// describe returns what KubeRay's event reasons call a child, and its kind and name for a message.
func describe(child client.Object) (noun, name string) {
	kind := children.Kind(child)
	name = kind + " " + child.GetName()
	if kind == "Job" {
		return "RayJobSubmitter", name
	}
	return kind, name
}

// Package scale changes the worker groups of a live RayCluster.
package scale

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

const (
	groupsPath = "/spec/workerGroupSpecs"
	maxTries   = 20
)

// Edit is a change to a cluster, with what to tell the user.
type Edit struct {
	Changes []apiclient.Change
	// Summary has an entry for each field that changes.
	Summary  []string
	Warnings []string
}

func (e *Edit) warn(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

// Plan decides on an edit, and makes it in the cluster that it is given.
type Plan func(*rayv1.RayCluster) (Edit, error)

// Apply patches only the fields that the plan changes, and only if the spec is still the one that the
// plan saw. If somebody else got in between, it plans again.
func Apply(ctx context.Context, c client.Client, key client.ObjectKey, plan Plan) (Edit, error) {
	var tried *apiclient.RayCluster
	var refusal error
	for range maxTries {
		cluster, err := read(ctx, c, key)
		if err != nil {
			return Edit{}, err
		}
		// A failed precondition and a refused value get the same status. If the spec is unchanged, it was the value.
		if tried != nil && tried.UID == cluster.UID && tried.Generation == cluster.Generation {
			return Edit{}, refusal
		}
		edit, err := checkedPlan(&cluster.RayCluster, plan)
		if err != nil || len(edit.Changes) == 0 {
			return edit, err
		}
		_, refusal = apiclient.NewClient(c, c).PatchSpec(ctx, &cluster.RayCluster, edit.Changes...)
		if !apierrors.IsInvalid(refusal) {
			return edit, refusal
		}
		tried = cluster
	}
	return Edit{}, fmt.Errorf("somebody else changed raycluster/%s during each of %d tries, and this edit was not made: try again",
		key.Name, maxTries)
}

func read(ctx context.Context, c client.Reader, key client.ObjectKey) (*apiclient.RayCluster, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(rayv1.GroupVersion.WithKind("RayCluster"))
	if err := c.Get(ctx, key, object); err != nil {
		return nil, err
	}
	cluster := &apiclient.RayCluster{}
	return cluster, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, cluster)
}

// checkedPlan refuses an edit that adds a validation error. Errors that were already there are only
// warnings, since otherwise no edit could fix one of two.
func checkedPlan(cluster *rayv1.RayCluster, plan Plan) (Edit, error) {
	if cluster.DeletionTimestamp != nil {
		return Edit{}, fmt.Errorf("raycluster/%s is being deleted", cluster.Name)
	}
	edited := cluster.DeepCopy()
	edit, err := plan(edited)
	if err != nil {
		return Edit{}, err
	}
	if !rayspec.Suspended(cluster) && rayspec.KueueRequeues(cluster, &cluster.Spec, &edited.Spec) {
		return Edit{}, fmt.Errorf("nothing was changed, since Kueue would delete all Pods of raycluster/%s and queue it again: "+
			"if that may happen, run `suspend` first, and `resume` afterwards. A cluster that is created with the annotation %s "+
			"can change its size as it runs", cluster.Name, rayspec.KueueElasticAnnotation)
	}
	before := validate.Cluster(cluster)
	for _, problem := range validate.Cluster(edited) {
		if !slices.ContainsFunc(before, func(old *field.Error) bool { return old.Error() == problem.Error() }) {
			return Edit{}, fmt.Errorf("the operator would refuse the result, so nothing was changed: %w", problem)
		}
		edit.warn("the operator acts on no edit until this is mended: %v", problem)
	}
	if rayspec.Suspended(cluster) {
		edit.warn("the cluster is suspended: no Pod starts until spec.suspend is false")
	}
	switch owner := metav1.GetControllerOf(cluster); {
	case owner != nil && owner.Kind == "RayService":
		edit.warn("rayservice/%s owns this cluster, and may undo the edit: for one that lasts, change its spec.rayClusterConfig",
			owner.Name)
	case owner != nil && owner.Kind == "RayJob":
		edit.warn("rayjob/%s owns this cluster: a retry of the job gets a new one, without this edit", owner.Name)
	}
	return edit, nil
}

// Append is the plan that adds the group which build returns.
func Append(build func(*rayv1.RayCluster) (group rayv1.WorkerGroupSpec, warnings []string, err error)) Plan {
	return func(cluster *rayv1.RayCluster) (Edit, error) {
		group, warnings, err := build(cluster)
		if err != nil {
			return Edit{}, err
		}
		change := apiclient.Change{Path: groupsPath + "/-", Value: group}
		if len(cluster.Spec.WorkerGroupSpecs) == 0 {
			change = apiclient.Change{Path: groupsPath, Value: []rayv1.WorkerGroupSpec{group}}
		}
		cluster.Spec.WorkerGroupSpecs = append(cluster.Spec.WorkerGroupSpecs, group)
		return Edit{Changes: []apiclient.Change{change}, Warnings: warnings}, nil
	}
}

package reconcile

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// writeDefaults gives a new object the operator's default annotations. Storing them on the object keeps a later change
// of the defaults from reaching it. It ends the pass if it writes: a watch event starts the next.
func (r *runner[O]) writeDefaults(ctx context.Context, object O) (wrote bool, err error) {
	if !isNew(object) {
		return false, nil
	}
	annotations := WithDefaults(object, r.DefaultAnnotations, r.Options)
	if len(annotations) == len(object.GetAnnotations()) {
		return false, nil
	}
	err = r.Client.PatchFields(ctx, object, apiclient.Change{Path: "/metadata/annotations", Value: annotations})
	if apiclient.IgnoreOvertaken(err) != nil {
		return true, fmt.Errorf("writing the default annotations: %w", err)
	}
	return true, nil
}

// isNew reports whether no operator has run the object yet.
func isNew(object client.Object) bool {
	if object.GetDeletionTimestamp() != nil || takeover.Of(object, children.Kind(object)) != nil {
		return false
	}
	status := statusOf(object)
	// The CRDs fill in a negative generation, and nothing else.
	if *fieldOf(status, "ObservedGeneration").(*int64) > 0 || len(*conditionsOf(status)) > 0 {
		return false
	}
	job, isJob := object.(*apiclient.RayJob)
	return !isJob || job.Status.JobDeploymentStatus == ""
}

// WithDefaults returns the object's annotations, with the defaults that are read from its kind and that it lacks.
// It leaves out one that would get the object refused, as rolling updates would under upgradeStrategy Recreate.
func WithDefaults(object client.Object, defaults map[string]string, o desired.Options) map[string]string {
	if len(defaults) == 0 {
		return object.GetAnnotations()
	}
	trial, accepted := object.DeepCopyObject().(client.Object), object.GetAnnotations()
	wasValid := Judge(object, o).Refusal == nil
	for _, entry := range annotation.Table {
		value, hasDefault := defaults[entry.Key]
		if !hasDefault || !slices.Contains(entry.On, annotation.Kind(children.Kind(object))) {
			continue
		}
		trial.SetAnnotations(labels.Merge(labels.Set{entry.Key: value}, accepted))
		if !wasValid || Judge(trial, o).Refusal == nil {
			accepted = trial.GetAnnotations()
		}
	}
	return accepted
}

package rayjob

import (
	"encoding/json"
	"maps"
	"slices"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// wantedFinalizers adds ours while there may be a job in Ray to stop, and removes it when the plan says so.
func wantedFinalizers(job *rayv1.RayJob, plan plan) []string {
	finalizers := slices.Clone(job.Finalizers)
	if plan.removeFinalizer {
		return slices.DeleteFunc(finalizers, func(name string) bool { return name == rayv1.FinalizerJob })
	}
	underWay := plan.status.RayClusterName != "" && !rayspec.JobFinished(plan.status.JobDeploymentStatus)
	if underWay && job.DeletionTimestamp == nil && !slices.Contains(finalizers, rayv1.FinalizerJob) {
		return append(finalizers, rayv1.FinalizerJob)
	}
	return finalizers
}

// wantedAnnotations adds the plan's attempt, and the record of the status that is stored.
func wantedAnnotations(job *rayv1.RayJob, plan plan) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, job.Annotations)
	if plan.bind != nil {
		text, _ := json.Marshal(plan.bind) // Strings and numbers always encode.
		annotations[rayv1.AnnotationAttempt] = string(text)
	}
	if plan.unbind {
		delete(annotations, rayv1.AnnotationAttempt)
	}
	if text, due := dueRecord(job); due && !plan.removeSelf {
		annotations[rayv1.AnnotationRecord] = text
	}
	return annotations
}

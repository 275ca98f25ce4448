// Package jobs stops a RayJob, and makes new ones from a RayJob or a RayCronJob.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const callTimeout = 30 * time.Second

// ErrDeleted is the error of Refresh for a RayJob that has gone, or is going.
var ErrDeleted = errors.New("the RayJob was deleted")

// Refresh reads the status and annotations of this very RayJob. It marks one that has gone with a deletion time.
func Refresh(ctx context.Context, reader client.Reader, job *rayv1.RayJob) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var live rayv1.RayJob
	switch err := reader.Get(ctx, client.ObjectKeyFromObject(job), &live); {
	case apierrors.IsNotFound(err), err == nil && (live.UID != job.UID || live.DeletionTimestamp != nil):
		job.DeletionTimestamp = new(job.CreationTimestamp)
		return ErrDeleted
	case err != nil:
		return err
	}
	job.Status, job.Annotations = live.Status, live.Annotations
	return nil
}

// Queued reports whether the job waits for its turn on a cluster.
func Queued(job *rayv1.RayJob) bool {
	return job.Status.JobDeploymentStatus == rayv1.JobDeploymentQueued
}

// Reason returns what the RayJob waits for, as its status gives it.
func Reason(job *rayv1.RayJob) string {
	if ready := meta.FindStatusCondition(job.Status.Conditions, rayv1.ConditionReady); ready != nil {
		return ready.Reason + ": " + ready.Message
	}
	if stage := job.Status.JobDeploymentStatus; stage != "" {
		return "the RayJob is " + string(stage)
	}
	return "no operator has seen the RayJob yet; if this lasts, run raykeeper doctor"
}

// Result says how a RayJob has ended, such as STOPPED, or Failed with the cause.
func Result(job *rayv1.RayJob) string {
	status := &job.Status
	if status.JobDeploymentStatus == rayv1.JobDeploymentComplete && status.JobStatus != "" {
		return string(status.JobStatus)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", status.JobDeploymentStatus, status.Message), ": ")
}

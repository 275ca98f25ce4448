package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// Stop asks the operator to stop this very job, and reports whether there was anything to stop.
func Stop(ctx context.Context, c client.Client, job *rayv1.RayJob) (asked bool, err error) {
	if rayspec.JobFinished(job.Status.JobDeploymentStatus) {
		return false, nil
	}
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: "true"}}}`, job.UID, rayv1.AnnotationStop)
	return true, c.Patch(ctx, job, client.RawPatch(types.MergePatchType, patch))
}

// AwaitEnd waits until a job that was asked to stop has ended. It returns ErrDeleted if the RayJob goes first, as
// when its spec says so.
func AwaitEnd(ctx context.Context, reader client.Reader, job *rayv1.RayJob, timeout time.Duration, show func(reason string)) error {
	return wait.Until(ctx, timeout, show, func(ctx context.Context) (bool, string, error) {
		err := Refresh(ctx, reader, job)
		switch {
		case errors.Is(err, ErrDeleted):
			return false, "", wait.Final(err)
		case err != nil, rayspec.JobFinished(job.Status.JobDeploymentStatus):
			return true, "", err
		case !rayspec.StopRequested(job):
			return false, "", wait.Final(fmt.Errorf("somebody has removed the annotation %s, so the job goes on", rayv1.AnnotationStop))
		}
		return false, "waiting for the job to end; " + Reason(job), nil
	})
}

package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// wholeLogTimeout is long, because Ray sends a log in one reply.
const wholeLogTimeout = 5 * time.Minute

// Driver prints the driver's log of a RayJob. It asks Ray, and else looks for a copy.
type Driver struct {
	Follower
	Ray  portforward.Ray
	Pods corev1client.PodsGetter
	// History, if set, returns the job's record.
	History func(context.Context) (*history.Past, error)
}

// Print prints the log of the latest attempt, as far as it has been written.
func (d *Driver) Print(ctx context.Context, job *rayv1.RayJob) error {
	api, err := d.open(ctx, job)
	if err != nil {
		return d.printCopy(ctx, job, err, false)
	}
	defer api.Close()
	asking, cancel := context.WithTimeout(ctx, wholeLogTimeout)
	defer cancel()
	log, err := api.Log(asking, job.Status.JobID)
	if err != nil {
		return d.printCopy(ctx, job, fmt.Errorf("asking Ray for the log: %w", err), false)
	}
	if log == "" {
		d.Say("The log is empty. " + standing(job))
	}
	_, err = io.WriteString(d.Log, log)
	return err
}

// Stream waits for the job to start, and streams the log of each attempt until the last has ended.
// A job that fails is no error.
func (d *Driver) Stream(ctx context.Context, job *rayv1.RayJob) error {
	// shown is the attempt whose log has been streamed.
	var shown *attempt
	for lastReply := time.Now(); ; {
		over := rayspec.JobOver(job.Status.JobDeploymentStatus)
		why := jobs.Reason(job)
		streamed := shown != nil && *shown == attemptOf(job)
		if over && (streamed || shown != nil && job.Status.JobID == "") {
			d.Say(standing(job))
			return nil
		}
		if !streamed {
			api, err := d.open(ctx, job)
			switch _, absent := errors.AsType[absence](err); {
			case err == nil:
				shown = new(attemptOf(job))
				if last, err := d.streamAttempt(ctx, api, job); last || err != nil {
					return err
				}
				lastReply = time.Now()
			case over, Refused(err), !absent && time.Since(lastReply) >= d.Patience:
				return d.printCopy(ctx, job, err, true)
			case absent:
				lastReply = time.Now()
			default:
				why = err.Error()
			}
		}
		if shown != nil && *shown == attemptOf(job) && job.Status.JobDeploymentStatus == rayv1.JobDeploymentRunning {
			why = "waiting to see whether the job runs again" // The status has yet to catch up with Ray.
		}
		if err := d.awaitChange(ctx, job, why); err != nil {
			return err
		}
	}
}

// Refused reports whether Kubernetes or Ray has turned the reader away.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || ray.Refused(err) || errors.Is(err, portforward.ErrNoToken)
}

// awaitChange pauses, and reads the RayJob again. It outlasts an API server that is away.
func (d *Driver) awaitChange(ctx context.Context, job *rayv1.RayJob, why string) error {
	for {
		d.Waiting(why)
		if !wait.Pause(ctx, d.Interval) {
			return wait.ErrInterrupted
		}
		err := jobs.Refresh(ctx, d.Ray.Reader, job)
		if err == nil || errors.Is(err, jobs.ErrDeleted) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			return err
		}
		why = "cannot read the RayJob: " + err.Error()
	}
}

// attempt tells the runs of a RayJob apart. Under a fixed spec.jobId, only the cluster changes.
type attempt struct{ cluster, id string }

func attemptOf(job *rayv1.RayJob) attempt {
	return attempt{job.Status.RayClusterName, job.Status.JobID}
}

// streamAttempt streams the present attempt, and reports whether it is known to be the last.
func (d *Driver) streamAttempt(ctx context.Context, api *ray.Jobs, job *rayv1.RayJob) (last bool, err error) {
	defer api.Close()
	mine := attemptOf(job)
	if failure := job.Status.LastFailure; failure != nil && !rayspec.JobOver(job.Status.JobDeploymentStatus) {
		d.Say(fmt.Sprintf("Following job %s. The attempt before it failed: %s", mine.id, failure.Message))
	}
	end, err := d.Follow(ctx, api, mine.id, func(rayAnswers bool) bool {
		err := jobs.Refresh(ctx, d.Ray.Reader, job)
		ended := job.Status.JobDeploymentStatus != rayv1.JobDeploymentRunning
		return errors.Is(err, jobs.ErrDeleted) || attemptOf(job) != mine || ended && !rayAnswers
	})
	switch {
	case errors.Is(err, ErrLost):
		d.Say(capital(err.Error()) + ".")
		return false, nil
	case end == nil:
		return false, err
	}
	d.Say(strings.TrimSuffix(fmt.Sprintf("Job %s ended as %s: %s", mine.id, end.Status, end.Message), ": "))
	switch rayv1.JobStatus(end.Status) {
	case rayv1.JobFailed:
		return ptr.Deref(job.Spec.BackoffLimit, 0) == 0, nil
	case rayv1.JobStopped:
		// The operator records a suspension before it stops the job, and a resumed job is a new attempt.
		_ = jobs.Refresh(ctx, d.Ray.Reader, job) // Without it, the last known state decides.
		return attemptOf(job) == mine && reachedRay(&job.Status), nil
	default:
		return true, nil
	}
}

// absence says why Ray has no log, as opposed to a failure to ask it.
type absence string

func (a absence) Error() string { return string(a) }

// reachedRay reports whether the job that Ray may have under the status's id is this RayJob's. Until it is
// submitted, a job of that id on a shared cluster is somebody else's.
func reachedRay(status *rayv1.RayJobStatus) bool {
	switch {
	case status.JobID == "":
		return false
	case status.JobStatus == "" && status.Reason == rayv1.ReasonSubmissionFailed:
		return false
	}
	return status.JobDeploymentStatus == rayv1.JobDeploymentRunning || rayspec.JobFinished(status.JobDeploymentStatus)
}

// open returns a client of a head that knows the present attempt.
func (d *Driver) open(ctx context.Context, job *rayv1.RayJob) (*ray.Jobs, error) {
	if !reachedRay(&job.Status) || job.Status.RayClusterName == "" {
		return nil, absence("the job has not been submitted to Ray")
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	head, why, err := portforward.FindHead(ctx, d.Ray.Reader, &rayv1.RayJob{
		// Without the conditions, the reason is about the cluster alone.
		ObjectMeta: job.ObjectMeta, Status: rayv1.RayJobStatus{RayClusterName: job.Status.RayClusterName},
	})
	if err != nil {
		return nil, err
	} else if head == nil {
		return nil, absence(why)
	}
	api, err := d.Ray.Jobs(ctx, head)
	if err != nil {
		return nil, err
	}
	known, err := api.Get(ctx, job.Status.JobID)
	if known != nil {
		return api, nil
	}
	api.Close()
	if err != nil {
		return nil, fmt.Errorf("asking Ray: %w", err)
	}
	return nil, absence(fmt.Sprintf("the head of RayCluster %s does not know job %s", head.Cluster.Name, job.Status.JobID))
}

// standing is a sentence about where the RayJob stands.
func standing(job *rayv1.RayJob) string {
	if rayspec.JobOver(job.Status.JobDeploymentStatus) {
		return fmt.Sprintf("RayJob %s has ended as %s", job.Name, jobs.Result(job))
	}
	return fmt.Sprintf("RayJob %s has not ended (%s), and -f waits for its log.", job.Name, jobs.Reason(job))
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

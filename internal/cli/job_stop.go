package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
)

func jobStopCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop NAME",
		Short: "Stop a RayJob, and keep it",
		Long: `Have the operator stop a RayJob in Ray, or never start it, and wait until it has ended as STOPPED.
It is not retried. The RayJob stays, and its spec decides what becomes of its cluster.`,
		Example: "  raykeeper job stop train",
	}
	noWait := cmd.Flags().Bool("no-wait", false, "end once the operator has been asked")
	var timeout time.Duration
	addTimeout(cmd, &timeout, 5*time.Minute, "how long to wait for the job's end")
	return onJob(cmd, conn, func(server *apiServer, job *rayv1.RayJob, console *console) error {
		say := func(result string) error {
			console.progress.stop()
			return printf(cmd, "rayjob.ray.io/%s %s\n", job.Name, oneLine(console.secrets.Text(result)))
		}
		switch asked, err := jobs.Stop(cmd.Context(), server.Client, job); {
		case err != nil:
			return objectError(err, server.Namespace)
		case !asked:
			return say("has already ended as " + jobs.Result(job))
		case *noWait:
			return say("is being stopped")
		}
		switch err := jobs.AwaitEnd(cmd.Context(), server.Client, job, timeout, console.wait); {
		case errors.Is(err, jobs.ErrDeleted):
			return say("was deleted")
		case err != nil && rayspec.StopRequested(job):
			return fmt.Errorf("%w\nThe request to stop stays. To see what holds it up, run `raykeeper doctor -n %s rayjob/%s`",
				err, job.Namespace, job.Name)
		case err != nil:
			return err
		case job.Status.JobStatus != rayv1.JobStopped:
			return say("ended as " + jobs.Result(job))
		}
		return say("stopped")
	})
}

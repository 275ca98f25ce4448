package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/submit"
)

// jobCreation holds the flags that job rerun and job run share.
type jobCreation struct {
	out    *output
	name   string
	dryRun bool
}

func addJobCreation(cmd *cobra.Command) *jobCreation {
	c := &jobCreation{out: addOutput(cmd, "json", "yaml", "name")}
	cmd.Flags().StringVar(&c.name, "name", "", "name of the new RayJob (default: a generated one)")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "print the new RayJob, and create nothing")
	return c
}

// run checks the new job, has create make it, and prints it.
func (c *jobCreation) run(cmd *cobra.Command, job *rayv1.RayJob, create func() error) error {
	if c.name != "" {
		job.Name, job.GenerateName = c.name, ""
	}
	if err := jobs.Check(job); err != nil {
		return fmt.Errorf("the new RayJob would be refused: %w", err)
	}
	if job.Spec.Suspend {
		printWarnings(cmd, "the new RayJob has spec.suspend set, so it waits until you or its queue clear that")
	}
	if !c.dryRun {
		if err := create(); err != nil {
			return err
		}
	}
	switch {
	case c.out.format == "name":
		return printf(cmd, "rayjob.ray.io/%s\n", cmp.Or(job.Name, job.GenerateName))
	case c.out.structured() || c.dryRun:
		return c.out.print(jobManifest(job))
	}
	return printf(cmd, "rayjob.ray.io/%s created\n", job.Name)
}

// jobManifest is a RayJob as one would write it.
func jobManifest(job *rayv1.RayJob) map[string]any {
	metadata := job.ObjectMeta
	metadata.ManagedFields = nil
	return map[string]any{"apiVersion": rayv1.GroupVersion.String(), "kind": "RayJob", "metadata": metadata, "spec": job.Spec}
}

func jobRerunCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rerun NAME",
		Short: "Run a RayJob again, under a new name",
		Long: `Create a new RayJob with the spec of another, and with its labels and annotations but for those of the operator,
of its owner and of GitOps tools.

A job from the command job submit is submitted again with the request that Ray has kept. That needs its head, and
any files that it uploaded, which Ray drops once they are ten minutes old and unused, and cannot give to a new cluster.`,
		Example: "  raykeeper job rerun train\n  raykeeper job logs -f $(raykeeper job rerun train -o name)",
	}
	creation := addJobCreation(cmd)
	var timeout time.Duration
	addTimeout(cmd, &timeout, 10*time.Minute, "as for job submit, if that made the job")
	return onJob(cmd, conn, func(server *apiServer, old *rayv1.RayJob, console *console) error {
		job := jobs.Copy(old)
		return creation.run(cmd, job, func() error {
			if job.Spec.SubmissionMode != rayv1.InteractiveMode {
				return jobs.Create(cmd.Context(), server.Client, job)
			}
			runner := submit.Runner{Client: server.Client, Ray: server.ray(), Timeout: timeout, Follower: console.follower()}
			return runner.Rerun(cmd.Context(), old, job)
		})
	})
}

func jobRunCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --from cronjob/NAME",
		Short: "Run a RayCronJob's job now",
		Long: `Create a RayJob from a RayCronJob's template, even if that is suspended or another of its jobs runs.
The schedule does not change. The RayCronJob owns the job, and counts it for its history limit and its concurrency.`,
		Example: "  raykeeper job run --from cronjob/nightly",
		Args:    cobra.NoArgs,
	}
	creation := addJobCreation(cmd)
	from := cmd.Flags().String("from", "", "the RayCronJob, as cronjob/NAME")
	_ = cmd.RegisterFlagCompletionFunc("from", conn.completeTargets("RayCronJob"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *from == "" {
			return errors.New("say which RayCronJob to run: pass --from cronjob/NAME")
		}
		name, err := nameOf(*from, "RayCronJob")
		if err != nil {
			return fmt.Errorf("--from %w", err)
		}
		var cron rayv1.RayCronJob
		server, err := conn.read(cmd.Context(), name, &cron)
		if err != nil {
			return err
		}
		job := desired.UnscheduledJob(&cron)
		return conn.secrets.Error(creation.run(cmd, job, func() error { return jobs.Create(cmd.Context(), server.Client, job) }))
	}
	return cmd
}

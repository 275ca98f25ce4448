package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/logs"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

func jobCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "job",
		Short: "Run, follow and stop Ray jobs",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	conn := addConnection(cmd)
	cmd.AddCommand(jobSubmitCommand(conn), jobLogsCommand(conn), jobStopCommand(conn), jobRerunCommand(conn), jobRunCommand(conn))
	return cmd
}

// onJob completes a command that takes one RayJob. The job's secrets are taken out of its messages and its error.
func onJob(cmd *cobra.Command, conn *connection, act func(*apiServer, *rayv1.RayJob, *console) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = oneName, conn.completeNames("RayJob")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := nameOf(args[0], "RayJob")
		if err != nil {
			return err
		}
		var job rayv1.RayJob
		server, err := conn.read(cmd.Context(), name, &job)
		if err != nil {
			return err
		}
		console := newConsole(cmd, "auto", "auto")
		defer console.progress.stop()
		console.secrets = conn.secrets
		return console.secrets.Error(act(server, &job, console))
	}
	return cmd
}

// read connects, reads one object, and notes its secrets. It returns the server also if only the read has failed.
func (c *connection) read(ctx context.Context, name string, into client.Object) (*apiServer, error) {
	server, err := c.open()
	if err != nil {
		return nil, err
	}
	if err := server.Client.Get(ctx, client.ObjectKey{Namespace: server.Namespace, Name: name}, into); err != nil {
		return server, objectError(err, server.Namespace)
	}
	c.secrets = redact.Of(into)
	return server, nil
}

// follower streams a job's log to the console.
func (c *console) follower() logs.Follower {
	return logs.Follower{Patience: 5 * time.Minute, Interval: time.Second, Log: c, Say: c.message, Waiting: c.wait}
}

// addTimeout gives a command --timeout, and refuses a negative one before the command runs.
func addTimeout(cmd *cobra.Command, into *time.Duration, byDefault time.Duration, usage string) {
	cmd.Flags().DurationVar(into, "timeout", byDefault, usage+"; 0 is for ever")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *into < 0 {
			return errors.New("--timeout must not be negative; write it like 5m")
		}
		return nil
	}
}

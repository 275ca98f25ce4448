package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/logs"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// jobLogs is one run of the command job logs.
type jobLogs struct {
	follow  bool
	pattern string
	attempt int
	chosen  *pastFlag

	search *record.Search
}

func jobLogsCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs NAME",
		Aliases: []string{"log"},
		Short:   "Print the log of a RayJob's driver, or search all of its logs",
		Long: `Print the log of a RayJob's driver, in any submission mode. It comes from Ray, through a port-forward.
Where Ray does not give it, or the RayJob is gone, it comes from the history. Without that it comes from the submitter's Pod,
or else its end comes from status.lastFailure.

With -f, the command waits for the job to start, and follows each retry. The exit status does not tell the job's result.

--grep searches the output of the driver and of every worker, and prints POD/FILE:LINE:TEXT. It exits with 1 if no line
matches. Without the history it can search only the Pods that still run.`,
		Example: `  raykeeper job logs train -f
  raykeeper job logs train --grep '(?i)error|traceback'
  raykeeper job logs train --attempt 1`,
		Args:              oneName,
		ValidArgsFunction: conn.completeNames("RayJob"),
	}
	run := jobLogs{chosen: addPast(cmd)}
	cmd.Flags().BoolVarP(&run.follow, "follow", "f", false, "stream the log until the job has ended")
	cmd.Flags().StringVar(&run.pattern, "grep", "", "print the lines of all of the job's logs that match this regular `expression`")
	cmd.Flags().IntVar(&run.attempt, "attempt", 0, "print the log of this attempt, counted from 1, from the history")
	cmd.MarkFlagsMutuallyExclusive("follow", "grep", "attempt")
	cmd.MarkFlagsMutuallyExclusive("follow", "history")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := nameOf(args[0], "RayJob")
		if err == nil {
			err = run.check(cmd)
		}
		if err != nil {
			return err
		}
		console := newConsole(cmd, "auto", "auto")
		defer console.progress.stop()
		err = run.print(cmd.Context(), conn, console, target{"RayJob", name})
		if errors.Is(err, logs.ErrNoMatch) {
			return exitStatus(1)
		}
		return console.secrets.Error(err)
	}
	return cmd
}

func (j *jobLogs) check(cmd *cobra.Command) (err error) {
	if cmd.Flags().Changed("attempt") && j.attempt < 1 {
		return errors.New("--attempt counts from 1")
	}
	if cmd.Flags().Changed("grep") {
		j.search, err = record.NewSearch(j.pattern)
	}
	if err != nil {
		return fmt.Errorf("--grep: %w", err)
	}
	return nil
}

func (j *jobLogs) print(ctx context.Context, conn *connection, console *console, named target) error {
	var job rayv1.RayJob
	server, err := conn.read(ctx, named.Name, &job)
	console.secrets = conn.secrets
	past, err := j.chosen.choose(ctx, server, named, err)
	if err != nil {
		return err
	}
	driver := logs.Driver{Follower: console.follower(), Ray: server.ray(), Pods: server.Typed.CoreV1()}
	driver.History = func(ctx context.Context) (*history.Past, error) {
		return server.recordOf(ctx, named.Kind, &job)
	}
	if past == nil && (j.search != nil || j.attempt > 0) {
		past, err = driver.History(ctx)
	}
	if past != nil {
		defer past.Close()
	}
	switch {
	case past != nil && j.search != nil:
		return driver.SearchPast(ctx, past, j.pattern)
	case past != nil:
		return driver.PrintPast(ctx, past, j.attempt)
	case j.attempt > 0:
		return fmt.Errorf("--attempt needs the history: %w", err)
	case j.search != nil:
		if !errors.Is(err, history.ErrNoServer) {
			console.message(fmt.Sprintf("Searching only the Pods that still run, since %v.", err))
		}
		return driver.Search(ctx, &job, logs.Saver{Pods: portforward.Pods{Server: server.Config}}, j.search)
	case j.follow:
		return driver.Stream(ctx, &job)
	}
	return driver.Print(ctx, &job)
}

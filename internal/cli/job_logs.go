package cli

import (
	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/logs"
)

func jobLogsCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs NAME",
		Aliases: []string{"log"},
		Short:   "Print the log of a RayJob's driver",
		Long: `Print the log of a RayJob's driver, in any submission mode. It comes from Ray, through a port-forward.
Where Ray does not give it, it comes from the submitter's Pod, or else its end comes from status.lastFailure.

With -f, the command waits for the job to start, and follows each retry. The exit status does not tell the job's result.`,
		Example: "  raykeeper job logs train -f",
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "stream the log until the job has ended")
	return onJob(cmd, conn, func(server *apiServer, job *rayv1.RayJob, console *console) error {
		driver := logs.Driver{Follower: console.follower(), Ray: server.ray(), Pods: server.Typed.CoreV1()}
		if *follow {
			return driver.Stream(cmd.Context(), job)
		}
		return driver.Print(cmd.Context(), job)
	})
}

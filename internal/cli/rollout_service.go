package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
)

func steerCommands(conn *connection) []*cobra.Command {
	pause := &cobra.Command{
		Use:   "pause NAME",
		Short: "Keep the traffic of a RayService's upgrade where it is",
		Long: `Keep the traffic of a RayService's upgrade where it is, until promote or abort.
A new cluster that fails still loses its traffic.`,
		Example: "  raykeeper rollout pause shop",
	}
	promote := &cobra.Command{
		Use:   "promote NAME",
		Short: "Let a RayService's upgrade go on from a hold or a pause",
		Long: `Let a RayService's upgrade go on from a hold or a pause. One that was paused before its hold goes on to that hold.
If its error rate cannot be told at that moment, it waits for no verdict from then on, but is still rolled back by a bad one.`,
		Example: "  raykeeper rollout promote shop --wait",
	}
	abort := &cobra.Command{
		Use:   "abort NAME",
		Short: "Send all traffic of a RayService's upgrade back to the old cluster",
		Long: `Send all traffic of a RayService's upgrade back to the old cluster, which works until that has been deleted.
The spec is left as it is, and the service is Stalled until its next edit, or a retry.`,
		Example: "  raykeeper rollout abort shop --wait",
	}
	retry := &cobra.Command{
		Use:     "retry NAME",
		Short:   "Start a RayService's upgrade again, on a new cluster, after an abort or a rollback",
		Example: "  raykeeper rollout retry shop --wait",
	}
	return []*cobra.Command{
		steering(pause, conn, lifecycle.Pause, lifecycle.ServedOrHeld),
		steering(promote, conn, lifecycle.Promote, lifecycle.ServedOrHeld),
		steering(abort, conn, lifecycle.Abort, lifecycle.RolledBack),
		steering(retry, conn, lifecycle.Retry, lifecycle.ServedOrHeld),
	}
}

// steering completes a command that stores a decision about one RayService, and with --wait follows it to the goal.
func steering(cmd *cobra.Command, conn *connection, steer lifecycle.Steer, goal lifecycle.Goal) *cobra.Command {
	follows := cmd.Flags().Bool("wait", false, "show the progress until the upgrade has ended, or is held")
	timeout := addRolloutTimeout(cmd)
	cmd.Args, cmd.ValidArgsFunction = oneName, conn.completeNames("RayService")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("timeout") && !*follows {
			return errors.New("--timeout applies only with --wait; add that, or leave it out")
		}
		server, key, err := conn.locate(args[0], "RayService")
		if err != nil {
			return err
		}
		result, err := lifecycle.SteerUpgrade(cmd.Context(), server.Client, key, steer)
		if err != nil {
			return fmt.Errorf("rayservice/%s: %w", key.Name, objectError(err, key.Namespace))
		}
		if err := printf(cmd, "rayservice.ray.io/%s %s\n", key.Name, result); err != nil || !*follows {
			return err
		}
		return followUpgrade(cmd, server, key, goal, *timeout)
	}
	return cmd
}

func followUpgrade(cmd *cobra.Command, server *apiServer, key client.ObjectKey, goal lifecycle.Goal, timeout time.Duration) error {
	var result string
	if err := follow(cmd, timeout, lifecycle.Upgrade(server.Client, key, goal, &result)); err != nil {
		return objectError(err, key.Namespace)
	}
	return printf(cmd, "rayservice.ray.io/%s %s\n", key.Name, result)
}

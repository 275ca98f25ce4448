package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

func rolloutCommand() *cobra.Command {
	verb := verbCommand("rollout", "Follow or steer the replacement of a cluster's Pods, or a service's upgrade")
	conn := addConnection(verb)
	verb.AddCommand(rolloutRestartCommand(conn), rolloutStatusCommand(conn))
	verb.AddCommand(steerCommands(conn)...)
	return verb
}

func rolloutStatusCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [KIND/]NAME",
		Short: "Show the rollout of a RayCluster or a RayService until it has ended",
		Long: `Show a rollout, and what it waits for, until all of a RayCluster's Pods are up to date and ready, or until a
RayService runs its spec. A bare NAME is the RayCluster's or, if there is none, the RayService's.
Exits 1 if the time runs out, if Pods are outdated and nothing replaces them, or if an upgrade is rolled back.`,
		Example: `  raykeeper rollout status demo --timeout 30m
  raykeeper rollout status rayservice/shop --until-held`,
		Args: oneName, ValidArgsFunction: conn.completeNames("RayCluster"),
	}
	timeout := addRolloutTimeout(cmd)
	untilHeld := cmd.Flags().Bool("until-held", false, "also end once a RayService's upgrade is held or paused")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		named, err := parseTarget(args[0], "RayCluster", "RayService")
		if err != nil {
			return err
		}
		server, key, err := conn.locate(named.Name, named.Kind)
		if err != nil {
			return err
		}
		if !strings.Contains(args[0], "/") && lifecycle.NamesOnlyService(cmd.Context(), server.Client, key) {
			named.Kind = "RayService"
		}
		switch {
		case named.Kind == "RayService" && *untilHeld:
			return followUpgrade(cmd, server, key, lifecycle.ServedOrHeld, *timeout)
		case named.Kind == "RayService":
			return followUpgrade(cmd, server, key, lifecycle.Served, *timeout)
		case *untilHeld:
			return errors.New("--until-held applies only to a RayService; name one as rayservice/NAME, or leave it out")
		}
		if err := follow(cmd, *timeout, lifecycle.Rollout(server.Client, key)); err != nil {
			return objectError(err, key.Namespace)
		}
		return printf(cmd, "raycluster.ray.io/%s is up to date and ready\n", key.Name)
	}
	return cmd
}

// addRolloutTimeout adds --timeout, which is checked before the command changes anything.
func addRolloutTimeout(cmd *cobra.Command) *time.Duration {
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait (default: no limit)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *timeout < 0 {
			return fmt.Errorf("--timeout is %s: give a time such as 30m, or 0 for no limit", *timeout)
		}
		return nil
	}
	return timeout
}

// follow shows what a rollout waits for, until it is done.
func follow(cmd *cobra.Command, timeout time.Duration, look wait.Look) error {
	progress := startProgress(cmd.ErrOrStderr())
	defer progress.stop()
	return wait.Until(cmd.Context(), timeout, progress.update, look)
}

func rolloutRestartCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart NAME",
		Short: "Replace all Pods of a RayCluster, once no job or driver runs",
		Long: `Replace all Pods of a RayCluster with ones made from its present spec. That waits until no job or driver runs,
and holds new RayJobs back meanwhile. Actors and Serve applications end with the old head.`,
		Example: `  raykeeper rollout restart demo && raykeeper rollout status demo
  raykeeper rollout restart demo --now`,
	}
	now := cmd.Flags().Bool("now", false, "do not wait, and end whatever runs")
	return onCluster(cmd, conn, func(server *apiServer, cluster *rayv1.RayCluster) (string, error) {
		result := "restarts once no job or driver runs"
		if *now {
			result = "restarts now"
		}
		return result, lifecycle.Restart(cmd.Context(), server.Client, cluster, *now, time.Now())
	})
}

package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

func rolloutCommand() *cobra.Command {
	verb := verbCommand("rollout", "Follow or start the replacement of a cluster's Pods")
	conn := addConnection(verb)
	verb.AddCommand(rolloutRestartCommand(conn), rolloutStatusCommand(conn))
	return verb
}

func rolloutStatusCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Show a RayCluster's rollout until all its Pods are up to date and ready",
		Long: `Show a RayCluster's rollout, and what it waits for, until all its Pods are up to date and ready.
Exits 1 if the time runs out, or if Pods are outdated and nothing replaces them.`,
		Example: "  raykeeper rollout status demo --timeout 30m",
	}
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait (default: no limit)")
	return onCluster(cmd, conn, func(server *apiServer, cluster *rayv1.RayCluster) (string, error) {
		if *timeout < 0 {
			return "", fmt.Errorf("--timeout is %s: give a time such as 30m, or 0 for no limit", *timeout)
		}
		progress := startProgress(cmd.ErrOrStderr())
		defer progress.stop()
		look := lifecycle.Rollout(server.Client, client.ObjectKeyFromObject(cluster))
		return "is up to date and ready", wait.Until(cmd.Context(), *timeout, progress.update, look)
	})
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

package cli

import (
	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/lifecycle"
)

func suspendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend NAME",
		Short: "Delete a RayCluster's Pods until it is needed again",
		Long: `Delete a RayCluster's Pods, which ends what runs there, and keep the rest of it. The commands resume and session
wake it, as does a RayJob that selects it. spec.suspend is left alone, so no GitOps tool or queue undoes this.`,
		Example: "  raykeeper suspend demo",
	}
	return onCluster(cmd, addConnection(cmd), func(server *apiServer, cluster *rayv1.RayCluster) (string, error) {
		changed, err := lifecycle.Suspend(cmd.Context(), server.Client, cluster)
		if !changed {
			return "is suspended already", err
		}
		return "suspended", err
	})
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume NAME",
		Short:   "Wake a RayCluster that its idle timeout or the command suspend has suspended",
		Example: "  raykeeper resume demo && raykeeper rollout status demo",
	}
	return onCluster(cmd, addConnection(cmd), func(server *apiServer, cluster *rayv1.RayCluster) (string, error) {
		changed, err := lifecycle.Resume(cmd.Context(), server.Client, cluster)
		if !changed {
			return "is not suspended", err
		}
		return "resumed", err
	})
}

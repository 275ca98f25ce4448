package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/task/list"
	"github.com/raykeeper/raykeeper/internal/task/scale"
)

func scaleCommand() *cobra.Command {
	verb := verbCommand("scale", "Change the size of a worker group")
	conn := addConnection(verb)
	var size scale.Scale
	cmd := &cobra.Command{
		Use:     "cluster NAME -w GROUP",
		Aliases: []string{"raycluster"},
		Short:   "Change the replicas, or the bounds, of one of a RayCluster's worker groups",
		Example: `  raykeeper scale cluster demo -w gpu -r 3
  raykeeper scale cluster demo -w gpu --min-replicas 0 --max-replicas 20`,
		Args:              oneName,
		ValidArgsFunction: conn.completeNames("RayCluster"),
	}
	verb.AddCommand(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&size.Group, "worker-group", "w", "", "the group; may be left out if the cluster has only one")
	replicas := flags.Int32P("replicas", "r", 0, "number of replicas")
	fewest := flags.Int32("min-replicas", 0, "fewest replicas that the group may have")
	most := flags.Int32("max-replicas", 0, "most replicas that the group may have")
	_ = cmd.RegisterFlagCompletionFunc("worker-group", offer(func(ctx context.Context, args []string, _ string) []string {
		return conn.partNames(ctx, list.Groups, strings.Join(args, ""))
	}))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := nameOf(args[0], "RayCluster")
		if err != nil {
			return err
		}
		size.Replicas = ifGiven(cmd, "replicas", replicas)
		size.Min, size.Max = ifGiven(cmd, "min-replicas", fewest), ifGiven(cmd, "max-replicas", most)
		if err := size.Check(); err != nil {
			return err
		}
		edit, err := editCluster(cmd, conn, name, size.Plan)
		if err != nil {
			return err
		}
		result := "unchanged"
		if len(edit.Summary) > 0 {
			result = "scaled: " + strings.Join(edit.Summary, ", ")
		}
		return printf(cmd, "raycluster.ray.io/%s %s\n", name, result)
	}
	return verb
}

func editCluster(cmd *cobra.Command, conn *connection, name string, plan scale.Plan) (scale.Edit, error) {
	server, err := conn.open()
	if err != nil {
		return scale.Edit{}, err
	}
	edit, err := scale.Apply(cmd.Context(), server.Client, client.ObjectKey{Namespace: server.Namespace, Name: name}, plan)
	if err != nil {
		return scale.Edit{}, objectError(err, server.Namespace)
	}
	printWarnings(cmd, edit.Warnings...)
	return edit, nil
}

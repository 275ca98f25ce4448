package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/task/logs"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log [KIND/]NAME",
		Aliases: []string{"logs"},
		Short:   "Save the logs of a cluster's Pods",
		Long: `Save the containers' output and Ray's log directory from each Pod of a RayCluster, RayJob or RayService,
into a directory for each Pod. The exit status is 1 if any of it could not be read.`,
		Example: `  raykeeper log demo
  raykeeper log rayjob/train --node-type head --out-dir logs`,
		Args: cobra.ExactArgs(1),
	}
	conn := addConnection(cmd)
	nodeTypes := []string{logs.AllNodes, rayv1.NodeTypeHead, rayv1.NodeTypeWorker}
	dir := cmd.Flags().String("out-dir", "", "directory to write into (default: ./NAME)")
	nodeType := cmd.Flags().String("node-type", logs.AllNodes, "which Pods: all, head or worker")
	link := cmd.Flags().String("link", "", "gke: save nothing, and print a link to the logs in Google Cloud")
	cmd.MarkFlagsMutuallyExclusive("link", "out-dir")
	completeChoices(cmd, "node-type", nodeTypes...)
	cmd.ValidArgsFunction = conn.completeTargets(kindsWithHeads...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(nodeTypes, *nodeType) {
			return errors.New("--node-type must be all, head or worker")
		}
		if *link != "" && *link != "gke" {
			return errors.New("--link must be gke")
		}
		server, object, err := openWithHead(cmd.Context(), conn, args[0])
		if err != nil {
			return err
		}
		clusters := portforward.Clusters(object)
		if len(clusters) == 0 {
			return fmt.Errorf("%s has no RayCluster, and so no logs; see why with: %s doctor %[1]s", args[0], cmd.Root().DisplayName())
		}
		if *link != "" {
			return printGKELink(cmd, conn, server.Namespace, clusters, *nodeType)
		}
		sources, err := logs.Sources(cmd.Context(), server.Client, object, *nodeType)
		if err != nil {
			return err
		} else if len(sources) == 0 {
			return fmt.Errorf("%s has no Pods of node type %q, and logs go with their Pods", args[0], *nodeType)
		}
		console := newConsole(cmd, "auto", "auto")
		defer console.progress.stop()
		saver := logs.Saver{
			Core: server.Typed.CoreV1(), Pods: portforward.Pods{Server: server.Config},
			Waiting: console.progress.update, Say: console.message,
			Note: func(text string) { console.message(oneLine(text)) },
			Fail: func(text string) { console.show(oneLine(text), console.palette.red) },
		}
		return saver.Save(cmd.Context(), sources, cmp.Or(*dir, object.GetName()))
	}
	return cmd
}

func printGKELink(cmd *cobra.Command, conn *connection, namespace string, clusters []string, nodeType string) error {
	config, err := conn.loader().RawConfig()
	if err != nil {
		return err
	}
	link, err := logs.GKELink(cmp.Or(*conn.flags.Context, config.CurrentContext), namespace, clusters, nodeType)
	if err != nil {
		return err
	}
	return printf(cmd, "%s\n", link)
}

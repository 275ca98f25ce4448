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
into a directory for each Pod. The exit status is 1 if any of it could not be read.

Where the Pods or the object have gone, the logs come from the history.
--history also gives those of Pods that a running cluster has lost.`,
		Example: `  raykeeper log demo
  raykeeper log rayjob/train --node-type head --out-dir logs`,
		Args: cobra.ExactArgs(1),
	}
	conn := addConnection(cmd)
	nodeTypes := []string{logs.AllNodes, rayv1.NodeTypeHead, rayv1.NodeTypeWorker}
	dir := cmd.Flags().String("out-dir", "", "directory to write into (default: ./NAME)")
	nodeType := cmd.Flags().String("node-type", logs.AllNodes, "which Pods: all, head or worker")
	link := cmd.Flags().String("link", "", "gke: save nothing, and print a link to the logs in Google Cloud")
	recorded := addPast(cmd)
	cmd.MarkFlagsMutuallyExclusive("link", "out-dir")
	cmd.MarkFlagsMutuallyExclusive("link", "history")
	completeChoices(cmd, "node-type", nodeTypes...)
	cmd.ValidArgsFunction = conn.completeTargets(kindsWithHeads...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(nodeTypes, *nodeType) {
			return errors.New("--node-type must be all, head or worker")
		}
		if *link != "" && *link != "gke" {
			return errors.New("--link must be gke")
		}
		found, err := openWithHead(cmd.Context(), conn, recorded, args[0])
		if err != nil {
			return err
		}
		if *link != "" {
			return printGKELink(cmd, conn, found, *nodeType)
		}
		return saveLogs(cmd, found, *nodeType, cmp.Or(*dir, found.named.Name))
	}
	return cmd
}

func saveLogs(cmd *cobra.Command, found withHead, nodeType, dir string) error {
	ctx, server := cmd.Context(), found.server
	console := newConsole(cmd, "auto", "auto")
	defer console.progress.stop()
	saver := logs.Saver{
		Core: server.Typed.CoreV1(), Pods: portforward.Pods{Server: server.Config},
		Waiting: console.progress.update, Say: console.message,
		Note: func(text string) { console.message(oneLine(text)) },
		Fail: func(text string) { console.show(oneLine(text), console.palette.red) },
	}
	if found.past == nil {
		sources, err := logs.Sources(ctx, server.Client, found.object, nodeType)
		if err != nil {
			return err
		} else if slices.ContainsFunc(sources, logs.Source.RunsRay) {
			return saver.Save(ctx, sources, dir)
		}
		found.past, err = pastOfLive(ctx, found, noPods(cmd, found, nodeType))
		// A job's submitter outlives its cluster.
		if err != nil && len(sources) > 0 {
			return saver.Save(ctx, sources, dir)
		} else if err != nil {
			return err
		}
	}
	defer found.past.Close()
	return saver.SavePast(ctx, found.past, nodeType, dir)
}

func noPods(cmd *cobra.Command, found withHead, nodeType string) error {
	if len(portforward.Clusters(found.object)) == 0 {
		return fmt.Errorf("%s has no RayCluster, and so no logs; see why with: %s doctor %[1]s", found.named, cmd.Root().DisplayName())
	}
	return fmt.Errorf("%s has no Pods of node type %q, and logs go with their Pods", found.named, nodeType)
}

func printGKELink(cmd *cobra.Command, conn *connection, found withHead, nodeType string) error {
	clusters := portforward.Clusters(found.object)
	if found.past != nil {
		found.past.Close()
		return fmt.Errorf("--link needs a live object, and %s is only in the history", found.named)
	} else if len(clusters) == 0 {
		return noPods(cmd, found, nodeType)
	}
	config, err := conn.loader().RawConfig()
	if err != nil {
		return err
	}
	link, err := logs.GKELink(cmp.Or(*conn.flags.Context, config.CurrentContext), found.server.Namespace, clusters, nodeType)
	if err != nil {
		return err
	}
	return printf(cmd, "%s\n", link)
}

package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/task/list"
)

// listed is one of the things that get prints.
type listed struct {
	word, short string
	// kind is empty for the parts of a cluster.
	kind string
	list func(context.Context, list.Query) (*list.Table, error)
}

func getCommand() *cobra.Command {
	cmd := verbCommand("get", "List Ray objects, with the reason for any that is not ready")
	cmd.Aliases = []string{"list"}
	cmd.Example = "  kubectl ray get clusters -A\n  kubectl ray get nodes -c demo -o wide\n  kubectl ray get token demo"
	conn := addConnection(cmd)
	for _, what := range []listed{
		{"cluster", "List RayClusters", "RayCluster", list.Clusters},
		{"workergroup", "List worker groups", "", list.Groups},
		{"node", "List the Pods that run Ray", "", list.Nodes},
		{"job", "List RayJobs", "RayJob", list.Jobs},
		{"service", "List RayServices", "RayService", list.Services},
		{"cronjob", "List RayCronJobs", "RayCronJob", list.CronJobs},
	} {
		cmd.AddCommand(what.command(conn))
	}
	cmd.AddCommand(getTokenCommand(conn))
	return cmd
}

func (l listed) command(conn *connection) *cobra.Command {
	var query list.Query
	cmd := &cobra.Command{Use: l.word + " [NAME]", Aliases: []string{l.word + "s"}, Short: l.short, Args: atMostOneName}
	conn.addAllNamespaces(cmd)
	out := addOutput(cmd, "json", "yaml", "wide", "name")
	if l.kind != "" {
		cmd.Aliases = append(cmd.Aliases, "ray"+l.word, "ray"+l.word+"s")
		cmd.ValidArgsFunction = conn.completeNames(l.kind)
	} else {
		cmd.Flags().StringVarP(&query.Cluster, "ray-cluster", "c", "", "only those of this RayCluster")
		_ = cmd.RegisterFlagCompletionFunc("ray-cluster", conn.completeNames("RayCluster"))
		cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completeParts(cmd, conn, l.list, query.Cluster, typed)
		}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		query.Name = strings.Join(args, "")
		if len(args) > 0 && l.kind != "" {
			query.Name, err = nameOf(args[0], l.kind)
			if err != nil {
				return err
			}
		}
		if query.Cluster != "" {
			query.Cluster, err = nameOf(query.Cluster, "RayCluster")
			if err != nil {
				return fmt.Errorf("--ray-cluster %w", err)
			}
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		query.Reader, query.Namespace, query.Now = server.Client, server.Namespace, time.Now()
		table, err := l.list(cmd.Context(), query)
		if err != nil {
			return objectError(err, server.Namespace)
		}
		printWarnings(cmd, table.Warnings)
		return l.print(cmd, out, query, table)
	}
	return cmd
}

func (l listed) print(cmd *cobra.Command, out *output, query list.Query, table *list.Table) error {
	where := "in any namespace"
	if query.Namespace != "" {
		where = fmt.Sprintf("in namespace %q", query.Namespace)
	}
	if query.Cluster != "" {
		where = "of raycluster/" + query.Cluster + " " + where
	}
	objects := []any{}
	for _, row := range table.Rows {
		objects = append(objects, row.Object)
	}
	switch w := cmd.OutOrStdout(); {
	case len(objects) == 0 && query.Name != "":
		return fmt.Errorf("there is no %s %q %s: `get %[1]ss -A` lists them all", l.word, query.Name, where)
	// A name picks one object only within a namespace, and a group's only within a cluster.
	case out.structured() && query.Name != "" && query.Namespace != "" && (l.word != "workergroup" || query.Cluster != ""):
		return out.print(w, objects[0])
	case out.structured():
		return out.print(w, map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	case len(objects) == 0:
		_, err := fmt.Fprintf(cmd.ErrOrStderr(), "No %ss %s.\n", l.word, where)
		return err
	case out.format == "name":
		var names strings.Builder
		for _, row := range table.Rows {
			names.WriteString(oneLine(row.Name) + "\n")
		}
		_, err := fmt.Fprint(w, names.String())
		return err
	default:
		return printTable(w, table.Text(out.format == "wide"))
	}
}

func getTokenCommand(conn *connection) *cobra.Command {
	return &cobra.Command{
		Use: "token CLUSTER", Aliases: []string{"tokens"}, Short: "Print the token that a RayCluster asks of its clients",
		Example:           "  export RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$(kubectl ray get token demo)",
		Args:              oneName,
		ValidArgsFunction: conn.completeNames("RayCluster"),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := nameOf(args[0], "RayCluster")
			if err != nil {
				return err
			}
			server, err := conn.open()
			if err != nil {
				return err
			}
			token, err := list.Token(cmd.Context(), list.Query{Reader: server.Client, Namespace: server.Namespace, Name: name})
			if err != nil {
				return objectError(err, server.Namespace)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), clean(token))
			return err
		},
	}
}

// completeParts completes the names of groups or of nodes.
func completeParts(cmd *cobra.Command, conn *connection, read func(context.Context, list.Query) (*list.Table, error), cluster, typed string) ([]string, cobra.ShellCompDirective) {
	conn.overrides.Timeout = completionTimeout.String()
	var names []string
	if server, err := conn.open(); err == nil {
		if table, err := read(cmd.Context(), list.Query{Reader: server.Client, Namespace: server.Namespace, Cluster: cluster}); err == nil {
			for _, row := range table.Rows {
				names = append(names, oneLine(row.Cells[slices.Index(table.Columns, "NAME")]))
			}
		}
	}
	return starting(typed, names), cobra.ShellCompDirectiveNoFileComp
}

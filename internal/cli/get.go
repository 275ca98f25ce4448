package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/task/list"
)

// listing is one of the commands below get.
type listing struct {
	word, short string
	// kind is empty for the parts of a cluster.
	kind string
	list list.Func
}

func getCommand() *cobra.Command {
	cmd := verbCommand("get", "List Ray objects, with the reason for any that is not ready")
	cmd.Aliases = []string{"list"}
	cmd.Example = `  raykeeper get clusters -A
  raykeeper get nodes -c demo -o wide
  raykeeper get jobs -l team=search -w
  raykeeper get token demo`
	conn := addConnection(cmd)
	for _, l := range []listing{
		{"cluster", "List RayClusters", "RayCluster", list.Clusters},
		{"workergroup", "List worker groups", "", list.Groups},
		{"node", "List the Pods that run Ray", "", list.Nodes},
		{"job", "List RayJobs", "RayJob", list.Jobs},
		{"service", "List RayServices", "RayService", list.Services},
		{"cronjob", "List RayCronJobs", "RayCronJob", list.CronJobs},
	} {
		cmd.AddCommand(l.command(conn))
	}
	cmd.AddCommand(getTokenCommand(conn))
	return cmd
}

func (l listing) command(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     l.word + " [NAME]",
		Aliases: []string{l.word + "s"},
		Short:   l.short,
		Example: fmt.Sprintf("  raykeeper get %ss -A -o wide", l.word),
		Args:    atMostOneName,
	}
	conn.addAllNamespaces(cmd)
	out := addOutput(cmd, "json", "yaml", "wide", "name")
	selector := addSelector(cmd)
	if l.word == "workergroup" {
		cmd.Flag("selector").Usage = "only those of RayClusters with these labels, such as team=search"
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "go on to print each row that changes, until Ctrl-C")
	var cluster string
	if l.kind != "" {
		cmd.Aliases = append(cmd.Aliases, "ray"+l.word, "ray"+l.word+"s")
		cmd.ValidArgsFunction = conn.completeNames(l.kind)
	} else {
		cmd.Flags().StringVarP(&cluster, "ray-cluster", "c", "", "only those of this RayCluster")
		_ = cmd.RegisterFlagCompletionFunc("ray-cluster", conn.completeNames("RayCluster"))
		cmd.ValidArgsFunction = offer(func(ctx context.Context, _ []string, _ string) []string {
			return conn.partNames(ctx, l.list, cluster)
		})
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, err := l.query(args, cluster)
		if err != nil {
			return err
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		query.Reader, query.Namespace, query.Labels, query.Now = server.Client, server.Namespace, selector.parsed, time.Now()
		if *watch {
			return objectError(list.Watch(cmd.Context(), server.Client, query, l.list, l.watcher(cmd, out, query)), server.Namespace)
		}
		table, err := l.list(cmd.Context(), query)
		if err != nil {
			return objectError(err, server.Namespace)
		}
		printWarnings(cmd, table.Warnings...)
		return l.print(cmd, out, query, table)
	}
	return cmd
}

func (l listing) query(args []string, cluster string) (query list.Query, err error) {
	query.Name = strings.Join(args, "")
	if len(args) > 0 && l.kind != "" {
		query.Name, err = nameOf(args[0], l.kind)
		if err != nil {
			return query, err
		}
	}
	if cluster != "" {
		query.Cluster, err = nameOf(cluster, "RayCluster")
		if err != nil {
			return query, fmt.Errorf("--ray-cluster %w", err)
		}
	}
	return query, nil
}

// sayNone answers a query that has found nothing, which is an error if it gave a name.
func (l listing) sayNone(cmd *cobra.Command, query list.Query) error {
	where := "in any namespace"
	if query.Namespace != "" {
		where = fmt.Sprintf("in namespace %q", query.Namespace)
	}
	if query.Cluster != "" {
		where = "of raycluster/" + query.Cluster + " " + where
	}
	if query.Labels != nil && !query.Labels.Empty() {
		where = fmt.Sprintf("with the labels %s %s", query.Labels, where)
	}
	if query.Name != "" {
		return fmt.Errorf("there is no %s %q %s: `get %[1]ss -A` lists them all", l.word, query.Name, where)
	}
	_, err := fmt.Fprintf(cmd.ErrOrStderr(), "No %ss %s.\n", l.word, where)
	return err
}

func (l listing) print(cmd *cobra.Command, out *output, query list.Query, table *list.Table) error {
	var objects []any
	for _, row := range table.Rows {
		objects = append(objects, row.Object)
	}
	// A name picks one object only within a namespace, and a group's only within a cluster.
	picksOne := query.Name != "" && query.Namespace != "" && (l.word != "workergroup" || query.Cluster != "")
	switch {
	case len(objects) == 0 && (query.Name != "" || !out.structured()):
		return l.sayNone(cmd, query)
	case out.structured() && picksOne:
		return out.print(objects[0])
	case out.structured():
		return out.print(objectList(objects))
	case out.format == "name":
		return printEach(cmd, out, table.Rows)
	default:
		return printTable(cmd.OutOrStdout(), table.Text(out.format == "wide"))
	}
}

func getTokenCommand(conn *connection) *cobra.Command {
	return &cobra.Command{
		Use:               "token CLUSTER",
		Aliases:           []string{"tokens"},
		Short:             "Print the token that a RayCluster asks of its clients",
		Example:           "  export RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$(raykeeper get token demo)",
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
			return printf(cmd, "%s\n", clean(token))
		},
	}
}

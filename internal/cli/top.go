package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/task/top"
)

func topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top [NAME]",
		Short: "Show the CPUs, GPUs and memory that RayClusters hold and use",
		Long: `Show each RayCluster's CPUs, GPUs and memory as USED/HELD, with its idle time and with totals.

Held is what the cluster's Pods request, pending ones included.
Used comes from Ray, through a port-forward to each head:
  CPUs and GPUs are those that tasks, actors and placement groups have reserved, however hard they work.
  Ray counts CPUs by a container's limit or by num-cpus, so more can be used than held.
  Memory is what Ray measures in the containers of its nodes, its own processes included.
Idle is the time without a job, driver, actor, task or Serve application. Without an idle timeout, it counts
from the end of the last job or driver, or else from the head's start.

What a head does not tell shows as ?, with the cause, and totals name the clusters that they leave out.`,
		Example: "  raykeeper top -A\n  raykeeper top -l team=search -o json",
		Args:    atMostOneName,
	}
	conn := addConnection(cmd)
	conn.addAllNamespaces(cmd)
	cmd.ValidArgsFunction = conn.completeNames("RayCluster")
	out, selector := addOutput(cmd, "json", "yaml"), addSelector(cmd)
	timeout := cmd.Flags().Duration("timeout", 10*time.Second, "how long each head has to answer")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout <= 0 {
			return fmt.Errorf("--timeout %s: must be above zero; write it like 10s", *timeout)
		}
		query, err := listing{kind: "RayCluster"}.query(args, "")
		if err != nil {
			return err
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		query.Reader, query.Namespace, query.Labels = server.Client, server.Namespace, selector.parsed
		report, err := top.Measure(cmd.Context(), query, server.ray(), *timeout)
		switch {
		case err != nil:
			return objectError(err, server.Namespace)
		case len(report.Clusters) == 0 && (query.Name != "" || !out.structured()):
			return listing{word: "cluster"}.sayNone(cmd, query)
		case out.structured():
			return out.print(report)
		}
		return printTable(cmd.OutOrStdout(), topRows(report, time.Now()))
	}
	return cmd
}

// topRows puts the name of a total in brackets, which no cluster's name has.
func topRows(report *top.Report, now time.Time) [][]string {
	rows := [][]string{{"NAMESPACE", "NAME", "PODS", "CPUS USED/HELD", "GPUS USED/HELD", "MEMORY USED/HELD", "IDLE", "NOTE"}}
	add := func(namespace, name string, u top.Usage, idle string, notes ...string) {
		rows = append(rows, []string{
			namespace, name, strconv.Itoa(u.Pods), usedOfHeld(u.CPUs, count), usedOfHeld(u.GPUs, count), usedOfHeld(u.Memory, gibibytes),
			idle, strings.Join(notes, "; "),
		})
	}
	addTotal := func(namespace string, total top.Total) {
		note := ""
		if len(total.LeftOut) > 0 {
			note = "used leaves out what is not known of " + diagnose.Some(total.LeftOut)
		}
		add(namespace, "(total)", total.Usage, "-", note)
	}
	for _, c := range report.Clusters {
		notes := c.Unknown
		if c.PendingPods > 0 {
			notes = append([]string{diagnose.Count(c.PendingPods, "Pod") + " pending"}, notes...)
		}
		add(c.Namespace, c.Name, c.Usage, idleCell(c, now), notes...)
	}
	for _, total := range report.Namespaces {
		addTotal(total.Namespace, total)
	}
	if len(report.Namespaces) > 1 {
		addTotal("(all)", report.Total)
	}
	return rows
}

func idleCell(c top.Cluster, now time.Time) string {
	switch c.Activity {
	case top.Idle:
		return duration.HumanDuration(max(now.Sub(c.IdleSince), 0))
	case top.Unknown:
		return "?"
	default:
		return string(c.Activity)
	}
}

func usedOfHeld(amount top.Amount, format func(float64) string) string {
	if amount.Used == nil {
		return "?/" + format(amount.Held)
	}
	return format(*amount.Used) + "/" + format(amount.Held)
}

func count(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func gibibytes(bytes float64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", bytes/(1<<30)), ".0") + "Gi"
}

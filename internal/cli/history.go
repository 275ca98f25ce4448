package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/age"
)

// kindsInHistory starts with the kind that a bare name has in history show.
var kindsInHistory = []string{"RayJob", "RayCluster", "RayService", "RayCronJob"}

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [KIND | NAME | KIND/NAME]",
		Short: "List past jobs and clusters",
		Long: `List the jobs and the sessions of clusters that raykeeper-server has recorded, the latest first.
A RayService selects its clusters, and a RayCronJob its jobs. A job's own cluster is listed only if clusters are asked for.

The commands log, job logs, doctor and session read the same records. All need the right to read Pods' logs in the namespace.`,
		Example: `  raykeeper history
  raykeeper history rayjobs --result failed --since 24h
  raykeeper history raycronjob/nightly -o wide
  raykeeper history -A --since 2027-01-01 --until 2027-01-02`,
		Args: cobra.MaximumNArgs(1),
	}
	conn, out := addConnection(cmd), addOutput(cmd, "json", "yaml", "wide")
	conn.addAllNamespaces(cmd)
	var query record.Query
	result := cmd.Flags().String("result", "", "only those with this result: Succeeded, Failed, Stopped, Ended or Running")
	cmd.Flags().Var(moment{&query.Since}, "since",
		"only those that ran after this: an age such as 24h or 7d, a date in UTC, or a time in RFC 3339")
	cmd.Flags().Var(moment{&query.Until}, "until", "only those that ran before this")
	cmd.Flags().IntVar(&query.Limit, "limit", record.DefaultLimit, "most records to list; 0 is all")
	completeChoices(cmd, "result", "Succeeded", "Failed", "Stopped", "Ended", "Running")
	cmd.AddCommand(historyShowCommand(conn))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		query.Result, err = record.ParseResult(*result)
		if err != nil {
			return fmt.Errorf("--result: %w", err)
		}
		if err := cmp.Or(checkRange(query), selectRecords(&query, args)); err != nil {
			return err
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		query.Namespace = server.Namespace
		list, err := server.history().List(cmd.Context(), query)
		switch {
		case err != nil:
			return err
		case out.structured():
			return out.print(list)
		case len(list.Items) == 0:
			cmd.PrintErrln("The history has no such records.")
			return nil
		case list.Total > len(list.Items):
			defer cmd.PrintErrf("These are the latest %d of %d. Raise --limit for more.\n", len(list.Items), list.Total)
		}
		return printTable(cmd.OutOrStdout(), historyRows(list.Items, conn.allNamespaces, out.format == "wide", time.Now()))
	}
	return cmd
}

func checkRange(query record.Query) error {
	switch {
	case query.Limit < 0:
		return errors.New("--limit must not be negative; 0 lists all")
	case !query.Until.IsZero() && query.Until.Before(query.Since):
		return errors.New("--until is before --since: swap them")
	}
	return nil
}

func selectRecords(query *record.Query, args []string) error {
	if len(args) == 0 {
		return nil
	}
	query.Kind = kindSpelt(args[0], kindsInHistory)
	if query.Kind != "" {
		return nil
	}
	named, err := parseTarget(args[0], kindsInHistory...)
	query.Name = named.Name
	if strings.Contains(args[0], "/") {
		query.Kind = named.Kind
	}
	return err
}

func historyRows(records []record.Summary, namespaces, wide bool, now time.Time) [][]string {
	row := func(namespace string, always []string, more ...string) []string {
		if wide {
			always = append(always, more...)
		}
		if namespaces {
			return append([]string{namespace}, always...)
		}
		return always
	}
	rows := [][]string{
		row("NAMESPACE", []string{"NAME", "RESULT", "REASON", "STARTED", "DURATION", "ID"}, "EXIT CODE", "RAY", "SIZE", "MESSAGE"),
	}
	for _, r := range records {
		length := duration.HumanDuration(max(0, cmp.Or(r.End, now).Sub(r.Start)))
		size := resource.NewQuantity((r.Bytes+1023)/1024*1024, resource.BinarySI).String()
		rows = append(rows, row(r.Namespace,
			[]string{target{r.Kind, r.Name}.String(), string(r.Result), cmp.Or(r.Reason, "-"), diagnose.Time(r.Start), length, r.ID},
			exitCode(r.ExitCode), cmp.Or(r.RayVersion, "-"), size, r.Message))
	}
	return rows
}

func exitCode(code *int32) string {
	if code == nil {
		return "-"
	}
	return fmt.Sprint(*code)
}

// moment is a flag that takes a time, or how long ago that was.
type moment struct{ *time.Time }

func (moment) Type() string   { return "time" }
func (moment) String() string { return "" }

func (m moment) Set(text string) error {
	if ago, err := age.Parse(text); err == nil {
		*m.Time = time.Now().Add(-ago)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil {
			*m.Time = parsed
			return nil
		}
	}
	return errors.New("write an age such as 24h or 7d, a date such as 2027-01-04, or a time such as 2027-01-04T22:00:00Z")
}

package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// maxCell keeps a message from making every row of its table wrap.
const maxCell = 200

func historyShowCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [KIND/]NAME",
		Short: "Show what happened to a past job or cluster",
		Long: `Show the latest record of a RayJob or RayCluster: its result, its jobs and failed tasks in Ray, how each Pod ended,
the events, among them the native autoscaler's decisions, and what the record lacks. -o yaml adds the manifests.`,
		Example: `  raykeeper history show train
  raykeeper history show raycluster/demo --history=k3v7qx2mbd4a -o yaml
  raykeeper history show train --pod train-8xk2p-head-4f8xz`,
		Args: cobra.ExactArgs(1),
	}
	out, chosen := addOutput(cmd, "json", "yaml"), addPast(cmd)
	pod := cmd.Flags().String("pod", "", "print only the manifest of this Pod, as it last was")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		named, err := parseTarget(args[0], kindsInHistory...)
		if err != nil {
			return err
		}
		if _, err := nameOf(cmp.Or(*pod, "any"), "Pod"); err != nil {
			return fmt.Errorf("--pod: %w", err)
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		past, err := chosen.open(cmd.Context(), server, named)
		if err != nil {
			return err
		}
		defer past.Close()
		if *pod != "" {
			manifest, err := past.Pod(cmd.Context(), *pod)
			if err != nil {
				return err
			}
			return out.print(manifest)
		}
		details, err := past.Details(cmd.Context())
		if err != nil {
			return err
		}
		return out.show(details, describePast(details))
	}
	return cmd
}

func describePast(d *record.Details) string {
	var text strings.Builder
	_ = printTable(&text, factRows(&d.Summary)) // A builder takes every write.
	section := func(title string, header []string, rows [][]string) {
		if len(rows) > 0 {
			text.WriteString("\n" + title + "\n")
			_ = printTable(&text, append([][]string{header}, rows...))
		}
	}
	var attempts, jobs, tasks, pods, events [][]string
	for i, attempt := range d.Attempts {
		attempts = append(attempts, []string{fmt.Sprint(i + 1), attempt.Submission, attempt.Cluster, cell(attempt.Failure)})
	}
	for _, job := range d.Jobs {
		message, _, _ := strings.Cut(job.Message, "\n")
		jobs = append(jobs, []string{cmp.Or(job.Submission, job.Driver), job.Status, exitCode(job.ExitCode), cell(message)})
	}
	for _, task := range d.FailedTasks {
		tasks = append(tasks, []string{cell(task.Name), task.Job, task.ErrorType, cell(task.Cause())})
	}
	for _, r := range append([]record.Record{d.Record}, d.Sessions...) {
		for _, pod := range r.Pods {
			pods = append(pods, []string{pod.Name, cmp.Or(pod.Node, "-"), diagnose.Time(pod.Start), when(pod.End), pod.State()})
		}
	}
	for _, event := range d.AllEvents() {
		events = append(events, []string{
			diagnose.Time(event.Time), event.Reason, target{event.Object.Kind, event.Object.Name}.String(), cell(event.Message),
		})
	}
	section("Attempts", []string{"NUMBER", "ID IN RAY", "CLUSTER", "FAILURE"}, attempts)
	section("Jobs in Ray", []string{"ID", "STATUS", "EXIT CODE", "MESSAGE"}, jobs)
	section(fmt.Sprintf("Failed tasks (%d of %d)", len(tasks), d.FailedTaskCount), []string{"NAME", "JOB", "ERROR", "CAUSE"}, tasks)
	section("Pods", []string{"NAME", "NODE", "STARTED", "GONE", "STATE"}, pods)
	section("Events", []string{"TIME", "REASON", "OBJECT", "MESSAGE"}, events)
	if len(d.Shortfalls) > 0 {
		text.WriteString("\nShortfalls\n")
	}
	for _, shortfall := range d.Shortfalls {
		text.WriteString("- " + oneLine(shortfall) + "\n")
	}
	return text.String()
}

func factRows(s *record.Summary) (rows [][]string) {
	add := func(label, value string) {
		if value != "" && value != "-" {
			rows = append(rows, []string{label + ":", value})
		}
	}
	add("Name", target{s.Kind, s.Name}.String())
	add("Namespace", s.Namespace)
	if s.Owner.Name != "" {
		add("Owner", target{s.Owner.Kind, s.Owner.Name}.String())
	}
	add("Record", s.ID)
	add("Result", string(s.Result))
	add("Reason", s.Reason)
	add("Message", s.Message)
	add("Exit code", exitCode(s.ExitCode))
	add("Started", when(s.Start))
	add("Ended", when(s.End))
	add("Ray", s.RayVersion)
	return rows
}

func when(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return diagnose.Time(t)
}

func cell(text string) string { return diagnose.Clip(oneLine(text), maxCell) }

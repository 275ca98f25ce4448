package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// pastOfEndedJob returns the record of a RayJob that has ended and has no head any more, or nil.
func pastOfEndedJob(ctx context.Context, found withHead) (*history.Past, error) {
	job, isJob := found.object.(*rayv1.RayJob)
	if !isJob || !rayspec.JobOver(job.Status.JobDeploymentStatus) {
		return nil, nil
	}
	if head, _, _ := portforward.FindHead(ctx, found.server.Client, job); head != nil {
		return nil, nil
	}
	past, err := found.server.recordOf(ctx, record.KindJob, job)
	if errors.Is(err, history.ErrNoServer) || errors.Is(err, history.ErrNotFound) {
		return nil, nil
	}
	return past, err
}

// replaySession serves the dashboard of a past session until Ctrl-C.
func replaySession(cmd *cobra.Command, past *history.Past, chosen map[string]int) error {
	defer past.Close()
	// A past session has only the port that every kind has.
	ports, err := portforward.Ports(&rayv1.RayJob{}, chosen)
	if err != nil {
		return err
	}
	session, err := past.Session(cmd.Context())
	if err != nil {
		return err
	}
	details, err := past.Details(cmd.Context())
	if err != nil {
		return err
	}
	console := newConsole(cmd, "auto", "auto")
	defer console.progress.stop()
	return ports[0].Serve(cmd.Context(), session.Dashboard(), func() {
		console.message(oneLine(fmt.Sprintf("Showing %s in the dashboard of Ray %s. Ctrl-C ends the session.",
			past.Describe(), session.RayVersion)))
		for _, shortfall := range details.Shortfalls {
			console.message("The record is not whole: " + oneLine(shortfall))
		}
		cmd.Printf("%-10s http://%s:%d\n", ports[0].Name, session.Host(), ports[0].Local)
	})
}

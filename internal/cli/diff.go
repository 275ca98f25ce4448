package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/task/manifest"
	"github.com/raykeeper/raykeeper/internal/task/preview"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f FILE",
		Short: "Say what applying a manifest would do to the live object, and which field is the cause",
		Long: `Say what kubectl apply would lead to: nothing, create, update in place, new Pods only, scale,
rolling update, needs a restart, replace Pods, stop, start a new cluster, or refused.

Nothing is changed on the server. Like kubectl diff it sends a dry run, which takes the right to patch the object.
Exits 0 for nothing, 1 for anything else, and 2 if it could not tell.`,
		Example: `  raykeeper diff -f service.yaml
  raykeeper diff -f manifests/ -R -n team-a -o json`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{errorsExitWithTwo: "true"},
	}
	var differ preview.Differ
	conn, flags, out := addConnection(cmd), addPreviewFlags(cmd), addOutput(cmd, "json", "yaml")
	cmd.Flags().BoolVar(&differ.ServerSide, "server-side", false, "predict kubectl apply --server-side")
	cmd.Flags().BoolVar(&differ.ForceConflicts, "force-conflicts", false, "with --server-side, take over the fields that others manage")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if differ.ForceConflicts && !differ.ServerSide {
			return errors.New("--force-conflicts works only with --server-side")
		}
		settings, objects, err := flags.read(cmd)
		if err != nil {
			return err
		}
		differ.Settings = settings
		outcomes, err := diffAll(cmd.Context(), conn, differ, objects)
		if err != nil {
			return err
		}
		err = out.show(map[string]any{"items": outcomes}, outcomesText(outcomes, colours(cmd.OutOrStdout())))
		if err == nil && slices.ContainsFunc(outcomes, func(o preview.Outcome) bool { return o.Effect != preview.Nothing }) {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func diffAll(ctx context.Context, conn *connection, differ preview.Differ, objects []*manifest.Object) ([]preview.Outcome, error) {
	server, err := conn.open()
	if err != nil {
		return nil, err
	}
	differ.Client, differ.Now = server.Client, time.Now()
	outcomes := make([]preview.Outcome, len(objects))
	for i, object := range objects {
		sent, err := object.InNamespace(object.Written(), server.Namespace, server.NamespaceGiven)
		if err != nil {
			return nil, err
		}
		conn.secrets = redact.Of(sent.Object)
		outcomes[i], err = differ.Diff(ctx, sent)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object, err)
		}
	}
	return outcomes, nil
}

func outcomesText(outcomes []preview.Outcome, paint palette) string {
	var text strings.Builder
	words := func(effect preview.Effect) string {
		switch effect {
		case preview.Nothing:
			return paint.green(effect.Words())
		case preview.ReplacePods, preview.Stop, preview.Refused:
			return paint.red(effect.Words())
		default:
			return paint.yellow(effect.Words())
		}
	}
	for _, o := range outcomes {
		fmt.Fprintf(&text, "%s in %s: %s\n", paint.bold(oneLine(o.Kind+"/"+o.Name)), oneLine(o.Namespace), words(o.Effect))
		for _, c := range o.Changes {
			fmt.Fprintf(&text, "  %s: %s\n", words(c.Effect), oneLine(c.Message))
			for _, field := range c.Fields {
				fmt.Fprintf(&text, "      %s\n", oneLine(field))
			}
		}
		for _, note := range o.Notes {
			fmt.Fprintf(&text, "  %s\n", paint.dim("note: "+oneLine(note)))
		}
	}
	return text.String()
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/doctor/bundle"
	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

func doctorCommand() *cobra.Command {
	kinds := manifest.Kinds()
	cmd := &cobra.Command{
		Use:   "doctor [KIND/NAME]",
		Short: "Say why something is not working",
		Long: `Say why something is not working: a tree of the objects, then the root cause, its evidence
and the fix. With no name, it examines every Ray object in the namespace.
An object that has gone is examined in the history.

It changes nothing, says what your rights keep it from checking, and works under KubeRay too.
It exits 0 if it finds no fault, 1 if it finds one, and 2 if it cannot do its work.`,
		Example: `  raykeeper doctor
  raykeeper doctor rayservice/chat -n ml
  raykeeper doctor -A -o json
  raykeeper doctor rayjob/train --bundle train.tar.gz`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{errorsExitWithTwo: "true"},
	}
	conn, out := addConnection(cmd), addOutput(cmd, "json", "yaml", "wide")
	conn.addAllNamespaces(cmd)
	file := cmd.Flags().String("bundle", "", "also save objects, events and logs, with secrets removed, in this .tar.gz `file`")
	recorded := addPast(cmd)
	cmd.MarkFlagsMutuallyExclusive("history", "bundle")
	cmd.MarkFlagsMutuallyExclusive("history", "all-namespaces")
	cmd.ValidArgsFunction = conn.completeTargets(kinds...)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var asked target
		if len(args) > 0 {
			asked, err = parseTarget(args[0], kinds...)
			if err != nil {
				return err
			}
		}
		server, err := conn.open()
		if err != nil {
			return err
		}
		ref := doctor.Ref{Kind: asked.Kind, Namespace: server.Namespace, Name: asked.Name}
		report, err := examine(cmd.Context(), server, ref, recorded, *file != "")
		if err != nil {
			return err
		}
		style := doctor.Style{Colour: bool(colours(cmd.OutOrStdout())), Namespaces: conn.allNamespaces, All: out.format == "wide"}
		err = out.show(report, report.Screen(style))
		if err == nil && *file != "" {
			err = saveBundle(cmd, server, *file, ref, report)
		}
		if err == nil && report.Faulty() {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

// examine turns to the history for one object that cannot be read. A bundle is only of live objects.
func examine(ctx context.Context, server *apiServer, ref doctor.Ref, chosen *pastFlag, bundled bool) (report *doctor.Report, err error) {
	if chosen.given() && ref.Name == "" {
		return nil, errors.New("--history needs one object, such as rayjob/train")
	}
	if !chosen.given() {
		report, err = doctor.Examine(ctx, server.Config, ref)
	}
	if ref.Name == "" || ref.Namespace == "" || bundled {
		return report, err
	}
	past, err := chosen.choose(ctx, server, target{ref.Kind, ref.Name}, err)
	if past == nil {
		return report, err
	}
	defer past.Close()
	details, err := past.Details(ctx)
	if err != nil {
		return nil, err
	}
	return doctor.Past(details, time.Now()), nil
}

func saveBundle(cmd *cobra.Command, server *apiServer, file string, asked doctor.Ref, report *doctor.Report) error {
	summary, err := bundle.Write(cmd.Context(), server.Config, file, bundle.Request{
		About: asked, Operators: report.Operators, Report: []byte(report.Screen(doctor.Style{Namespaces: true, All: true})),
	})
	if err == nil {
		_, err = fmt.Fprintln(cmd.ErrOrStderr(), clean(summary))
	}
	return err
}
